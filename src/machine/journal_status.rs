//! How the things in the journal stand today.

use std::collections::{BTreeMap, BTreeSet};

use super::package::InstalledPackage;

#[derive(Default)]
pub struct JournalStatus {
    /// SHA-256 by path, of the journal's files and their backups that exist.
    pub files: BTreeMap<String, String>,
    /// Every package with files on the machine, with what it needs.
    pub packages: Vec<InstalledPackage>,
    /// The packages that came as a dependency, and that the user has since asked for by name.
    pub asked_for: BTreeSet<String>,
    /// The packages that came from NVIDIA's repository.
    pub from_nvidia: BTreeSet<String>,
    pub folders: Vec<String>,
    /// Configuration files that differ from their package's, with that package.
    pub edited_configuration: BTreeMap<String, String>,
    /// Where each link of the journal leads in the end, if it leads anywhere.
    pub links: BTreeMap<String, String>,
    pub has_earlier_toolkit: bool,
    /// The container engines' settings that name NVIDIA's runtime, less the wizard's own edit.
    pub settings_with_runtime: Vec<String>,
    /// Docker's options choose the runtime that the wizard's edit defines.
    pub docker_needs_runtime: bool,
}

impl JournalStatus {
    pub fn has(&self, name: &str) -> bool {
        self.packages.iter().any(|package| package.name == name)
    }
}
