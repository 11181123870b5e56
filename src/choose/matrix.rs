//! Every pairing that is built, each with its verdict.

use super::Judge;
use super::answer::refusal_of_install;
use super::candidates::fitting;
use super::driver::driver_verdict;
use super::problem::Problem;
use super::verdict::Verdict;
use crate::catalog::{Catalog, Cuda, Version};
use crate::machine::{Pairing, Request};

pub struct MatrixRow {
    pub cuda: Cuda,
    pub cudnn: Version,
    pub verdict: Verdict,
    pub is_recommended: bool,
    pub is_newest: bool,
}

/// The newest toolkit first.
pub fn matrix(judge: &Judge) -> Vec<MatrixRow> {
    let recommended = best(
        judge,
        &Request {
            latest: false,
            ..judge.request.clone()
        },
    );
    let newest = best(
        judge,
        &Request {
            latest: true,
            ..judge.request.clone()
        },
    );
    let of_driver = driver_verdict(judge).problems;
    let mut rows = Vec::new();
    for toolkit in judge.catalog.toolkits.iter().rev() {
        let cuda = toolkit.version;
        for cudnn in builds_for(judge.catalog, cuda) {
            let pairing = Pairing {
                cuda,
                cudnn: Some(cudnn),
            };
            if !judge.request.allows(pairing) {
                continue;
            }
            // As if it were named, since a release that the repository lacks is then taken from archives.
            let named = Request {
                cuda: judge.request.cuda_update().or(Some(cuda.into())),
                cudnn: Some(cudnn),
                ..judge.request.clone()
            };
            let judge = &Judge {
                request: &named,
                ..*judge
            };
            let mut verdict = judge.verdict(pairing);
            verdict.problems.extend(of_driver.iter().cloned());
            if let Some(refusal) = refusal_of_install(judge, &verdict) {
                verdict.reject(Problem::Refused(refusal.message));
            }
            rows.push(MatrixRow {
                cuda,
                cudnn,
                is_recommended: verdict.fits() && recommended == Some(pairing),
                is_newest: verdict.fits() && newest == Some(pairing),
                verdict,
            });
        }
    }
    rows
}

fn best(judge: &Judge, request: &Request) -> Option<Pairing> {
    fitting(&Judge { request, ..*judge }).next()
}

fn builds_for(catalog: &Catalog, cuda: Cuda) -> impl Iterator<Item = Version> {
    catalog
        .cudnn
        .iter()
        .filter(move |series| series.cuda.contains(&cuda.major))
        .flat_map(|series| series.versions.iter().copied())
}
