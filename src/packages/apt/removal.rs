//! Removing debs, whole or half installed, and getting past a dpkg that was cut off.

use std::collections::BTreeMap;

use super::super::syntax::TakeBack;
use super::pins;
use crate::machine::{Machine, PackageChange};
use crate::packages::syntax::{PUT_BACK, REMOVAL_REASON, removal_title};
use crate::steps::{Action, Operation, Plan, Scope, Transaction};
use crate::words;

pub fn unblock(machine: &Machine, discarded: Vec<String>) -> Plan {
    let mut plan = Plan::default();
    if !machine.setup.dpkg_is_interrupted {
        return plan;
    }
    if !discarded.is_empty() {
        let reason = "Another driver is about to be installed.";
        plan.push(
            Scope::Repair,
            "Remove the half-installed driver",
            reason,
            force("--remove", discarded),
        );
    }
    // dpkg fails on a half-unpacked package, which apt then reinstalls.
    plan.push(
        Scope::Repair,
        "Finish the interrupted dpkg run",
        "apt refuses to work until this is done.",
        configure_all(),
    );
    plan
}

pub fn take_back(take_back: &TakeBack, mut transaction: Transaction) -> Plan {
    let added = std::mem::take(&mut transaction.remove);
    let mut plan = if added.is_empty() {
        // Any run of dpkg merges the notes of the one that was cut off, which apt insists on.
        Plan::of_step(
            Scope::Undo,
            "Tidy dpkg's database",
            "",
            Action::try_to_run(words!["dpkg", "--triggers-only", "--pending"]),
        )
    } else {
        remove_by_force(added, take_back.edited_configuration)
    };
    // apt takes a half-removed package for an installed one, and would not unpack it again.
    let unfinished = &take_back.machine.setup.unfinished_packages;
    let earlier = transaction.install.iter().map(|package| &package.name);
    let half_there: Vec<String> = earlier
        .filter(|name| unfinished.contains_key(*name))
        .cloned()
        .collect();
    if !half_there.is_empty() {
        plan.push(
            Scope::Undo,
            removal_title(&half_there),
            "The next step installs these packages again.",
            force("--remove", half_there),
        );
    }
    if !transaction.is_empty() {
        transaction.goal = Operation::FixBroken;
        allow_any_move(&mut transaction);
        plan.push(Scope::Undo, PUT_BACK, "", Action::Transact(transaction));
    }
    plan
}

pub fn allow_any_move(transaction: &mut Transaction) {
    transaction.options = words![
        "--allow-change-held-packages",
        "-o",
        "Dpkg::Options::=--force-overwrite"
    ];
}

/// dpkg's entry for a half-unpacked package has no file, and apt stops if a hold ranks it above the repository's.
pub fn past_half_unpacked(machine: &Machine, change: &PackageChange) -> Option<String> {
    let later = change
        .later_versions()
        .map(|(name, version)| (name.clone(), version.clone()));
    let unfinished: Vec<_> = later
        .filter(|(name, _)| {
            machine.setup.unfinished_packages.contains_key(name) && !name.contains(':')
        })
        .collect();
    (!unfinished.is_empty()).then(|| pins::preferring(&unfinished))
}

pub fn remove(machine: &Machine, names: Vec<String>, edited: &BTreeMap<String, String>) -> Plan {
    if machine.setup.dpkg_is_interrupted {
        let mut plan = remove_by_force(names, edited);
        plan.push(
            Scope::Undo,
            "Finish the packages that stay",
            "",
            configure_all(),
        );
        return plan;
    }
    if names.is_empty() {
        return Plan::default();
    }
    let is_held = names
        .iter()
        .any(|name| machine.setup.held_packages.contains(name));
    let options = if is_held {
        words!["--allow-change-held-packages"]
    } else {
        Vec::new()
    };
    let (with_edits, without_edits) = by_edits(names.clone(), edited);
    let title = removal_title(&names);
    let transaction = Transaction {
        remove: names,
        options,
        keeps_configuration: !with_edits.is_empty(),
        ..Transaction::default()
    };
    let mut plan = Plan::of_step(
        Scope::Undo,
        title,
        REMOVAL_REASON,
        Action::Transact(transaction),
    );
    if !with_edits.is_empty() && !without_edits.is_empty() {
        let action = Action::remove_with(words!["dpkg", "--purge"], without_edits);
        plan.push(
            Scope::Undo,
            "Remove their configuration, where it was not edited",
            "",
            action,
        );
    }
    plan
}

/// apt would first try to finish installing them, so dpkg is told directly.
fn remove_by_force(names: Vec<String>, edited: &BTreeMap<String, String>) -> Plan {
    let mut plan = Plan::default();
    let (with_edits, without_edits) = by_edits(names, edited);
    for (verb, names) in [("--remove", with_edits), ("--purge", without_edits)] {
        if !names.is_empty() {
            plan.push(
                Scope::Undo,
                removal_title(&names),
                "Their interrupted install is not finished first.",
                force(verb, names),
            );
        }
    }
    plan
}

/// The packages with an edited configuration file, and the rest.
fn by_edits(names: Vec<String>, edited: &BTreeMap<String, String>) -> (Vec<String>, Vec<String>) {
    names
        .into_iter()
        .partition(|name| edited.values().any(|package| package == name))
}

fn force(verb: &str, names: Vec<String>) -> Action {
    let options = words![
        "dpkg",
        verb,
        "--force-remove-reinstreq",
        "--force-depends",
        "--force-hold"
    ];
    Action::remove_with(options, names)
}

fn configure_all() -> Action {
    Action::try_to_run(words!["dpkg", "--configure", "-a"])
}
