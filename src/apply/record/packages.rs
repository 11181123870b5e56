//! Writing a transaction into the journal before it runs.

use std::collections::{BTreeMap, BTreeSet};

use super::is_journalled;
use crate::base::error::Result;
use crate::machine::{Move, PackageChange, Reason, Versions, names};
use crate::packages::{Incoming, PackageSession, Prepared, Resolution};
use crate::steps::{Operation, Scope, Step, Transaction};
use crate::stored::journal::Journal;

pub fn removal(journal: &mut Journal, site: &PackageSession, resolution: &Resolution) {
    // After a failed removal apt has lost its marks, and these would look as if the user had asked for them.
    journal
        .dependencies
        .retain(|name| !resolution.removals.contains(name));
    // The removal may be what makes room for the journal.
    let _ = journal.save(site.host());
}

/// `installed` is what the machine has before it. The caller saves the journal.
pub fn transaction(
    journal: &mut Journal,
    site: &PackageSession,
    step: &Step,
    prepared: &Prepared,
    installed: &Versions,
) {
    let scope = step.scope;
    let Prepared {
        transaction,
        resolution,
        ..
    } = prepared;
    if transaction.goal == Operation::Packages {
        let mut change = change_of(journal, site, step, prepared, installed);
        // What an earlier run left half-way is still to be undone as far as where that began.
        for (name, earlier) in journal.unfinished.iter().flat_map(|earlier| &earlier.moves) {
            change
                .moves
                .entry(name.clone())
                .and_modify(|versions| versions.before.clone_from(&earlier.before));
        }
        journal.unfinished = Some(change);
    }

    let is_ours = |package: &&Incoming| {
        is_journalled(scope) && package.is_new && !journal.displaced.contains(&package.name)
    };
    for package in resolution.incoming.iter().filter(is_ours) {
        journal
            .packages
            .entry(package.name.clone())
            .or_insert(scope);
    }
    let products = crate::packages::products(site.catalog, site.machine);
    let is_upgraded = |package: &&Incoming| {
        !package.is_new
            && journal.has_scope(Scope::Source)
            && products.part_of(&package.name, &package.version).is_none()
    };
    let upgraded: Vec<String> = resolution
        .incoming
        .iter()
        .filter(is_upgraded)
        .map(|package| package.name.clone())
        .collect();
    journal.upgraded.extend(upgraded);
    // The package manager marks these as asked for even if the run is cut off, and that is not the user's doing.
    for package in &transaction.install {
        journal.dependencies.remove(&package.name);
    }
}

fn change_of(
    journal: &Journal,
    site: &PackageSession,
    step: &Step,
    prepared: &Prepared,
    installed: &Versions,
) -> PackageChange {
    let Prepared {
        transaction,
        resolution,
        ..
    } = prepared;
    let drivers = &site.catalog.driver_packages;
    let format = site.catalog.format_of(site.machine.manager(site.catalog));
    let is_of_driver = drivers.matcher(format);
    let incoming = resolution
        .incoming
        .iter()
        .filter(|package| is_of_driver(&package.name) || is_taken_back(step, transaction, package))
        .map(|package| (&package.name, Some(package.version.clone())));
    let leaving = resolution.removals.iter().map(|name| (name, None));
    let mut moves = BTreeMap::new();
    for (name, after) in leaving.chain(incoming) {
        let before = installed.get(name).cloned().flatten();
        moves.insert(name.clone(), Move { before, after });
    }

    let upgrades_users_driver = resolution
        .incoming
        .iter()
        .filter(|package| !package.is_new && !journal.packages.contains_key(&package.name))
        .any(|package| {
            drivers
                .core_version(format, &package.name, &package.version)
                .is_some()
        });
    let dependencies = resolution
        .incoming
        .iter()
        .filter(|package| package.is_new && package.reason != Reason::AskedFor);
    PackageChange {
        moves,
        dependencies: dependencies
            .map(|package| (package.name.clone(), package.reason))
            .collect(),
        finished: BTreeSet::new(),
        waiting: BTreeSet::new(),
        driver_branch: transaction.driver_branch,
        upgrades_driver: site.machine.driver.is_installed() && upgrades_users_driver,
    }
}

/// An update of something else, such as the C library, is never taken back.
fn is_taken_back(step: &Step, transaction: &Transaction, package: &Incoming) -> bool {
    let has_named_version = transaction
        .install
        .iter()
        .any(|named| named.name == package.name && named.version.is_some());
    package.is_new
        || names::is_of_cuda_or_cudnn(&package.name)
        || (step.part_of.is_some() && has_named_version)
}

/// So that `uninstall` can tell if the user later asks for one of them by name.
pub fn dependencies(
    journal: &mut Journal,
    site: &PackageSession,
    transaction: &Transaction,
    resolution: &Resolution,
) {
    let asked_for = site
        .manager()
        .marked_as_asked_for(site.host(), transaction, resolution);
    let new = resolution
        .incoming
        .iter()
        .filter(|package| package.is_new)
        .map(|package| &package.name);
    let dependencies = &mut journal.dependencies;
    dependencies.extend(
        new.filter(|name| journal.packages.contains_key(*name))
            .cloned(),
    );
    dependencies.retain(|name| !asked_for.contains(name));
}

/// Imported keys belong to the repository, whichever step brought them.
pub fn keys(
    journal: &mut Journal,
    site: &PackageSession,
    scope: Scope,
    names: Vec<String>,
) -> Result<()> {
    if names.is_empty() || scope == Scope::Undo {
        return Ok(());
    }
    for name in names {
        journal.packages.entry(name).or_insert(Scope::Source);
    }
    journal.save(site.host())
}
