//! `uninstall` with no release named: all that belongs to some scopes goes.

use super::{Uninstall, driver_hold, files, links, packages, staying};
use crate::base::paths;
use crate::steps::{Action, Plan, Scope};
use crate::stored::journal::Journal;
use crate::words;

pub fn plan(uninstall: Uninstall, left: &mut Journal, going: &[Scope]) -> Plan {
    let mut plan = stop_services(uninstall, going);
    // Before the packages, one of which may have the command for it.
    plan.append(disable_repositories(uninstall, going));
    plan.append(files::undo_settings(uninstall, left, going));
    let after_packages = sources_then_locks(uninstall, left, going);
    let names = packages::of_scopes(uninstall, going);
    plan.append(packages::remove(uninstall, left, &names, after_packages));
    if !going.contains(&Scope::Driver) {
        plan.append(driver_hold::put_back(uninstall, left));
    }
    plan.append(files::remove_folders(uninstall, left, &plan, |_| true));
    plan.append(files::undo(uninstall, left, |_, scope| {
        going.contains(&scope)
    }));
    plan.append(links::restore(uninstall));
    plan.append(uninstall.owed_follow_ups(&plan));
    plan.notes.extend(staying::notes(uninstall));
    forget(left, going);
    plan
}

/// A source goes before its key and its guard, so that stopping half-way leaves neither missing.
fn sources_then_locks(uninstall: Uninstall, left: &mut Journal, going: &[Scope]) -> Plan {
    let mut plan = files::undo(uninstall, left, |path, scope| {
        paths::is_source(path) && going.contains(&scope)
    });
    plan.append(packages::remove_locks(uninstall, left, |entry| {
        going.contains(&entry.scope)
    }));
    plan
}

fn stop_services(uninstall: Uninstall, going: &[Scope]) -> Plan {
    let mut plan = Plan::default();
    for (name, scope) in &uninstall.journal.services {
        if going.contains(scope) {
            let action = Action::try_to_run(words!["systemctl", "disable", "--now", name]);
            plan.push(Scope::Undo, format!("Stop {name}"), "", action);
        }
    }
    plan
}

fn disable_repositories(uninstall: Uninstall, going: &[Scope]) -> Plan {
    let mut plan = Plan::default();
    for (id, &(scope, by_subscription)) in &uninstall.journal.repositories {
        let is_enabled = uninstall.machine.setup.repositories.get(id) == Some(&true);
        if going.contains(&scope) && is_enabled {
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

fn forget(left: &mut Journal, going: &[Scope]) {
    left.repositories
        .retain(|_, (scope, _)| !going.contains(scope));
    left.services.retain(|_, scope| !going.contains(scope));
    if going.contains(&Scope::Driver) {
        left.displaced.clear();
    }
    if going.contains(&Scope::Source) {
        left.nvidias_before.clear();
    }
    left.links_before.clear();
    left.active_before = None;
    left.activated = None;
    left.asked_reboot_in = None;
}
