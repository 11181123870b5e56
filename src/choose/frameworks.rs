//! `--for`: the newest release of each framework that can share one CUDA and cuDNN.

use super::Judge;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{Build, Cuda, Framework, Version};
use crate::machine::{Pairing, WantedFramework};

const PYTORCH_WHEELS: &str = "https://download.pytorch.org/whl";

/// One framework at one release.
#[derive(Clone, Copy)]
pub struct Pick<'a> {
    framework: &'a Framework,
    pub build: &'a Build,
    version: Version,
}

impl Pick<'_> {
    pub fn title(&self) -> String {
        format!("{} {}", self.framework.title, self.version)
    }

    fn accepts(&self, pairing: &Pairing) -> bool {
        let has_cudnn = self
            .build
            .cudnn
            .zip(pairing.cudnn)
            .is_none_or(|(span, cudnn)| span.covers(cudnn));
        self.build.brings_cuda() || (self.build.cuda.contains(pairing.cuda) && has_cudnn)
    }

    fn needs(&self) -> String {
        let (first, last) = (self.build.cuda.0, self.build.cuda.1);
        let cuda = if first == last {
            first.to_string()
        } else if first.minor == 0 {
            format!("{}.x", first.major)
        } else {
            format!("{first} or a later {}.x", first.major)
        };
        let cudnn = self.build.cudnn.map(|span| {
            if span.0.parts() > 1 {
                format!(" with cuDNN {} or a later {}.x", span.0, span.0.major())
            } else {
                format!(" with cuDNN {}", span.0)
            }
        });
        format!(
            "{} needs CUDA {cuda}{}",
            self.title(),
            cudnn.unwrap_or_default()
        )
    }
}

impl<'a> Judge<'a> {
    /// The releases, and the first of `fitting` that serves them all; no pairing if all bring their own CUDA.
    pub fn choose_frameworks(
        &self,
        fitting: &[Pairing],
    ) -> Result<(Vec<Pick<'a>>, Option<Pairing>)> {
        let choices: Vec<Vec<Pick<'a>>> = self
            .request
            .frameworks
            .iter()
            .map(|wanted| self.releases(wanted))
            .collect::<Result<_>>()?;
        let (bundled, shared): (Vec<_>, Vec<_>) = choices
            .into_iter()
            .partition(|picks| picks.iter().all(|pick| pick.build.brings_cuda()));
        let (mut picks, pairing) = match agree(&shared, fitting) {
            _ if shared.is_empty()
                && self.request.cuda.is_none()
                && self.request.cudnn.is_none() =>
            {
                (Vec::new(), None)
            }
            Some((picks, pairing)) => (picks, Some(pairing)),
            None => return Err(conflict(&shared, fitting)),
        };
        // Extensions build only with a toolkit of the wheels' own major.
        let matches_toolkit = |pick: &&Pick| {
            pairing.is_none_or(|pairing| pairing.cuda.major == pick.build.cuda.0.major)
        };
        picks.extend(bundled.iter().filter_map(|releases| {
            releases
                .iter()
                .find(matches_toolkit)
                .filter(|_| self.request.cuda.is_some())
                .or(releases.first())
        }));
        Ok((picks, pairing))
    }

