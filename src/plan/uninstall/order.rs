//! The order of a removal's phases.

use std::collections::BTreeSet;

use super::super::{activate, target};
use super::going::Going;
use super::removal::{Removal, Uninstall};
use super::{driver_hold, files, links, packages, staying};
use crate::base::error::Result;
use crate::base::paths;
use crate::machine::{Product, Request};
use crate::steps::{Action, Plan, Scope};
use crate::stored::journal::Journal;
use crate::words;

pub fn plan(uninstall: Uninstall, left: &mut Journal, going: &Going) -> Result<Plan> {
    let mut plan = activate_successor(uninstall, going)?;
    plan.append(stop_services(uninstall, going));
    // Before the packages, one of which may have the command for it.
    plan.append(disable_repositories(uninstall, going));
    plan.append(files::undo_settings(uninstall, left, going));

    let after_packages = sources_then_locks(uninstall, left, going);
    let names = packages::that_go(uninstall, going);
    plan.append(packages::remove(uninstall, left, &names, after_packages));
    let is_whole_scope = going.has(Scope::Toolkit);
    if !going.has(Scope::Driver) && going.is_everything {
        plan.append(driver_hold::put_back(uninstall, left));
    }
    if going.has(Scope::Driver) && !going.has(Scope::Source) {
        plan.append(driver_hold::leave_guard(uninstall, left));
    }
    plan.append(files::remove_folders(uninstall, left, &plan, |folder| {
        going.has_path(folder, Scope::Toolkit)
    }));
    plan.append(files::undo(uninstall, left, |path, scope| {
        going.has_path(path, scope)
    }));
    plan.append(if is_whole_scope {
        links::restore(uninstall)
    } else {
        activate::again_after(uninstall.catalog, uninstall.machine, &plan, Scope::Undo)
    });
    plan.append(uninstall.owed_follow_ups(&plan));
    plan.notes.extend(staying::notes(
        uninstall,
        &going.scopes,
        going.is_everything,
    ));
    plan.notes.extend(notes_on_wishes(uninstall, going));
    forget(left, going);
    Ok(plan)
}

pub fn take_back_unfinished(uninstall: Uninstall, left: &mut Journal) -> Plan {
    let mut plan = packages::remove(uninstall, left, &BTreeSet::new(), Plan::default());
    plan.append(driver_hold::put_back(uninstall, left));
    plan
}

/// First, so that a run that stops half-way leaves a toolkit that works.
fn activate_successor(uninstall: Uninstall, going: &Going) -> Result<Plan> {
    let Some(successor) = &going.successor else {
        return Ok(Plan::default());
    };
    let request = Request::default();
    let target = target(uninstall.catalog, uninstall.machine, &request, None)?;
    Ok(activate::unconditionally(&target, successor))
}

/// A source goes before its key and its guard, so that stopping half-way leaves neither missing.
fn sources_then_locks(uninstall: Uninstall, left: &mut Journal, going: &Going) -> Plan {
    let mut plan = files::undo(uninstall, left, |path, scope| {
        paths::is_source(path) && going.has_path(path, scope)
    });
    plan.append(packages::remove_locks(uninstall, left, |entry| {
        going.has_lock(entry)
    }));
    plan
}

fn stop_services(uninstall: Uninstall, going: &Going) -> Plan {
    let mut plan = Plan::default();
    for (name, scope) in &uninstall.journal.services {
        if going.has_service(name, *scope) {
            let action = Action::try_to_run(words!["systemctl", "disable", "--now", name]);
            plan.push(Scope::Undo, format!("Stop {name}"), "", action);
        }
    }
    plan
}

fn disable_repositories(uninstall: Uninstall, going: &Going) -> Plan {
    let mut plan = Plan::default();
    for (id, &(scope, by_subscription)) in &uninstall.journal.repositories {
        let is_enabled = uninstall.machine.setup.repositories.get(id) == Some(&true);
        if going.has(scope) && is_enabled {
            let action = Action::SwitchRepository {
                id: id.clone(),
                enable: false,
                by_subscription,
            };
            plan.push(Scope::Undo, format!("Disable {id}"), "", action);
        }
    }
    plan
}

/// For `uninstall X.Y`, which names only the toolkit.
fn notes_on_wishes(uninstall: Uninstall, going: &Going) -> Vec<String> {
    let Removal::Toolkit(_) = uninstall.removal else {
        return Vec::new();
    };
    let wishes = uninstall.machine.setup.wishes.iter();
    let goals = wishes.flat_map(|wishes| &wishes.goals);
    let losing = goals.filter(|goal| {
        goal.products()
            .any(|product| going.products.contains(&product))
    });
    let of_goals = losing.map(|goal| {
        format!(
            "This machine was set up for {}, which was given this toolkit.",
            goal.title
        )
    });
    let libraries = uninstall.catalog.libraries().filter(|library| {
        let product = Product::of(library);
        going.products.contains(&product) && !uninstall.own_packages_of(&product).is_empty()
    });
    let of_libraries = libraries.filter(|_| !going.has(Scope::Toolkit)).map(|library| {
        format!(
            "{} goes too, since it is built for this CUDA. `cuda-wizard --with {}` installs its build for the active toolkit.",
            library.title(),
            library.name
        )
    });
    of_goals.chain(of_libraries).collect()
}

fn forget(left: &mut Journal, going: &Going) {
    left.repositories.retain(|_, (scope, _)| !going.has(*scope));
    left.services
        .retain(|name, scope| !going.has_service(name, *scope));
    if going.has(Scope::Driver) {
        left.displaced.clear();
        left.asked_reboot_in = None;
        left.asked_reboot_for = None;
    }
    if going.has(Scope::Source) {
        left.nvidias_before.clear();
        left.upgraded.clear();
    }
    if going.has(Scope::Toolkit) {
        left.links_before.clear();
        left.active_before = None;
        left.activated = None;
    }
}
