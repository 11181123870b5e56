//! A transaction that was cut off or has failed: completing it, or taking it back.

use super::syntax;
use crate::base::text;
use crate::catalog::Version;
use crate::machine::{DriverChoice, PackageChange, is_kernel};
use crate::packages::{PackageSyntax, TakeBack};
use crate::steps::{HoldSteps, Operation, Package, Plan, Scope, Target, Transaction};

pub fn unblock(target: &Target, driver: DriverChoice) -> Plan {
    let mut discarded = Vec::new();
    // A half-installed driver's module may be the very thing that does not build.
    if driver.new_branch().is_some() && change_to_complete(target, driver).is_none() {
        let parts = target
            .machine
            .driver_packages(target.catalog)
            .into_iter()
            .map(|(name, _)| name);
        discarded.extend(parts.filter(|name| !target.machine.has(name)).cloned());
    }
    syntax(target).unblock(target.machine, discarded)
}

pub fn complete(target: &Target, driver: DriverChoice) -> Plan {
    let machine = target.machine;
    let mut transaction = Transaction {
        goal: Operation::FixBroken,
        may_add_kernel: true,
        ..Transaction::default()
    };
    let around = match change_to_complete(target, driver) {
        Some(change) => {
            transaction.install = change
                .later_versions()
                .map(|(name, version)| Package::at(name, version))
                .collect();
            transaction.remove = change
                .removed()
                .filter(|name| machine.has_files_of(name))
                .cloned()
                .collect();
            transaction.may_downgrade = true;
            syntax(target).complete(machine, change, &mut transaction)
        }
        None if machine.setup.dpkg_is_interrupted => HoldSteps::default(),
        None => return Plan::default(),
    };
    let mut plan = around.before;
    let reason = "The interrupted run left them without their dependencies.";
    plan.push(
        Scope::Repair,
        "Complete half-installed packages",
        reason,
        target.transact(transaction),
    );
    plan.append(around.after);
    plan.notes.extend(note_on_batches(target));
    plan
}

/// What is left may be most of a toolkit, which this run may not be about.
fn note_on_batches(target: &Target) -> Option<String> {
    let change = target.machine.setup.unfinished_change.as_ref()?;
    let left = change
        .added()
        .filter(|name| !target.machine.has(name))
        .count();
    (change.has_batches() && left > 0).then(|| {
        format!(
            "An interrupted install is completed first, with {} still to come. `cuda-wizard rollback` undoes it instead.",
            text::count(left, "package")
        )
    })
}

/// Not one that installs another driver than the one now asked for.
fn change_to_complete<'a>(target: &Target<'a>, driver: DriverChoice) -> Option<&'a PackageChange> {
    let change = target.machine.setup.unfinished_change.as_ref()?;
    let branches = change.driver_branch.zip(driver.new_branch());
    branches
        .is_none_or(|(begun, wanted)| begun == wanted)
        .then_some(change)
}

/// Removes what the change brought, and puts back those of the earlier packages that are `wanted`.
pub fn take_back(
    syntax: &dyn PackageSyntax,
    state: &TakeBack,
    wanted: impl Fn(&str) -> bool,
) -> Plan {
    let machine = state.machine;
    let is_running = |name: &str| {
        is_kernel(name)
            && machine
                .kernel
                .as_ref()
                .is_some_and(|kernel| name.ends_with(&kernel.release))
    };
    let needed = state.change.needed_by_others(state.packages);
    let added = state.change.added().filter(|name| {
        machine.has_files_of(name) && !is_running(name) && !needed.contains_key(*name)
    });
    let earlier = state
        .change
        .earlier_versions()
        .filter(|(name, _)| wanted(name));
    let transaction = Transaction {
        install: earlier
            .map(|(name, version)| nearest_on_offer(state, name, version))
            .collect(),
        remove: added.cloned().collect(),
        may_add_kernel: true,
        may_downgrade: true,
        ..Transaction::default()
    };
    let mut plan = syntax.take_back(state, transaction);
    plan.notes
        .extend(needed.iter().map(|(name, by)| note_on_needed(name, by)));
    plan
}

pub fn note_on_needed(name: &str, by: &str) -> String {
    format!("Kept {name}: {by} needs it.")
}

/// A distribution drops a version once it has an update of it.
fn nearest_on_offer(state: &TakeBack, name: &str, version: &str) -> Package {
    let Some(index) = state.index else {
        return Package::at(name, version);
    };
    let is_installed = state
        .machine
        .packages
        .get(name)
        .is_some_and(|installed| installed == version);
    if is_installed || index.has_version(name, |offered| offered == version) {
        return Package::at(name, version);
    }
    let series = Version::leading(version).map(|version| format!("{}.", version.major()));
    match series.filter(|series| index.has_version(name, |offered| offered.starts_with(series))) {
        Some(series) => Package::at(name, format!("{series}*")),
        None => Package::named(name),
    }
}
