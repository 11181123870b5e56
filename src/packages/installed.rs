//! The packages on a machine, whichever database they are in.

use std::collections::{BTreeMap, BTreeSet};

use super::{apt, dnf};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::catalog::Manager;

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
pub fn versions(host: &Host, manager: Manager) -> Result<BTreeMap<String, Option<String>>> {
    let packages = read(host, manager, Relations::Skip)?.into_iter();
    Ok(packages.map(|package| (package.name, package.is_configured.then_some(package.version))).collect())
}

pub fn owner_of(host: &Host, manager: Manager, path: &str) -> Option<String> {
    match manager {
        Manager::Apt => apt::database::owner_of(host, path),
        Manager::Dnf => dnf::database::owner_of(host, path),
    }
}

/// Those of `candidates` that a package outside them needs, directly or not, each with the one that needs it.
pub fn still_needed(host: &Host, manager: Manager, candidates: &BTreeSet<String>) -> Result<BTreeMap<String, String>> {
    let mut packages = read(host, manager, Relations::Read)?;
    if manager == Manager::Dnf {
        dnf::database::add_programs(host, candidates, &mut packages);
    }
    let mut providers: BTreeMap<&str, Vec<&Package>> = BTreeMap::new();
    for package in &packages {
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
    Ok(needed)
}
