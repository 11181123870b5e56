//! Removing the packages that the wizard added, less those that the user has since asked for or come to need.

use std::collections::BTreeSet;

use super::super::unfinished::{note_on_needed, take_back};
use super::container_toolkit;
use super::going::Going;
use super::removal::Uninstall;
use crate::machine::{is_kernel, is_signing_key, names, still_needed};
use crate::packages::TakeBack;
use crate::steps::{Action, Plan, Scope};
use crate::stored::journal::{Journal, LineEntry};

pub fn that_go(uninstall: Uninstall, going: &Going) -> BTreeSet<String> {
    let journal = uninstall.journal;
    let conventions = uninstall.syntax().conventions();
    let goes_too = |lock: &String| {
        journal
            .lines
            .iter()
            .any(|entry| entry.line == *lock && going.has_lock(entry))
    };
    let keeps_locks = !uninstall.machine.setup.version_locks.iter().all(goes_too);
    let keeps_dkms = !going.has(Scope::Driver) && uninstall.present.has(names::DKMS);
    let keeps_nvcc = !going.has(Scope::Toolkit)
        && uninstall
            .machine
            .toolkits
            .iter()
            .any(|toolkit| toolkit.has_nvcc);
    let stays = |name: &str| {
        // A kernel that came along with a driver may be the running one by now.
        is_kernel(name)
            || ((keeps_dkms || keeps_nvcc) && conventions.needed_by_dkms.contains(&name))
            || (keeps_locks && conventions.lock_plugin == Some(name))
            || container_toolkit::keeps_package(uninstall, name)
            || (is_signing_key(name) && !going.has(Scope::Source))
    };
    let packages = journal
        .packages
        .iter()
        .filter(|(name, scope)| going.has_package(name, **scope) && !stays(name));
    packages.map(|(name, _)| name.clone()).collect()
}

/// Whether the active toolkit still works afterwards, because the owner has come to need its nvcc.
pub fn keeps_active_compiler(uninstall: Uninstall, going: &Going) -> bool {
    let Some(active) = uninstall.machine.active_toolkit() else {
        return false;
    };
    let (compiler, candidates) = (names::compiler(active.version), that_go(uninstall, going));
    let is_cut_off = uninstall.journal.unfinished.is_some();
    uninstall.machine.has(&compiler)
        && !is_cut_off
        && !less_those_that_stay(uninstall, &candidates)
            .0
            .contains(&compiler)
}

pub fn remove_locks(
    uninstall: Uninstall,
    left: &mut Journal,
    goes: impl Fn(&LineEntry) -> bool,
) -> Plan {
    let mut going: Vec<LineEntry> = left.lines.extract_if(.., |entry| goes(entry)).collect();
    going.retain(|entry| uninstall.machine.setup.version_locks.contains(&entry.line));
    let Some(path) = going.first().map(|entry| entry.path.clone()) else {
        return Plan::default();
    };
    let action = Action::SetLines {
        path,
        add: Vec::new(),
        remove: going.into_iter().map(|entry| entry.line).collect(),
    };
    Plan::of_step(Scope::Undo, "Remove the version locks", "", action)
}

/// `locks` end with the removal of their version locks, which have to outlast them.
pub fn remove(
    uninstall: Uninstall,
    left: &mut Journal,
    candidates: &BTreeSet<String>,
    locks: Plan,
) -> Plan {
    let syntax = uninstall.syntax();
    let edited_configuration = &uninstall.present.edited_configuration;
    let mut plan = Plan::default();
    if let Some(change) = &uninstall.journal.unfinished {
        let state = TakeBack {
            machine: uninstall.machine,
            change,
            packages: &uninstall.present.packages,
            edited_configuration,
            index: None,
        };
        plan = take_back(syntax, &state, |name| !candidates.contains(name));
    }
    let (mut going, notes) = less_those_that_stay(uninstall, candidates);
    plan.notes.extend(notes);
    left.packages.retain(|name, _| {
        !(candidates.contains(name) && uninstall.present.asked_for.contains(name))
    });

    let last = syntax.remove_last(&mut going);
    if !going.is_empty() || !plan.steps.is_empty() {
        plan.append(syntax.remove(uninstall.machine, going, edited_configuration));
    }
    plan.append(locks);
    plan.append(last);
    plan
}

/// The candidates that are still to be removed, and a note on each thing that is kept.
fn less_those_that_stay(
    uninstall: Uninstall,
    candidates: &BTreeSet<String>,
) -> (Vec<String>, Vec<String>) {
    let taken_back: BTreeSet<String> = uninstall
        .journal
        .unfinished
        .iter()
        .flat_map(|change| change.added())
        .cloned()
        .collect();
    let mut going = candidates - &taken_back;
    going.retain(|name| uninstall.present.has(name));
    let mut notes = Vec::new();
    for name in &uninstall.present.asked_for {
        if going.remove(name) {
            notes.push(format!(
                "Kept {name}: you have since asked for it yourself."
            ));
        }
    }
    for (name, by) in still_needed(&uninstall.present.packages, &(&going | &taken_back)) {
        if going.remove(&name) {
            notes.push(note_on_needed(&name, &by));
        }
    }
    let edited = uninstall
        .present
        .edited_configuration
        .iter()
        .filter(|(_, package)| going.contains(*package));
    notes.extend(edited.map(|(path, _)| format!("Kept {path}: it was edited since.")));
    (going.into_iter().collect(), notes)
}
