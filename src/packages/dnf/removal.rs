//! Removing rpms, and getting past a transaction that was cut off.

use super::arguments::IGNORE_LOCKS;
use super::arguments::IGNORE_STREAMS;
use crate::machine::{Machine, PackageChange, is_signing_key};
use crate::packages::syntax::{PUT_BACK, REMOVAL_REASON, removal_title};
use crate::steps::{Action, CommandEffect, HoldSteps, Plan, Scope, Transaction};
use crate::words;

pub const CONFIG_PLUGIN: &str = "dnf-plugins-core";

pub fn is_plugin(name: &str) -> bool {
    name.contains("dnf-plugin")
}

pub fn complete(machine: &Machine, change: &PackageChange) -> HoldSteps {
    // rpm leaves some of every package's scripts for the end of the transaction.
    let arrived = change
        .later_versions()
        .filter(|(name, version)| machine.packages.get(*name) == Some(version))
        .filter(|(name, _)| !change.finished.contains(*name));
    let names: Vec<String> = arrived.map(|(name, _)| name.clone()).collect();
    let mut after = Plan::default();
    if !names.is_empty() {
        let action = Action::Run {
            command: [words!["dnf", "reinstall", "-y"], names.clone()].concat(),
            may_fail: true,
            effect: CommandEffect::Reinstalls(names),
        };
        after.push(
            Scope::Repair,
            "Reinstall the packages that had arrived",
            "The interrupted run did not finish their install scripts.",
            action,
        );
    }
    HoldSteps {
        before: remove_doubles(Scope::Repair, change),
        after,
    }
}

pub fn take_back(change: &PackageChange, mut transaction: Transaction) -> Plan {
    if !transaction.install.is_empty() {
        transaction.options = past_the_holds();
    }
    let mut plan = remove_doubles(Scope::Undo, change);
    if !transaction.is_empty() {
        plan.push(Scope::Undo, PUT_BACK, "", Action::Transact(transaction));
    } else if change.has_batches() {
        // The owner needs all that has arrived, and only a run with a step closes the change.
        plan.push(
            Scope::Undo,
            "Check the packages that stay",
            "",
            Action::try_to_run(words!["dnf", "check"]),
        );
    }
    plan
}

/// A run that was cut off has left its stream or its locks on the later versions, which hides the earlier ones.
fn past_the_holds() -> Vec<String> {
    words![IGNORE_LOCKS, IGNORE_STREAMS]
}

/// An upgrade that rpm did not finish leaves both versions in its database.
fn remove_doubles(scope: Scope, change: &PackageChange) -> Plan {
    if !change
        .moves
        .values()
        .any(|versions| versions.before.is_some() && versions.after.is_some())
    {
        return Plan::default();
    }
    let command = words!["dnf", "remove", "-y", "--duplicates"];
    let action = Action::try_to_run([command, past_the_holds()].concat());
    Plan::of_step(
        scope,
        "Remove the older copy of each package that is installed twice",
        "",
        action,
    )
}

pub fn remove(names: Vec<String>) -> Plan {
    if names.is_empty() {
        return Plan::default();
    }
    let title = removal_title(&names);
    Plan::of_step(
        Scope::Undo,
        title,
        REMOVAL_REASON,
        Action::Transact(Transaction {
            remove: names,
            ..Transaction::default()
        }),
    )
}

/// The locks have to outlast the packages that they hold, and the plugins have to outlast the locks.
pub fn remove_last(names: &mut Vec<String>) -> Plan {
    let mut plan = remove(names.extract_if(.., |name| is_plugin(name)).collect());
    let keys: Vec<String> = names.extract_if(.., |name| is_signing_key(name)).collect();
    if !keys.is_empty() {
        plan.push(
            Scope::Undo,
            "Remove the imported signing keys",
            "",
            Action::remove_with(words!["rpm", "--erase"], keys),
        );
    }
    plan
}
