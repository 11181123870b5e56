//! One exact update of a toolkit, such as 12.6.1.
//!
//! Each package has version numbers of its own. The meta packages of an update name the lowest version of each, and
//! that is the one that was released with it.

use std::collections::BTreeMap;

use crate::base::error::{Error, Result};
use crate::base::lists::without_repeats;
use crate::base::text;
use crate::catalog::{Cuda, Version};
use crate::machine::{Index, names, toolkit_named_by};
use crate::packages::Holds;
use crate::steps::{Package, Target, UpdateHold};

type UpdateVersions<'a> = BTreeMap<&'a str, &'a str>;

pub fn is_in_place(target: &Target, update: Version, wanted: &[String]) -> bool {
    let machine = target.machine;
    let installed = machine
        .toolkit(update.into())
        .and_then(|toolkit| toolkit.update);
    let holds = Holds::read(target.catalog, machine);
    let mut packages = target.packages_of(update.into());
    machine.setup.held_toolkits.contains(&update)
        && !packages.any(|(name, version)| holds.has_drifted(name, version))
        && installed.is_none_or(|installed| installed == update)
        && wanted.iter().all(|name| machine.has(name))
}

/// As far as it can be said without the index.
pub fn roughly(update: Version, wanted: &[String]) -> Vec<Package> {
    let package = |name: &String| {
        let is_meta = names::meta_packages(update.into()).contains(name);
        Package {
            name: name.clone(),
            version: is_meta.then(|| format!("{update}-*")),
        }
    };
    wanted.iter().map(package).collect()
}

/// `wanted` and what is installed of the toolkit, with all that they need, each at the version of `update`.
pub fn exactly(
    target: &Target,
    index: &Index,
    update: Version,
    wanted: &[String],
) -> Result<UpdateHold> {
    let cuda = Cuda::from(update);
    let versions = versions_of(index, update);
    if !names::meta_packages(cuda)
        .iter()
        .any(|meta| versions.contains_key(meta.as_str()))
    {
        return Err(
            Error::refused(format!("the repository does not have CUDA {update}")).hint(format!(
                "it has {}",
                text::list(updates_in(index, cuda), "and")
            )),
        );
    }

    let installed = target.packages_of(cuda).map(|(name, _)| name);
    let mut pending: Vec<&str> = wanted.iter().chain(installed).map(String::as_str).collect();
    let mut packages = BTreeMap::new();
    while let Some(name) = pending.pop() {
        let version = versions.get(name).copied();
        if packages.insert(name, version).is_none()
            && let Some(version) = version
        {
            pending.extend(needs_of(index, cuda, name, version).map(|(name, _)| name.as_str()));
        }
    }
    let packages = packages.into_iter().map(|(name, version)| Package {
        name: name.into(),
        version: version
            .map(String::from)
            .or_else(|| target.machine.packages.get(name).cloned()),
    });
    Ok(UpdateHold {
        update,
        packages: packages.collect(),
    })
}

/// Oldest first.
pub fn updates_in(index: &Index, cuda: Cuda) -> Vec<Version> {
    let metas = names::meta_packages(cuda);
    let listed = metas.iter().flat_map(|name| index.versions_of(name));
    let mut updates = without_repeats(listed.filter_map(|version| Version::leading(version)));
    updates.sort();
    updates
}

fn versions_of(index: &Index, update: Version) -> UpdateVersions<'_> {
    let cuda = Cuda::from(update);
    let is_its_own = |version: &String| version.starts_with(&format!("{update}-"));
    let names = index
        .versions
        .keys()
        .filter(|name| toolkit_named_by(name) == Some(cuda));
    let mut pending: Vec<(&str, &str)> = names
        .filter_map(|name| Some((name.as_str(), index.newest(name, is_its_own)?.as_str())))
        .collect();

    let mut versions = UpdateVersions::new();
    while let Some((name, version)) = pending.pop() {
        if versions
            .get(name)
            .is_some_and(|known| index.order(known) >= index.order(version))
        {
            continue;
        }
        versions.insert(name, version);
        for (needed, lowest) in needs_of(index, cuda, name, version) {
            let enough = index
                .versions_of(needed)
                .filter(|offered| index.order(offered) >= index.order(lowest));
            pending.extend(
                enough
                    .min_by_key(|offered| index.order(offered))
                    .map(|offered| (needed.as_str(), offered.as_str())),
            );
        }
    }
    versions
}

fn needs_of<'a>(
    index: &'a Index,
    cuda: Cuda,
    name: &str,
    version: &str,
) -> impl Iterator<Item = &'a (String, String)> + use<'a> {
    let needs = index
        .needs
        .get(&format!("{name}={version}"))
        .into_iter()
        .flatten();
    needs.filter(move |(needed, _)| toolkit_named_by(needed) == Some(cuda) && index.has(needed))
}
