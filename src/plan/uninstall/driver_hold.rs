//! What becomes of the driver's hold when something is removed.

use std::sync::Arc;

use super::super::{holds, target};
use super::removal::Uninstall;
use crate::catalog::{Catalog, Modules};
use crate::machine::{DriverChoice, Machine, PackageChange, Request, names};
use crate::steps::{Action, Moment, Plan, Scope};
use crate::stored::journal::Journal;

/// For a driver that stays. A switch that was cut off may have left the hold on a branch that it never reached.
pub fn put_back(uninstall: Uninstall, left: &mut Journal) -> Plan {
    let mut machine = with_only_our_locks(uninstall);
    if let Some(change) = &uninstall.journal.unfinished {
        take_back(uninstall.catalog, &mut machine, change);
    }
    let request = Request::default();
    let Ok(target) = target(uninstall.catalog, &machine, &request, None) else {
        return Plan::default();
    };
    let holds = holds::for_driver(
        &target,
        DriverChoice::keeping(&machine.driver),
        Scope::Driver,
    );
    let mut plan = uninstall
        .syntax()
        .hold_driver(&target, &holds, Moment::AfterUninstall);
    plan.steps
        .retain(|step| !overwrites_the_owners_stream(uninstall, &step.action));
    for step in &plan.steps {
        if let Action::SetLines { path, add, remove } = &step.action {
            left.set_lines(step.scope, path, add, remove);
        }
    }
    plan
}

/// For a driver that goes while the wizard's source stays, which must never be without its guard.
pub fn leave_guard(uninstall: Uninstall, left: &mut Journal) -> Plan {
    let request = Request::default();
    let target = target(uninstall.catalog, uninstall.machine, &request, None).ok();
    let guard = target.and_then(|target| uninstall.syntax().guard(&target));
    let Some((path, contents)) = guard.filter(|_| uninstall.journal.has_scope(Scope::Source))
    else {
        return Plan::default();
    };
    let Some(entry) = left
        .files
        .get_mut(path)
        .filter(|entry| entry.scope == Scope::Driver)
    else {
        return Plan::default();
    };
    entry.scope = Scope::Hold;
    if uninstall.is_edited(path) {
        return Plan::default();
    }
    let reason = "The repository stays, and must not replace your distribution's packages.";
    let path = path.into();
    Plan::of_step(
        Scope::Undo,
        "Rank NVIDIA's repository below the others",
        reason,
        Action::WriteFile { path, contents },
    )
}

fn overwrites_the_owners_stream(uninstall: Uninstall, action: &Action) -> bool {
    let Action::WriteStream { path, .. } = action else {
        return false;
    };
    !uninstall.journal.files.contains_key(path) || uninstall.is_edited(path)
}

fn with_only_our_locks(uninstall: Uninstall) -> Machine {
    let mut machine = uninstall.machine.clone();
    let ours = &uninstall.journal.lines;
    let locks = &mut machine.setup.version_locks;
    locks.retain(|line| ours.iter().any(|entry| entry.line == *line));
    machine
}

/// Gives `machine` the driver that it will have once `change` is taken back.
fn take_back(catalog: &Catalog, machine: &mut Machine, change: &PackageChange) {
    let format = catalog.format_of(machine.manager(catalog));
    let earlier_version = change
        .earlier_versions()
        .find_map(|(name, version)| catalog.driver_packages.core_version(format, name, version));
    if earlier_version.is_none() {
        return;
    }
    let was_open = change
        .earlier_versions()
        .any(|(name, _)| names::is_of_open_driver(name));
    machine.driver.version = earlier_version;
    machine.driver.modules = Some(if was_open {
        Modules::Open
    } else {
        Modules::Proprietary
    });

    let packages = Arc::make_mut(&mut machine.packages);
    for name in change.added() {
        packages.remove(name);
    }
    for (name, version) in change.earlier_versions() {
        packages.insert(name.clone(), version.clone());
    }
}
