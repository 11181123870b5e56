//! Which packages a machine has, and whether its package manager was left half-way.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use crate::base::host::Host;
use crate::base::text::{is_word, printable};
use crate::catalog::Catalog;
use crate::machine::{InstalledPackage, Machine, Product, toolkit_named_by};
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
    setup.lookalikes = lookalikes(&packages);
    setup.held_packages = packages
        .iter()
        .filter(|package| package.is_held)
        .map(|package| package.name.clone())
        .collect();
    setup.dpkg_is_interrupted = !setup.unfinished_packages.is_empty() || manager.is_blocked(host);
    Some(packages)
}

/// A toolkit's packages are all of one maker: NVIDIA, or the distribution that has rebuilt them.
fn lookalikes(packages: &[InstalledPackage]) -> Vec<String> {
    let named_so: Vec<_> = packages
        .iter()
        .filter_map(|package| Some((package, toolkit_named_by(&package.name)?)))
        .collect();
    let is_genuine = |package: &InstalledPackage, cuda| {
        let vouches = |(other, its_cuda): &(&InstalledPackage, _)| {
            other.name.starts_with("cuda-") && *its_cuda == cuda && other.vendor == package.vendor
        };
        let vendor = package.vendor.to_lowercase();
        vendor.contains("nvidia")
            || ["", "(none)"].contains(&vendor.as_str())
            || named_so.iter().any(vouches)
    };
    let others = named_so
        .iter()
        .filter(|(package, cuda)| !is_genuine(package, *cuda));
    others.map(|(package, _)| package.name.clone()).collect()
}

/// Only programs and shared libraries are looked for: a toolkit has thousands of other files.
pub fn missing_files(
    host: &Host,
    catalog: &Catalog,
    machine: &Machine,
) -> BTreeMap<String, String> {
    let products = crate::packages::products(catalog, machine);
    let is_checked = |(name, version): &(&String, &String)| {
        products
            .part_of(name, version)
            .is_some_and(|product| product != Product::Driver)
    };
    let names: Vec<String> = machine
        .packages
        .iter()
        .filter(is_checked)
        .map(|(name, _)| name.clone())
        .collect();
    if names.is_empty() || machine.setup.is_interrupted() {
        return BTreeMap::new();
    }
    let files = crate::packages::manager(machine.manager(catalog)).files_of(host, &names);
    let is_gone = |path: &str| {
        (path.contains("/bin/") || path.contains(".so."))
            && host
                .symlink_metadata(path)
                .is_err_and(|error| error.kind() == ErrorKind::NotFound)
    };
    let gone = files.into_iter().filter(|(_, path)| is_gone(path));
    gone.map(|(name, path)| (name, printable(&path))).collect()
}
