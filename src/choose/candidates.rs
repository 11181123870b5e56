//! The order in which pairings are tried. The first that fits is the choice.

use super::Judge;
use crate::catalog::{Cuda, Recommendation, Version};
use crate::machine::Pairing;

impl Judge<'_> {
    /// Every pairing that the request allows, best first.
    pub fn candidates(&self) -> Vec<Pairing> {
        let request = self.request;
        let with_each_cudnn = |cuda: Cuda| {
            self.cudnn_order(cuda)
                .into_iter()
                .map(move |cudnn| Pairing { cuda, cudnn })
        };
        let mut pairings = Vec::new();
        if !request.latest {
            pairings.extend(
                self.machine
                    .current_toolkit()
                    .map(|toolkit| toolkit.version)
                    .into_iter()
                    .flat_map(with_each_cudnn),
            );
            for cuda in self.cuda_order() {
                pairings.extend(
                    self.installed_cudnn(cuda)
                        .filter(|_| !request.without_cudnn)
                        .map(|cudnn| Pairing {
                            cuda,
                            cudnn: Some(cudnn),
                        }),
                );
            }
            if request.cuda.is_none() && request.cudnn.is_none() {
                pairings.extend(self.rows().map(|row| self.pairing_of(row)));
            }
        }
        pairings.extend(self.cuda_order().into_iter().flat_map(with_each_cudnn));
        pairings.retain(|pairing| {
            request
                .cuda
                .is_none_or(|named| pairing.cuda.agrees_with(named))
                && request
                    .cudnn
                    .zip(pairing.cudnn)
                    .is_none_or(|(named, cudnn)| named.agrees_with(cudnn))
        });
        pairings
    }

    /// The candidate with the least against it, among those whose cuDNN is built for their CUDA.
    pub fn closest(&self) -> Option<Pairing> {
        let is_built = |pairing: &Pairing| {
            pairing
                .cudnn
                .and_then(|cudnn| self.catalog.cudnn_series(cudnn))
                .is_none_or(|series| series.cuda.contains(&pairing.cuda.major))
        };
        self.candidates()
            .into_iter()
            .min_by_key(|pairing| (!is_built(pairing), self.verdict(*pairing).problems.len()))
    }

    /// The rows of the recommendation table that apply to these GPUs.
    pub fn rows(&self) -> impl Iterator<Item = &Recommendation> {
        let capabilities = self.machine.capabilities();
        self.catalog.recommendations.iter().filter(move |row| {
            row.only_for
                .is_none_or(|span| capabilities.iter().any(|gpu| span.contains(*gpu)))
        })
    }

    pub fn pairing_of(&self, row: &Recommendation) -> Pairing {
        Pairing {
            cuda: row.cuda,
            cudnn: (!self.request.without_cudnn).then_some(row.cudnn),
        }
    }

    /// Installed releases of this toolkit's flavour. One copied in by hand has none on record, and is taken to match.
    pub fn installed_cudnn(&self, cuda: Cuda) -> impl Iterator<Item = Version> {
        let is_visible = move |source: &str| {
            !source.starts_with("/usr/local/cuda-")
                || source.starts_with(&format!("{}/", cuda.home()))
        };
        let matching = self.machine.cudnn.iter().filter(move |cudnn| {
            cudnn.cuda_major.is_none_or(|major| major == cuda.major) && is_visible(&cudnn.source)
        });
        matching.map(|cudnn| cudnn.version)
    }

    fn cuda_order(&self) -> Vec<Cuda> {
        let newest_first = self
            .catalog
            .toolkits
            .iter()
            .rev()
            .map(|toolkit| toolkit.version);
        without_repeats(
            self.rows()
                .filter(|_| !self.request.latest)
                .map(|row| row.cuda)
                .chain(newest_first),
        )
    }

    pub fn cudnn_order(&self, cuda: Cuda) -> Vec<Option<Version>> {
        if self.request.without_cudnn {
            return vec![None];
        }
        let is_offered = |version: &Version| {
            self.request.cudnn.is_some()
                || self
                    .catalog
                    .cudnn_series(*version)
                    .is_some_and(|series| series.packaged)
        };
        let mut newest_first: Vec<Version> = self
            .installed_cudnn(cuda)
            .chain(self.catalog.cudnn_versions().filter(is_offered))
            .collect();
        newest_first.sort_by(|a, b| b.cmp(a));
        let own = self
            .catalog
            .toolkit(cuda)
            .and_then(|toolkit| toolkit.default_cudnn);
        let preferred = self
            .installed_cudnn(cuda)
            .chain(own)
            .chain(self.rows().map(|row| row.cudnn))
            .filter(|_| !self.request.latest);
        without_repeats(preferred.chain(newest_first).map(Some))
    }
}

pub fn without_repeats<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
