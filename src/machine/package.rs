//! A package on a machine, whichever database it is in.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default)]
pub struct InstalledPackage {
    pub name: String,
    pub version: String,
    /// A deb's maintainer, or an rpm's vendor.
    pub vendor: String,
    /// A deb's source package, where that has another name.
    pub source: Option<String>,
    pub is_configured: bool,
    pub is_held: bool,
    /// Each need is met by any one of its names.
    pub needs: Vec<Vec<String>>,
    pub provides: Vec<String>,
}

/// Every package with files on the machine, and its version if it is fully installed.
pub type Versions = BTreeMap<String, Option<String>>;

/// rpm lists both versions of a package whose upgrade was cut off. Only kernels and keys are meant to be there twice.
pub fn versions_of(packages: &[InstalledPackage]) -> Versions {
    let mut versions = BTreeMap::new();
    for package in packages {
        let version = package.is_configured.then(|| package.version.clone());
        let is_double = !super::names::is_installed_per_kernel(&package.name)
            && versions
                .get(&package.name)
                .is_some_and(|other| *other != version);
        versions.insert(package.name.clone(), if is_double { None } else { version });
    }
    versions
}

/// The candidates that a package outside them needs, directly or not, each with the one that needs it.
pub fn still_needed(
    packages: &[InstalledPackage],
    candidates: &BTreeSet<String>,
) -> BTreeMap<String, String> {
    let mut providers: BTreeMap<&str, Vec<&InstalledPackage>> = BTreeMap::new();
    for package in packages {
        for name in package.provides.iter().chain([&package.name]) {
            providers.entry(name).or_default().push(package);
        }
    }
    let mut needed = BTreeMap::new();
    let mut staying: Vec<&InstalledPackage> = packages
        .iter()
        .filter(|package| !candidates.contains(&package.name))
        .collect();
    while let Some(package) = staying.pop() {
        for need in &package.needs {
            let meeting: Vec<&InstalledPackage> = need
                .iter()
                .filter_map(|name| providers.get(name.as_str()))
                .flatten()
                .copied()
                .collect();
            let all_would_go = meeting
                .iter()
                .all(|other| candidates.contains(&other.name) && !needed.contains_key(&other.name));
            if all_would_go && let Some(provider) = meeting.first() {
                needed.insert(provider.name.clone(), package.name.clone());
                staying.push(provider);
            }
        }
    }
    needed
}
