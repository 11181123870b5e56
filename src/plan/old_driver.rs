//! Clearing the way for a new driver: the one that it replaces, or what is left of one.

use super::Planner;
use crate::catalog::{Manager, Modules, Version};
use crate::machine::DriverChoice;
use crate::steps::{Package, Transaction};
use crate::words;

/// Each of these is for either the open or the proprietary modules, and has `open` in its name if the former.
const TIED_TO_MODULES: [&str; 7] = [
    "dkms",
    "linux-",
    "kmod-nvidia",
    "kernel-source",
    "nvidia-headless",
    "cuda-drivers",
    "nvidia-open-",
];

impl<'a> Planner<'a> {
    /// The installed packages that carry a driver's version, and Ubuntu's modules, which carry a kernel's.
    pub(super) fn old_driver_packages(&self) -> Vec<(&'a String, &'a String)> {
        let is_numbered =
            |version: &str| Version::leading(version).is_some_and(Version::is_of_driver);
        let mut packages = self.machine.driver_packages(self.catalog);
        packages.retain(|(name, version)| is_numbered(version) || name.starts_with("linux-"));
        packages
    }

    /// Makes `transaction` leave nothing of another branch or origin behind.
    pub(super) fn clear_old_driver(
        &self,
        branch: u32,
        choice: DriverChoice,
        transaction: &mut Transaction,
    ) {
        let old = self.old_driver_packages();
        if old.is_empty() {
            return;
        }
        transaction.may_downgrade = true;
        let is_named = |name: &str| {
            transaction
                .install
                .iter()
                .any(|package| package.name == name)
        };
        let unnamed: Vec<&String> = old
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| !is_named(name))
            .collect();
        match self.manager {
            Manager::Apt => self.clear_debs(branch, choice, &old, &unnamed, transaction),
            Manager::Dnf => self.clear_rpms(branch, choice, &unnamed, transaction),
        }
    }

    fn clear_debs(
        &self,
        branch: u32,
        choice: DriverChoice,
        old: &[(&String, &String)],
        unnamed: &[&String],
        transaction: &mut Transaction,
    ) {
        let is_foreign = |name: &String| self.is_nvidias(name) == choice.from_ubuntu;
        for name in unnamed.iter().copied() {
            // Other programs use this library, and Ubuntu's own settings program serves every branch.
            let may_stay =
                name.contains("xnvctrl") || (name == "nvidia-settings" && !is_foreign(name));
            if may_stay {
                transaction.may_remove.push(name.clone());
            } else if is_for_other_modules(name, choice)
                || self.is_for_other_edition(name, branch, choice)
            {
                transaction.remove.push(name.clone());
            } else {
                transaction.replace.push(name.clone());
            }
        }
        let foreign: Vec<(&String, &String)> = old
            .iter()
            .copied()
            .filter(|(name, _)| is_foreign(name))
            .collect();
        transaction.pin = Some(match choice.from_ubuntu {
            true => self.pins().switching_to_the_distributions(branch, &foreign),
            false => self.pins().switching_to_nvidias(branch, &foreign),
        });
        // The two origins, and Ubuntu's two editions, put the same files in packages that do not name each other.
        if !foreign.is_empty() || choice.from_ubuntu {
            transaction
                .options
                .extend(words!["-o", "Dpkg::Options::=--force-overwrite"]);
        }
    }

    fn clear_rpms(
        &self,
        branch: u32,
        choice: DriverChoice,
        unnamed: &[&String],
        transaction: &mut Transaction,
    ) {
        let is_on_branch = |version: &str| version.starts_with(&format!("{branch}."));
        for package in transaction
            .install
            .iter_mut()
            .filter(|package| package.name.contains("nvidia"))
        {
            // dnf leaves an installed package alone unless a version is named.
            if self.machine.has(&package.name)
                && self
                    .index
                    .is_none_or(|index| index.has_version(&package.name, is_on_branch))
            {
                package.version = Some(format!("{branch}.*"));
            }
        }
        for name in unnamed.iter().copied() {
            let is_offered = self.index.map_or(!name.contains("fabric"), |index| {
                index.has_version(name, is_on_branch)
            });
            if is_offered && self.is_nvidias(name) && !is_for_other_modules(name, choice) {
                transaction
                    .install
                    .push(Package::at(name, format!("{branch}.*")));
            }
            transaction.may_remove.push(name.clone());
        }
    }

    fn is_nvidias(&self, name: &String) -> bool {
        self.machine.driver.packages_from_nvidia.contains(name)
    }

    /// Ubuntu's names say which branch they are of, and whether they are for servers.
    fn is_for_other_edition(&self, name: &str, branch: u32, choice: DriverChoice) -> bool {
        let Some(named) = name.split('-').find_map(|part| part.parse::<u32>().ok()) else {
            return false;
        };
        let wants_server = choice.from_ubuntu && self.ubuntu_edition() == "-server";
        let clashes = name.starts_with("nvidia-utils")
            && !choice.from_ubuntu
            && self
                .catalog
                .branch(branch)
                .is_some_and(|listed| listed.utils_conflict);
        named != branch || name.contains("-server") != wants_server || clashes
    }
}

fn is_for_other_modules(name: &str, choice: DriverChoice) -> bool {
    let is_meta_package = name == "nvidia-open"
        || name
            .strip_prefix("nvidia-driver-")
            .is_some_and(|rest| rest == "open" || rest.starts_with(char::is_numeric));
    let is_tied = is_meta_package || TIED_TO_MODULES.iter().any(|part| name.contains(part));
    let is_open = name.split('-').any(|part| part == "open");
    // Ubuntu's signed modules and a module that DKMS builds cannot be installed side by side.
    let is_built_another_way = name.starts_with("linux-") != choice.from_ubuntu
        && (name.starts_with("linux-") || name.starts_with("nvidia-dkms"));
    is_built_another_way || (is_tied && is_open != (choice.modules == Some(Modules::Open)))
}
