//! The packages on a machine, whichever database they are in.

use std::collections::{BTreeMap, BTreeSet};

use super::{apt, dnf};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::catalog::Manager;
use crate::machine::{PackageChange, Progress};

#[derive(Clone, Debug, Default)]
pub struct Package {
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

#[derive(Clone, Copy, PartialEq)]
pub enum Relations {
    Skip,
    Read,
}

pub fn read(host: &Host, manager: Manager, relations: Relations) -> Result<Vec<Package>> {
    match manager {
        Manager::Apt => apt::database::read(host, relations),
        Manager::Dnf => dnf::database::read(host, relations),
    }
}

/// Every package with files on the machine, and its version if it is fully installed.
pub type Versions = BTreeMap<String, Option<String>>;

pub fn versions(host: &Host, manager: Manager) -> Result<Versions> {
    let packages = read(host, manager, Relations::Skip)?.into_iter();
    Ok(versions_of(packages.as_slice()))
}

/// rpm lists both versions of a package whose upgrade was cut off. Only kernels and keys are meant to be there twice.
pub fn versions_of(packages: &[Package]) -> BTreeMap<String, Option<String>> {
    let mut versions = BTreeMap::new();
    for package in packages {
        let version = package.is_configured.then(|| package.version.clone());
        let is_double =
            !package.name.starts_with("kernel") && versions.get(&package.name).is_some_and(|other| *other != version);
        versions.insert(package.name.clone(), version.filter(|_| !is_double));
    }
    versions
}

/// Those of `names` that the package manager holds to be installed on purpose, and not as a dependency.
pub fn asked_for(host: &Host, manager: Manager, names: &BTreeSet<String>) -> Result<BTreeSet<String>> {
    if names.is_empty() {
        return Ok(BTreeSet::new());
    }
    Ok(match manager {
        Manager::Apt => names - &apt::database::automatic(host),
        Manager::Dnf => names & &dnf::database::installed_by_user(host)?,
    })
}

pub fn from_nvidia(host: &Host, manager: Manager, packages: &[Package]) -> BTreeSet<String> {
    let debs = apt::origin::Evidence::new(host, &[]);
    let is_nvidias = |package: &&Package| match manager {
        Manager::Apt => debs.is_nvidias(package),
        Manager::Dnf => dnf::origin::is_from_nvidias_repository(package),
    };
    packages.iter().filter(is_nvidias).map(|package| package.name.clone()).collect()
}

/// A part of a kernel itself, as opposed to its headers or to the driver's modules for it.
pub fn is_kernel(name: &str) -> bool {
    let is_part = ["linux-image-", "linux-modules-", "kernel"].iter().any(|prefix| name.starts_with(prefix));
    is_part && !["modules-nvidia-", "devel", "headers", "macros", "tools"].iter().any(|other| name.contains(other))
}

pub fn owner_of(host: &Host, manager: Manager, path: &str) -> Option<String> {
    match manager {
        Manager::Apt => apt::database::owner_of(host, path),
        Manager::Dnf => dnf::database::owner_of(host, path),
    }
}

/// Those of `candidates` that a package outside them needs, directly or not, each with the one that needs it.
pub fn still_needed(packages: &[Package], candidates: &BTreeSet<String>) -> BTreeMap<String, String> {
    let mut providers: BTreeMap<&str, Vec<&Package>> = BTreeMap::new();
    for package in packages {
        for name in package.provides.iter().chain([&package.name]) {
            providers.entry(name).or_default().push(package);
        }
    }
    let mut needed = BTreeMap::new();
    let mut staying: Vec<&Package> = packages.iter().filter(|package| !candidates.contains(&package.name)).collect();
    while let Some(package) = staying.pop() {
        for need in &package.needs {
            let meeting: Vec<&Package> =
                need.iter().filter_map(|name| providers.get(name.as_str())).flatten().copied().collect();
            let all_would_go =
                meeting.iter().all(|other| candidates.contains(&other.name) && !needed.contains_key(&other.name));
            if all_would_go && let Some(provider) = meeting.first() {
                needed.insert(provider.name.clone(), package.name.clone());
                staying.push(provider);
            }
        }
    }
    needed
}

/// rpm lists every package before it has run the last of their scripts.
pub fn progress_of(host: &Host, change: &PackageChange, installed: &Versions) -> Progress {
    match change.progress(installed) {
        Progress::Done if dnf::database::was_cut_off(host) => Progress::HalfWay,
        progress => progress,
    }
}
