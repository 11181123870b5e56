//! The order of a plan's phases.

use super::repository::{self, Need};
use super::{
    components, containers, driver, driver_release, model, persistence, syntax, toolkit, tools,
    unfinished,
};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::machine::{Selection, Setup};
use crate::steps::{Action, Operation, Plan, Scope, Target, Transaction};
use crate::words;

pub fn plan(target: &Target, selection: &Selection) -> Result<Plan> {
    let mut work = Plan::default();
    if target.machine.platform.is_jetson() {
        work.append(toolkit::from_jetpack(target, selection)?);
    } else if target.machine.repository.is_none() {
        return without_packages(target, selection);
    } else {
        work.append(driver::install(target, selection)?);
        work.append(model::distributions_driver(target));
        work.append(driver_release::as_asked(target, selection.driver));
        work.append(model::other_toolkits(target, selection));
        work.append(toolkit::install(target, selection, &work)?);
        work.append(components::install_libraries(target, selection.cuda)?);
        work.append(driver::finish_kept(target, selection, &work));
        work.append(persistence::install(target, selection.driver)?);
        work.append(containers::install(target)?);
    }
    // The tools are the distribution's, so they alone are no reason to add NVIDIA's repository.
    let need = if work.has_transactions() {
        Need::Packages
    } else {
        Need::RepairsOnly
    };
    work.append(tools::install(target));
    with_groundwork(target, selection, work, need)
}

/// For a system that NVIDIA's repositories do not serve.
fn without_packages(target: &Target, selection: &Selection) -> Result<Plan> {
    let request = target.request;
    if !request.components.is_empty()
        || request.upgrade_system
        || request.offline.is_some()
        || request.needs_packages
    {
        target.machine.supported_repository(target.catalog)?;
    }
    let mut plan = toolkit::install(target, selection, &Plan::default())?;
    plan.notes.extend(tools::note(target.catalog, request));
    finish(target, plan)
}

/// Puts repairs and the repository in front of `work`.
pub fn with_groundwork(
    target: &Target,
    selection: &Selection,
    work: Plan,
    need: Need,
) -> Result<Plan> {
    let is_interrupted = target.machine.setup.is_interrupted();
    let wants_upgrade = target.request.upgrade_system;
    let mut plan = unfinished::unblock(target, selection);

    if let Some(offline) = &target.request.offline
        && work.has_transactions()
    {
        plan.append(repository::offline_copy(target, offline, selection)?);
        plan.append(unfinished::complete(target, selection));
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
    plan.append(repository::add_or_repair(target, selection, need));
    if work.has_transactions() || is_interrupted || wants_upgrade {
        plan.append(refresh(target));
    }
    plan.append(unfinished::complete(target, selection));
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
        "As `--upgrade-system` asked.",
        action,
    )
}

/// Adds what earlier runs still owe, and refuses a plan that would have to overwrite something of the owner's.
pub fn finish(target: &Target, mut plan: Plan) -> Result<Plan> {
    for step in &plan.steps {
        require_room_for(&target.machine.setup, &step.action)?;
    }
    plan.append(syntax(target).owed_follow_ups(Scope::Repair, &plan, &target.machine.setup.owed));
    Ok(Plan {
        manager: target.repository.manager(),
        ..plan
    })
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
