//! Whether the driver is kept, installed or replaced, and with which branch.

use super::Judge;
use super::verdict::Verdict;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{Branch, Cuda, Family, Modules, Version};
use crate::machine::{
    DriverAction, DriverChoice, DriverWish, Index, Machine, Origin, Request, SecureBoot,
};

pub const NO_DRIVER: &str = "This plan installs no driver";

/// The driver that the pairing has to fit: the one that stays, or the branch that was asked for.
pub fn fixed_driver(machine: &Machine, request: &Request) -> Option<Version> {
    match request.driver {
        Some(DriverWish::Upgrade) => None,
        Some(DriverWish::Branch(branch)) => branch.to_string().parse().ok(),
        _ => machine
            .driver
            .version
            .filter(|_| machine.driver.is_installed()),
    }
}

impl Judge<'_> {
    /// What stops the driver that stays, or the one that was asked for, from running these GPUs.
    pub fn driver_verdict(&self) -> Verdict {
        let mut verdict = match (self.request.driver, self.driver) {
            (Some(DriverWish::Upgrade), _) => Verdict::default(),
            (Some(DriverWish::Branch(_)), Some(branch)) => {
                self.verdict_on_driver(branch, None, None)
            }
            _ => self.installed_driver_verdict(),
        };
        if let Some(refusal) = self
            .modules()
            .err()
            .filter(|_| verdict.fits() && self.reason_for_no_driver().is_none())
        {
            verdict.reject(refusal.message, None);
        }
        verdict
    }

    /// What stops the installed driver from running these GPUs, whatever the toolkit.
    pub fn installed_driver_verdict(&self) -> Verdict {
        let (driver, platform) = (&self.machine.driver, self.machine.platform);
        let hint = platform.driver_supplier();
        let version = driver
            .version
            .filter(|_| driver.is_installed() && !platform.is_jetson());
        version
            .map(|version| self.verdict_on_driver(version, driver.modules, hint))
            .unwrap_or_default()
    }

    fn verdict_on_driver(
        &self,
        version: Version,
        modules: Option<Modules>,
        hint: Option<&'static str>,
    ) -> Verdict {
        let mut verdict = Verdict::default();
        for generation in self.generations() {
            let name = &generation.name;
            if let Some(last) = generation.last_branch.filter(|last| {
                version.major() > *last && !self.is_last_branch_on_windows(version, *last)
            }) {
                verdict.reject(
                    format!("driver {version} does not run {name}, whose last branch is {last}"),
                    hint,
                );
            } else if let Some(first) = generation
                .min_driver
                .filter(|first| version.major() < first.major())
            {
                verdict.reject(
                    format!("{name} needs driver {first} or later, not {version}"),
                    hint,
                );
            } else if let Some(modules) =
                modules.filter(|modules| !generation.modules.contains(modules))
            {
                verdict.reject(
                    format!("the {modules} kernel modules do not run {name}"),
                    hint,
                );
            }
        }
        verdict
    }

    /// Windows numbers a branch's releases upwards from it: 581.57 is of branch 580.
    fn is_last_branch_on_windows(&self, version: Version, last: u32) -> bool {
        self.uses_windows_driver() && version.major() < last + 5
    }

    /// `cuda` is the newest CUDA that the driver will have to run.
    pub fn choose_driver(
        &self,
        cuda: Option<Cuda>,
        index: Option<&Index>,
        notes: &mut Vec<String>,
    ) -> Result<DriverChoice> {
        let (driver, wish) = (&self.machine.driver, self.request.driver);
        let kept = DriverChoice {
            action: DriverAction::Keep,
            branch: driver.version.map(Version::major),
            modules: driver.modules,
            from_ubuntu: false,
        };
        let wants_new = matches!(wish, Some(DriverWish::Upgrade | DriverWish::Branch(_)));
        if driver.is_installed() && !wants_new {
            notes.extend(
                self.machine
                    .platform
                    .driver_supplier()
                    .map(|reason| format!("{NO_DRIVER}: {reason}.")),
            );
            return Ok(kept);
        }
        if let Some(reason) = self.reason_for_no_driver() {
            if wants_new {
                return Err(Error::refused(format!(
                    "no driver can be installed here: {reason}"
                )));
            }
            notes.push(format!("{NO_DRIVER}: {reason}."));
            return Ok(DriverChoice::default());
        }
        let modules = self.modules()?;
        let (branch, from_ubuntu) = self.branch(modules, cuda, index)?;
        let new = DriverChoice {
            action: DriverAction::Install,
            branch: Some(branch),
            modules: Some(modules),
            from_ubuntu,
        };
        if !driver.is_installed() {
            return Ok(new);
        }
        let is_enough = |installed: u32| {
            installed == branch || (installed > branch && wish == Some(DriverWish::Upgrade))
        };
        if kept.branch.is_some_and(is_enough) && self.installed_driver_verdict().fits() {
            return Ok(kept);
        }
        let remedy = match driver.origin {
            Origin::Runfile => "to replace it, remove it with `sudo nvidia-uninstall` first",
            Origin::PopOs | Origin::RpmFusion | Origin::Vendor => {
                "change it with packages from where it came"
            }
            _ => {
                return Ok(DriverChoice {
                    action: DriverAction::Replace,
                    ..new
                });
            }
        };
        Err(Error::refused(format!(
            "the installed driver is from {}, and packages on top of it would break it",
            driver.origin
        ))
        .hint(remedy))
    }

    pub(super) fn reason_for_no_driver(&self) -> Option<&'static str> {
        let reasons = [
            (
                self.request.driver == Some(DriverWish::None),
                "`--driver none` was given",
            ),
            (
                self.request.prefix.is_some(),
                "`--prefix` works without root, and a driver needs it",
            ),
            (
                self.machine.system.id == "pop",
                "Pop!_OS has its own driver packages, which conflict with NVIDIA's",
            ),
            (
                !self.machine.has_gpu && self.request.driver.is_none(),
                "this machine has no NVIDIA GPU (`--driver auto` adds one anyway)",
            ),
        ];
        self.machine.platform.driver_supplier().or(reasons
            .into_iter()
            .find(|(applies, _)| *applies)
            .map(|(_, reason)| reason))
    }

    fn modules(&self) -> Result<Modules> {
        let runs_all = |modules: &Modules| {
            self.generations()
                .all(|generation| generation.modules.contains(modules))
        };
        [Modules::Open, Modules::Proprietary].into_iter().find(runs_all).ok_or_else(|| {
            Error::refused(format!(
                "no driver runs all of {}: the older needs the proprietary kernel modules and the newer the open ones",
                self.machine.gpu_names()
            ))
        })
    }

    /// The branch, and whether it comes from Ubuntu.
    fn branch(
        &self,
        modules: Modules,
        cuda: Option<Cuda>,
        index: Option<&Index>,
    ) -> Result<(u32, bool)> {
        let repository = self.machine.supported_repository(self.catalog)?;
        let named = self.driver.map(Version::major);
        let floor = cuda
            .and_then(|cuda| self.minimum_driver(cuda, false))
            .map_or(0, |(driver, _)| driver.major());
        let runs_everything = |branch: &&Branch| {
            branch.number >= floor
                && !(branch.open_only && modules == Modules::Proprietary)
                && self
                    .generations()
                    .all(|generation| generation.runs_on_branch(branch.number))
        };
        let is_offered = |branch: &&Branch| {
            index.map_or(repository.branches.contains(branch.number), |index| {
                index.has_branch(branch.number)
            })
        };
        let is_named = |branch: &&Branch| named.is_none_or(|named| named == branch.number);
        let usable = || self.catalog.branches.iter().filter(runs_everything);

        let prefers_ubuntu = self.machine.secure_boot != SecureBoot::Off
            || self.machine.driver.origin == Origin::Distribution;
        if repository.family == Family::Ubuntu && prefers_ubuntu {
            let is_signed = |branch: &&Branch| {
                branch.ubuntu_signed
                    && index.is_none_or(|index| self.has_signed_modules(index, branch.number))
            };
            if let Some(branch) = usable()
                .filter(is_named)
                .filter(is_signed)
                .max_by_key(|branch| (branch.long_term, branch.number))
            {
                return Ok((branch.number, true));
            }
        }
        let own = cuda
            .and_then(|cuda| self.catalog.toolkit(cuda))
            .map_or(0, |toolkit| toolkit.driver.major());
        let offered = || usable().filter(is_named).filter(is_offered);
        if let Some(branch) = offered()
            .find(|branch| branch.long_term && branch.number >= own)
            .or(offered().next_back())
        {
            return Ok((branch.number, false));
        }
        let which = named.map_or("no driver branch".into(), |named| {
            format!("no driver branch {named}")
        });
        let others = text::list(
            usable().filter(is_offered).map(|branch| branch.number),
            "or",
        );
        let others = if others.is_empty() {
            others
        } else {
            format!("; it has {others} for that")
        };
        let (system, gpus) = (repository.system(), self.machine.gpu_names());
        Err(Error::refused(format!(
            "NVIDIA's repository for {system} has {which} that runs {gpus}{others}"
        )))
    }

    fn has_signed_modules(&self, index: &Index, branch: u32) -> bool {
        let is_for_kernel = |name: &str| {
            self.machine.kernel.as_ref().is_none_or(|kernel| {
                name.ends_with(kernel.flavour.as_ref().unwrap_or(&kernel.release))
            })
        };
        index.names.iter().any(|name| {
            name.starts_with(&format!("linux-modules-nvidia-{branch}-")) && is_for_kernel(name)
        })
    }
}
