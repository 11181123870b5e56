//! Which packages a machine has, and whether its package manager was left half-way.

use std::collections::BTreeMap;

use crate::base::host::Host;
use crate::base::text::is_word;
use crate::catalog::Catalog;
use crate::machine::{InstalledPackage, Machine};
use crate::packages::Relations;

/// `None` where there is no database that could be read.
pub fn read(
    host: &Host,
    catalog: &Catalog,
    machine: &mut Machine,
) -> Option<Vec<InstalledPackage>> {
    let of_repository = machine
        .known_repository(catalog)
        .map(|repository| repository.manager());
    let kind = of_repository.or_else(|| crate::packages::manager_with_a_database(host))?;
    machine.system.package_manager = Some(kind);
    let manager = crate::packages::manager(kind);
    let source = manager.database();
    machine.evidence.insert("Packages".into(), source.into());
    let Ok(packages) = manager.installed(host, Relations::Skip) else {
        machine.unreadable.push(source.into());
        return None;
    };
    let plain = packages
        .iter()
        .filter(|package| is_word(&package.name) && is_word(&package.version));
    let (configured, unfinished): (Vec<&InstalledPackage>, Vec<&InstalledPackage>) =
        plain.partition(|package| package.is_configured);
    let name_and_version =
        |package: &InstalledPackage| (package.name.clone(), package.version.clone());
    let by_name: BTreeMap<_, _> = configured
        .into_iter()
        .filter(|package| !package.name.contains(':'))
        .map(name_and_version)
        .collect();
    machine.packages = by_name.into();
    let setup = &mut machine.setup;
    setup.unfinished_packages = unfinished.into_iter().map(name_and_version).collect();
    setup.held_packages = packages
        .iter()
        .filter(|package| package.is_held)
        .map(|package| package.name.clone())
        .collect();
    setup.dpkg_is_interrupted = !setup.unfinished_packages.is_empty() || manager.is_blocked(host);
    Some(packages)
}