    /// The releases that run on these GPUs and this driver, newest first. Never empty.
    fn releases(&self, wanted: &WantedFramework) -> Result<Vec<Pick<'a>>> {
        let framework = self
            .catalog
            .frameworks
            .iter()
            .find(|framework| framework.name == wanted.name);
        let framework = framework
            .ok_or_else(|| Error::usage(format!("`{}` is not in the catalog", wanted.name)))?;
        if framework.needs_compiler && !self.request.profile.has_compiler() {
            return Err(Error::refused(format!(
                "{} calls the toolkit's compiler as it runs, and `--profile runtime` has none",
                framework.title
            )));
        }
        let builds = framework.builds.iter().filter(|build| {
            wanted
                .version
                .is_none_or(|version| build.versions.covers(version))
        });
        let version = |build: &Build| {
            wanted
                .version
                .filter(|version| version.parts() > 1)
                .unwrap_or(build.versions.1)
        };
        let picks: Vec<Pick> = builds
            .map(|build| Pick {
                framework,
                build,
                version: version(build),
            })
            .collect();
        let runnable: Vec<Pick> = picks
            .iter()
            .copied()
            .filter(|pick| self.obstacle(pick).is_none())
            .collect();
        let spans = || framework.builds.iter().map(|build| build.versions);
        match (
            picks.first().and_then(|pick| self.obstacle(pick)),
            wanted.version,
        ) {
            _ if !runnable.is_empty() => Ok(runnable),
            (Some(obstacle), Some(_)) => Err(Error::refused(obstacle)),
            (Some(obstacle), None) => Err(Error::refused(format!(
                "no known release of {} runs here: {obstacle}",
                framework.title
            ))
            .hint("`cuda-wizard matrix` shows what this machine can run")),
            (None, version) => Err(Error::refused(format!(
                "what {} {} needs is not known",
                framework.title,
                text::list(version, "")
            ))
            .hint(format!(
                "the catalog covers {} to {}",
                text::list(spans().map(|span| span.0).min(), ""),
                text::list(spans().map(|span| span.1).max(), "")
            ))),
        }
    }

    fn obstacle(&self, pick: &Pick) -> Option<String> {
        let cuda = pick.build.cuda.0;
        let is_targeted = |gpu| {
            let in_toolkit = self
                .catalog
                .toolkit(cuda)
                .is_some_and(|toolkit| toolkit.capabilities.contains(gpu));
            pick.build
                .runs_on(gpu)
                .unwrap_or(in_toolkit || !pick.build.brings_cuda())
        };
        if let Some(gpu) = self
            .machine
            .capabilities()
            .into_iter()
            .find(|gpu| !is_targeted(*gpu))
        {
            return Some(format!(
                "{} has no code for compute capability {gpu}",
                pick.title()
            ));
        }
        let (minimum, _) = self.minimum_driver(cuda, self.uses_windows_driver())?;
        let installs_driver = self.driver.is_none() && self.reason_for_no_driver().is_none();
        let repository = self
            .machine
            .known_repository(self.catalog)
            .filter(|_| installs_driver);
        if let Some(newest) = repository
            .map(|repository| repository.branches.1)
            .filter(|newest| *newest < minimum.major())
        {
            return Some(format!(
                "{} needs driver {minimum} or later, and the repository ends at {newest}",
                pick.title()
            ));
        }
        let driver = self
            .driver
            .filter(|driver| *driver < minimum && !driver.agrees_with(minimum))?;
        Some(format!(
            "{} needs driver {minimum} or later, not {driver} ",
            pick.title()
        ))
    }

    pub fn pip_line(&self, pick: &Pick) -> String {
        let wildcard = if pick.version.parts() < 3 { ".*" } else { "" };
        let mut requirements = vec![format!("{}=={}{wildcard}", pick.build.pip, pick.version)];
        requirements.extend(pick.build.with.clone());
        let oldest = self
            .machine
            .capabilities()
            .first()
            .copied()
            .filter(|_| pick.build.open_cudnn);
        let last_for_gpu = oldest.and_then(|gpu| {
            self.catalog
                .cudnn
                .iter()
                .rfind(|series| series.min_capability <= gpu)?
                .versions
                .last()
                .copied()
        });
        if let Some(last) =
            last_for_gpu.filter(|last| Some(*last) != self.catalog.cudnn_versions().next_back())
        {
            requirements.push(format!(
                "nvidia-cudnn-cu{}=={last}",
                pick.build.cuda.0.major
            ));
        }
        let index = pick
            .build
            .index
            .iter()
            .filter(|index| !index.is_empty())
            .flat_map(|index| {
                [
                    "--index-url".to_owned(),
                    format!("{PYTORCH_WHEELS}/{index}"),
                ]
            });
        crate::base::shell::join(
            &["pip".to_owned(), "install".into()]
                .into_iter()
                .chain(requirements)
                .chain(index)
                .collect::<Vec<_>>(),
        )
    }

    /// The wheels' own CUDA if it fits this machine, or else the nearest of that major that does.
    fn toolkit_for_extensions(&self, own: Cuda) -> Option<Cuda> {
        let fitting = self
            .candidates()
            .into_iter()
            .filter(|pairing| pairing.cuda.major == own.major && self.fits(*pairing));
        fitting
            .map(|pairing| pairing.cuda)
            .min_by_key(|cuda| cuda.minor.abs_diff(own.minor))
    }

    pub fn framework_notes(&self, pick: &Pick, toolkit: Option<Cuda>) -> Vec<String> {
        let (title, own) = (pick.title(), pick.build.cuda.0);
        let mut notes: Vec<String> = pick.framework.note.iter().cloned().collect();
        match toolkit {
            _ if !pick.build.brings_cuda() => notes.push(format!("{}.", pick.needs())),
            None => {
                let offer = self.toolkit_for_extensions(own).map(|cuda| {
                    format!(" `--cuda {cuda}` adds a toolkit for building extensions.")
                });
                notes.push(format!(
                    "{title}'s wheels bring their own CUDA {own} and cuDNN, so only a driver is needed.{}",
                    offer.unwrap_or_default()
                ));
            }
            Some(cuda) if cuda.major != own.major => notes.push(format!(
                "{title}'s wheels use CUDA {own}; its extensions will not build with CUDA {cuda}."
            )),
            Some(_) => {}
        }
        for gpu in self.machine.capabilities() {
            if pick.build.runs_on(gpu).is_none()
                || self.machine.system.arch != crate::machine::Arch::X86_64
            {
                notes.push(format!("Whether the wheels of {title} have code for compute capability {gpu} on this processor is not known."));
            } else if pick.build.ptx.is_some_and(|ptx| ptx != gpu) && !pick.build.has_code_for(gpu)
            {
                notes.push(format!("{title} has no machine code for compute capability {gpu}, so its first start compiles PTX and is slow."));
            }
        }
        notes
    }
}

