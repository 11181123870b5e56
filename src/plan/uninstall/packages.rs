//! Removing the packages that the wizard added, less those that the user has since asked for or come to need.

use std::collections::BTreeSet;

use super::Uninstall;
use crate::base::text;
use crate::packages::installed::{is_kernel, still_needed};
use crate::plan::TakeBack;
use crate::plan::unfinished::push_forced_removal;
use crate::steps::{Action, Plan, Scope, Transaction};
use crate::stored::journal::Journal;
use crate::words;

/// Whichever step installed them; no package says that it needs them.
const NEEDED_BY_DKMS: [&str; 2] = ["gcc-c++", "epel-release"];
const IMPORTED_KEY: &str = "gpg-pubkey";

impl Uninstall<'_> {
    pub(super) fn packages_of(self, going: &[Scope]) -> BTreeSet<String> {
        let goes_too = |lock: &String| {
            self.journal
                .lines
                .iter()
                .any(|entry| entry.line == *lock && going.contains(&entry.scope))
        };
        let keeps_locks = !self.machine.setup.version_locks.iter().all(goes_too);
        let stays = |name: &str| {
            // A kernel that came along with a driver may be the running one by now.
            is_kernel(name)
                || (!going.contains(&Scope::Driver) && NEEDED_BY_DKMS.contains(&name))
                || (keeps_locks && name.ends_with("versionlock"))
                || (name.starts_with(IMPORTED_KEY) && !going.contains(&Scope::Source))
        };
        let packages = self
            .journal
            .packages
            .iter()
            .filter(|(name, scope)| going.contains(scope) && !stays(name));
        packages.map(|(name, _)| name.clone()).collect()
    }

    pub(super) fn remove_packages(
        self,
        plan: &mut Plan,
        left: &mut Journal,
        candidates: BTreeSet<String>,
    ) {
        let mut going: BTreeSet<String> = candidates
            .iter()
            .filter(|name| self.present.has(name))
            .cloned()
            .collect();
        if let Some(change) = &self.journal.unfinished {
            let edited_configuration = &self.present.edited_configuration;
            let take_back = TakeBack {
                machine: self.machine,
                change,
                edited_configuration,
                index: None,
            };
            take_back.push_steps(plan, |name| !candidates.contains(name));
            going.retain(|name| change.added().all(|added| added != name));
        }
        for name in self
            .present
            .asked_for
            .iter()
            .filter(|name| going.remove(*name))
        {
            plan.notes.push(format!(
                "Kept {name}: you have since asked for it yourself."
            ));
            left.packages.remove(name);
        }
        let taken_back = self
            .journal
            .unfinished
            .iter()
            .flat_map(|change| change.added());
        let needed = still_needed(
            &self.present.packages,
            &going.iter().chain(taken_back).cloned().collect(),
        );
        for (name, by) in needed.iter().filter(|(name, _)| going.remove(*name)) {
            plan.notes.push(format!("Kept {name}: {by} needs it."));
        }
        let edited = self
            .present
            .edited_configuration
            .iter()
            .filter(|(_, package)| going.contains(*package));
        plan.notes
            .extend(edited.map(|(path, _)| format!("Kept {path}: it was edited since.")));

        let (keys, packages): (Vec<String>, Vec<String>) = going
            .into_iter()
            .partition(|name| name.starts_with(IMPORTED_KEY));
        if !packages.is_empty() && self.machine.setup.dpkg_is_interrupted {
            push_forced_removal(plan, packages, &self.present.edited_configuration);
        } else if !packages.is_empty() {
            self.push_removal(plan, packages);
        }
        if self.machine.setup.dpkg_is_interrupted && !plan.steps.is_empty() {
            let action = Action::Run {
                command: words!["dpkg", "--configure", "-a"],
                may_fail: true,
            };
            plan.push(Scope::Undo, "Finish the packages that stay", "", action);
        }
        if !keys.is_empty() {
            let action = Action::run([words!["rpm", "--erase"], keys].concat());
            plan.push(Scope::Undo, "Remove the imported signing keys", "", action);
        }
    }

    fn push_removal(self, plan: &mut Plan, remove: Vec<String>) {
        let is_held = remove
            .iter()
            .any(|name| self.machine.setup.held_packages.contains(name));
        let options = if is_held {
            words!["--allow-change-held-packages"]
        } else {
            Vec::new()
        };
        let is_edited = |name: &&String| {
            self.present
                .edited_configuration
                .values()
                .any(|package| package == *name)
        };
        let unedited: Vec<String> = remove
            .iter()
            .filter(|name| !is_edited(name))
            .cloned()
            .collect();
        let keeps_configuration = unedited.len() < remove.len();
        let title = format!("Remove {}", text::count(remove.len(), "package"));
        let transaction = Transaction {
            remove,
            options,
            keeps_configuration,
            ..Transaction::default()
        };
        plan.push(
            Scope::Undo,
            title,
            "Those that the wizard added and nothing else needs.",
            Action::Transact(transaction),
        );
        if keeps_configuration && !unedited.is_empty() {
            let action = Action::run([words!["dpkg", "--purge"], unedited].concat());
            plan.push(
                Scope::Undo,
                "Remove their configuration, where it was not edited",
                "",
                action,
            );
        }
    }
}
