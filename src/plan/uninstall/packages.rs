//! Removing the packages that the wizard added, less those that the user has since asked for or come to need.

use std::collections::BTreeSet;

use super::super::unfinished::take_back;
use super::Uninstall;
use crate::machine::{is_kernel, still_needed};
use crate::packages::TakeBack;
use crate::steps::{Plan, Scope};
use crate::stored::journal::Journal;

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

    /// `locks` are the steps that remove their version locks, which have to outlast them.
    pub(super) fn remove_packages(
        self,
        left: &mut Journal,
        candidates: &BTreeSet<String>,
        locks: Plan,
    ) -> Plan {
        let syntax = self.syntax();
        let edited_configuration = &self.present.edited_configuration;
        let mut plan = Plan::default();
        if let Some(change) = &self.journal.unfinished {
            let state = TakeBack {
                machine: self.machine,
                change,
                edited_configuration,
                index: None,
            };
            plan = take_back(syntax, &state, |name| !candidates.contains(name));
        }
        let (mut going, notes) = self.less_those_that_stay(candidates);
        plan.notes.extend(notes);
        left.packages.retain(|name, _| {
            !(candidates.contains(name) && self.present.asked_for.contains(name))
        });

        let last = syntax.remove_last(&mut going);
        if !going.is_empty() || !plan.steps.is_empty() {
            plan.append(syntax.remove(self.machine, going, edited_configuration));
        }
        plan.append(locks);
        plan.append(last);
        plan
    }

    /// Those of `candidates` that are still to be removed, and a note on each thing that is kept.
    fn less_those_that_stay(self, candidates: &BTreeSet<String>) -> (Vec<String>, Vec<String>) {
        let taken_back: BTreeSet<String> = self
            .journal
            .unfinished
            .iter()
            .flat_map(|change| change.added())
            .cloned()
            .collect();
        let mut going = candidates - &taken_back;
        going.retain(|name| self.present.has(name));
        let mut notes = Vec::new();
        for name in &self.present.asked_for {
            if going.remove(name) {
                notes.push(format!(
                    "Kept {name}: you have since asked for it yourself."
                ));
            }
        }
        for (name, by) in still_needed(&self.present.packages, &(&going | &taken_back)) {
            if going.remove(&name) {
                notes.push(format!("Kept {name}: {by} needs it."));
            }
        }
        let edited = self
            .present
            .edited_configuration
            .iter()
            .filter(|(_, package)| going.contains(*package));
        notes.extend(edited.map(|(path, _)| format!("Kept {path}: it was edited since.")));
        (going.into_iter().collect(), notes)
    }
}