/// One release from each list, preferring newer ones, with a pairing that they all accept.
fn agree<'a>(choices: &[Vec<Pick<'a>>], pairings: &[Pairing]) -> Option<(Vec<Pick<'a>>, Pairing)> {
    let first_pairing = *pairings.first()?;
    let Some((releases, others)) = choices.split_first() else {
        return Some((Vec::new(), first_pairing));
    };
    releases.iter().find_map(|pick| {
        let accepted: Vec<Pairing> = pairings
            .iter()
            .copied()
            .filter(|pairing| pick.accepts(pairing))
            .collect();
        let (mut picks, pairing) = agree(others, &accepted)?;
        picks.insert(0, *pick);
        Some((picks, pairing))
    })
}

fn conflict(choices: &[Vec<Pick>], pairings: &[Pairing]) -> Error {
    if let Some(alone) = choices
        .iter()
        .find(|releases| agree(std::slice::from_ref(releases), pairings).is_none())
    {
        return Error::refused(format!(
            "{}, and no such pairing fits this machine and the other options",
            alone[0].needs()
        ))
        .hint("`cuda-wizard matrix` gives the reason for each");
    }
    let mut pairs = choices.iter().enumerate().flat_map(|(index, first)| {
        choices[index + 1..]
            .iter()
            .map(move |second| vec![first.clone(), second.clone()])
    });
    let culprits = pairs
        .find(|pair| agree(pair, pairings).is_none())
        .unwrap_or(choices.to_vec());
    let (titles, needs): (Vec<String>, Vec<String>) = culprits
        .iter()
        .map(|releases| (releases[0].title(), releases[0].needs()))
        .unzip();
    Error::refused(format!(
        "{} conflict: {}",
        text::list(titles, "and"),
        needs.join(", but ")
    ))
    .hint("name other releases, or install for one of them at a time")
}
