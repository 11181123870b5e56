//! What every plan has around its own work: repairs and the repository before it, and what is owed after it.

use super::repository::{self, Need};
use super::{activate, syntax, unfinished};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::machine::{DriverChoice, Setup};
use crate::steps::{Action, Operation, Plan, Scope, Target, Transaction};
use crate::words;

/// Puts repairs and the repository in front of `work`.
pub fn with_groundwork(
    target: &Target,
    driver: DriverChoice,
    work: Plan,
    need: Need,
) -> Result<Plan> {
    let is_interrupted = target.machine.setup.is_interrupted();
    let wants_upgrade = target.request.upgrade_system;
    let mut plan = unfinished::unblock(target, driver);

    if let Some(offline) = &target.request.offline
        && work.has_transactions()
    {
        plan.append(repository::offline_copy(target, offline, driver)?);
        plan.append(unfinished::complete(target, driver));
        plan.append(work);
        plan.push(
            Scope::Repair,
            "Remove the copy",
            "",
            Action::run(words!["rm", "-r", paths::OFFLINE_COPY]),
        );
        return finish(target, plan);
    }

    // An upgrade comes first, unless sources have to be repaired or a driver held before one is safe.
    let upgrades_first =
        wants_upgrade && !is_interrupted && repository::is_added_afresh(target, need);
    if upgrades_first {
        plan.append(refresh(target));
        plan.append(upgrade_system(target));
    }
    plan.append(repository::add_or_repair(target, driver, need));
    if work.has_transactions() || is_interrupted || wants_upgrade {
        plan.append(refresh(target));
    }
    plan.append(unfinished::complete(target, driver));
    if wants_upgrade && !upgrades_first {
        plan.append(upgrade_system(target));
    }
    plan.append(work);
    finish(target, plan)
}

pub fn refresh(target: &Target) -> Plan {
    if !syntax(target).conventions().needs_refresh {
        return Plan::default();
    }
    Plan::of_step(
        Scope::Repair,
        "Refresh the package lists",
        "",
        Action::Refresh,
    )
}

fn upgrade_system(target: &Target) -> Plan {
    let action = target.transact(Transaction {
        goal: Operation::UpgradeSystem,
        ..Transaction::default()
    });
    Plan::of_step(
        Scope::Repair,
        "Upgrade the system",
        "You asked for this.",
        action,
    )
}

/// Adds what earlier runs still owe, and refuses a plan that would have to overwrite something of the owner's.
pub fn finish(target: &Target, mut plan: Plan) -> Result<Plan> {
    for step in &plan.steps {
        require_room_for(&target.machine.setup, &step.action)?;
    }
    resolve_late_after_a_switch(target, &mut plan);
    plan.append(activate::again_after(
        target.catalog,
        target.machine,
        &plan,
        Scope::Repair,
    ));
    plan.append(syntax(target).owed_follow_ups(Scope::Repair, &plan, &target.machine.setup.owed));
    Ok(Plan {
        manager: target.repository.manager(),
        ..plan
    })
}

/// Asked while the old driver is there, the resolver would answer a package of the new one by removing the old.
fn resolve_late_after_a_switch(target: &Target, plan: &mut Plan) {
    let format = target.repository.distribution.format;
    let is_of_driver = target.catalog.driver_packages.matcher(format);
    let mut has_switched = false;
    for step in &mut plan.steps {
        let Action::Transact(transaction) = &mut step.action else {
            continue;
        };
        let needs_driver = transaction
            .install
            .iter()
            .any(|package| is_of_driver(&package.name));
        transaction.is_late |= has_switched && needs_driver;
        has_switched |= transaction.driver_branch.is_some() && transaction.may_downgrade;
    }
}

fn require_room_for(setup: &Setup, action: &Action) -> Result<()> {
    match action {
        Action::Activate { .. } if setup.toolkit_link_is_blocked => {
            let link = paths::ACTIVE_TOOLKIT;
            Err(Error::refused(format!(
                "{link} has to be a link to the toolkit, and something else is there"
            ))
            .hint(format!(
                "move it aside with `sudo mv {link} {link}.old`, then run this again"
            )))
        }
        // A key that no longer verifies the repository is replaced, with a backup.
        Action::InstallKey { path, .. } if setup.files.contains_key(path) => Ok(()),
        Action::InstallKey { path, .. } | Action::WriteFile { path, .. }
            if setup.foreign_files.contains(path) =>
        {
            Err(Error::refused(format!(
                "{path} was edited or masked, and this plan has to write it"
            ))
            .hint("move it to another folder, then run this again"))
        }
        _ => Ok(()),
    }
}
