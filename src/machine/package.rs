//! A package on a machine, whichever database it is in.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default)]
pub struct InstalledPackage {
    pub name: String,
    pub version: String,
    /// A deb's maintainer, or an rpm's vendor.
    pub vendor: String,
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
        let is_double = !package.name.starts_with("kernel")
            && versions
                .get(&package.name)
                .is_some_and(|other| *other != version);
        versions.insert(package.name.clone(), if is_double { None } else { version });
    }
    versions
}

/// A part of a kernel itself, as opposed to its headers or to the driver's modules for it.
pub fn is_kernel(name: &str) -> bool {
    let is_part = ["linux-image-", "linux-modules-", "kernel"]
        .iter()
        .any(|prefix| name.starts_with(prefix));
    is_part
        && !["modules-nvidia-", "devel", "headers", "macros", "tools"]
            .iter()
            .any(|other| name.contains(other))
        && !(name.starts_with("kernel") && name.contains("-modules-extra"))
}

/// rpm's database lists each imported key as a package.
pub fn is_signing_key(name: &str) -> bool {
    name.starts_with("gpg-pubkey")
}

/// Those of `candidates` that a package outside them needs, directly or not, each with the one that needs it.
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

/// Orders the versions of one of NVIDIA's packages, which differ only in their numbers.
pub fn numbers_in(version: &str) -> Vec<u64> {
    let without_epoch = version.rsplit(':').next().unwrap_or(version);
    let (upstream, revision) = without_epoch.split_once('-').unwrap_or((without_epoch, ""));
    let numbers = |text: &str| {
        text.split(|c: char| !c.is_ascii_digit())
            .filter_map(|part| part.parse().ok())
            .collect::<Vec<u64>>()
    };
    let mut all = numbers(upstream);
    all.resize(all.len().max(4), 0);
    all.extend(numbers(revision));
    all
}
