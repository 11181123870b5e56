//! Giving back the files that the wizard wrote over, and removing the files and folders that it added.

use super::container_toolkit;
use super::going::Going;
use super::removal::Uninstall;
use crate::base::paths;
use crate::steps::{Action, Plan, Scope};
use crate::stored::journal::Journal;
use crate::words;

/// Before the packages that they belong to, so that Docker never names a runtime that is gone.
pub fn undo_settings(uninstall: Uninstall, left: &mut Journal, going: &Going) -> Plan {
    let mut undo_only = |settings: &str| {
        undo(uninstall, left, |path, scope| {
            path == settings && going.has_path(path, scope)
        })
    };
    let mut plan = undo_only(paths::DOCKER_SETTINGS);
    if !plan.steps.is_empty() {
        plan.push(
            Scope::Undo,
            "Have Docker read its settings again",
            "Docker's containers keep running.",
            Action::try_to_run(words!["systemctl", "reload", "docker"]),
        );
    }
    plan.append(undo_only(paths::CDI_SETTINGS));
    plan
}

pub fn undo(uninstall: Uninstall, left: &mut Journal, goes: impl Fn(&str, Scope) -> bool) -> Plan {
    let goes = |path: &str, scope: Scope| {
        goes(path, scope) && !container_toolkit::keeps_file(uninstall, path)
    };
    let mut files = Vec::from_iter(left.files.clone());
    files.retain(|(path, entry)| {
        goes(path, entry.scope) && uninstall.present.files.contains_key(path)
    });
    left.files.retain(|path, entry| !goes(path, entry.scope));

    let mut plan = Plan::default();
    for (path, entry) in files {
        plan.append(undo_file(uninstall, path, entry.backup));
    }
    plan
}

fn undo_file(uninstall: Uninstall, path: String, backup: Option<String>) -> Plan {
    if uninstall.is_edited(&path) {
        return Plan::of_note(format!("Kept {path}: it was edited since."));
    }
    let (title, action) = match backup {
        Some(backup) if !uninstall.present.files.contains_key(&backup) => {
            return Plan::of_note(format!(
                "Kept {path}: the backup of what was there before is gone."
            ));
        }
        Some(backup) => (
            format!("Restore {path}"),
            Action::RestoreFile { path, backup },
        ),
        None => (format!("Remove {path}"), Action::RemoveFile { path }),
    };
    let follow_up = action.incurs();
    let mut plan = Plan::of_step(Scope::Undo, title, "", action);
    if let Some(follow_up) = follow_up {
        plan.append(uninstall.syntax().follow_up(Scope::Undo, follow_up, ""));
    }
    plan
}

/// `earlier` is the plan so far.
pub fn remove_folders(
    uninstall: Uninstall,
    left: &mut Journal,
    earlier: &Plan,
    goes: impl Fn(&str) -> bool,
) -> Plan {
    left.folders.retain(|folder| !goes(folder));
    let active = uninstall
        .machine
        .active_toolkit()
        .map(|toolkit| &toolkit.home);
    let has_successor = earlier
        .steps
        .iter()
        .any(|step| matches!(step.action, Action::Activate { .. }));
    let mut plan = Plan::default();
    for folder in uninstall
        .present
        .folders
        .iter()
        .filter(|folder| goes(folder))
    {
        if active == Some(folder) && !has_successor {
            let link = paths::ACTIVE_TOOLKIT;
            let action = Action::run(words!["rm", "-f", link]);
            plan.push(Scope::Undo, format!("Remove the link {link}"), "", action);
        }
        let action = Action::RemoveUnpacked {
            folder: folder.clone(),
        };
        plan.push(Scope::Undo, format!("Remove {folder}"), "", action);
    }
    plan
}
