//! Whether the driver and NVIDIA's repository go or stay.

use std::fmt;

use super::{Removal, Uninstall};
use crate::base::text;
use crate::steps::Scope;

/// Why the repository that the wizard added cannot go.
pub enum UseOfSource {
    Edited(String),
    KeyUsedBy(String),
    Packages(Vec<String>),
}

impl fmt::Display for UseOfSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edited(path) => write!(f, "{path} was edited"),
            Self::KeyUsedBy(path) => {
                write!(
                    f,
                    "{path} uses its key, and cuda-wizard did not write that file. Remove it, and `cuda-wizard uninstall` removes the rest"
                )
            }
            Self::Packages(names) => {
                let shown = text::list(names.iter().take(3), "and");
                write!(
                    f,
                    "packages that you installed get their updates from it, such as {shown}"
                )
            }
        }
    }
}

impl Uninstall<'_> {
    pub(super) fn scopes_that_go(self) -> Vec<Scope> {
        let mut going = vec![Scope::Toolkit];
        if !self.docker_needs_toolkit() {
            going.push(Scope::Component);
        }
        if self.driver_stays() {
            return going;
        }
        going.push(Scope::Driver);
        if self.use_of_source().is_none() && !self.docker_needs_toolkit() {
            going.extend([Scope::Source, Scope::Hold]);
        }
        going
    }

    pub(super) fn driver_stays(self) -> bool {
        let is_wanted = self.removal != Removal::Everything && self.journal.has_driver();
        self.journal.upgraded_driver || (is_wanted && self.driver_has_arrived())
    }

    /// A run that failed or was cut off may have left only a pin and headers, or packages that never got a module.
    fn driver_has_arrived(self) -> bool {
        let is_of_driver = |name: &&String| {
            self.journal.packages[*name] != Scope::Component
                && name.contains("nvidia")
                && !name.contains("pinning")
                && self.present.has(name)
        };
        let is_taken_back = |name: &&String| {
            self.journal
                .unfinished
                .iter()
                .any(|change| change.added().any(|added| added == *name))
        };
        let ours: Vec<&String> = self.journal.packages.keys().filter(is_of_driver).collect();
        let driver = &self.machine.driver;
        if ours.is_empty() {
            return driver.is_installed();
        }
        let was_switching = self
            .journal
            .unfinished
            .iter()
            .flat_map(|change| change.earlier_versions());
        if was_switching
            .into_iter()
            .any(|(name, _)| name.contains("nvidia"))
        {
            return true;
        }
        let has_module = driver.loaded.is_some() || driver.module_on_disk.is_some();
        !ours.iter().all(is_taken_back)
            && (has_module || ours.iter().all(|name| self.machine.has(name)))
    }

    pub(super) fn use_of_source(self) -> Option<UseOfSource> {
        let ours: Vec<&String> = self
            .journal
            .files
            .iter()
            .filter(|(_, entry)| entry.scope == Scope::Source)
            .map(|(path, _)| path)
            .collect();
        if ours.is_empty() {
            return None;
        }
        if let Some(path) = ours.iter().find(|path| self.is_edited(path)) {
            return Some(UseOfSource::Edited(path.to_string()));
        }
        let mut others = self
            .machine
            .sources
            .iter()
            .filter(|source| !self.journal.files.contains_key(&source.path));
        if let Some(source) =
            others.find(|source| source.key.as_ref().is_some_and(|key| ours.contains(&key)))
        {
            return Some(UseOfSource::KeyUsedBy(source.path.clone()));
        }
        // That package owns the same files as the wizard's source.
        let keyring = self
            .machine
            .packages
            .keys()
            .filter(|name| *name == "cuda-keyring");
        let is_the_users = |name: &&String| {
            let is_ours = self.journal.packages.contains_key(*name)
                && !self.present.asked_for.contains(*name);
            !is_ours && !self.journal.nvidias_before.contains(*name)
        };
        let users: Vec<String> = keyring
            .chain(self.present.from_nvidia.iter().filter(is_the_users))
            .cloned()
            .collect();
        (!users.is_empty()).then_some(UseOfSource::Packages(users))
    }
}
