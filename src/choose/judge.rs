//! The facts that pairings are judged against.

use super::problem::DriverNeed;
use super::verdict::Verdict;
use super::{driver, verdict};
use crate::catalog::{Catalog, Cuda, Generation, Recommendation, Version};
use crate::machine::{Machine, Pairing, Platform, Request};

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub catalog: &'a Catalog,
    pub machine: &'a Machine,
    pub request: &'a Request,
    /// The driver that the pairing must live with: a full version, or only a branch.
    pub driver: Option<Version>,
}

impl<'a> Judge<'a> {
    pub fn new(catalog: &'a Catalog, machine: &'a Machine, request: &'a Request) -> Self {
        Self {
            catalog,
            machine,
            request,
            driver: driver::fixed_driver(machine, request),
        }
    }

    pub fn verdict(&self, pairing: Pairing) -> Verdict {
        verdict::on_pairing(self, pairing)
    }

    pub fn fits(&self, pairing: Pairing) -> bool {
        self.verdict(pairing).fits()
    }

    pub fn generations(&self) -> impl Iterator<Item = &Generation> {
        self.machine
            .capabilities()
            .into_iter()
            .filter_map(|capability| self.catalog.generation(capability))
    }

    /// WSL reports the Windows driver, which is numbered differently.
    pub fn driver_os(&self) -> DriverOs {
        if self.machine.system.is_windows || self.machine.platform == Platform::Wsl2 {
            DriverOs::Windows
        } else {
            DriverOs::Linux
        }
    }

    /// The oldest driver that runs this CUDA on these GPUs and this system.
    pub fn minimum_driver(&self, cuda: Cuda, os: DriverOs) -> Option<DriverNeed> {
        let major = self.catalog.cuda_major(cuda)?;
        let mut needs = Vec::new();
        for generation in self.generations() {
            let minimum = match os {
                DriverOs::Windows => generation.min_windows_driver.or(generation.min_driver),
                DriverOs::Linux => generation.min_driver,
            };
            if let Some(minimum) = minimum {
                needs.push(DriverNeed {
                    minimum,
                    needed_by: generation.name.clone(),
                });
            }
        }
        if os == DriverOs::Linux {
            needs.extend(self.minimum_driver_of_system());
        }
        needs.push(DriverNeed {
            minimum: match os {
                DriverOs::Windows => major.windows_driver,
                DriverOs::Linux => major.driver,
            },
            needed_by: format!("CUDA {}", cuda.major),
        });
        needs.into_iter().max_by_key(|need| need.minimum)
    }

    fn minimum_driver_of_system(&self) -> Option<DriverNeed> {
        let system = &self.machine.system;
        let release = system.version.filter(|version| version.parts() > 1)?;
        let repository = self.machine.known_repository(self.catalog)?;
        Some(DriverNeed {
            minimum: *repository.min_driver.get(&release.truncated(2))?,
            needed_by: system.name.clone(),
        })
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
}

/// Whose numbering a driver's version follows.
#[derive(Clone, Copy, PartialEq)]
pub enum DriverOs {
    Linux,
    Windows,
}
