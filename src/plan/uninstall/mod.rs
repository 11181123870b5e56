//! Taking back what the journal records, and nothing else.

mod files;
mod one_toolkit;
mod packages;
mod staying;

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::{paths, text};
use crate::catalog::{Catalog, Version};
use crate::machine::{Machine, Present};
use crate::packages::PackageSyntax;
use crate::steps::{Action, Plan, Scope};
use crate::stored::journal::{Journal, LineEntry};
use crate::words;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Removal {
    Toolkit(Version),
    AllButTheDriver,
    Everything,
}

#[derive(Clone, Copy)]
pub struct Uninstall<'a> {
    pub catalog: &'a Catalog,
    pub machine: &'a Machine,
    pub journal: &'a Journal,
    pub present: &'a Present,
    pub removal: Removal,
}

impl Uninstall<'_> {
    /// The plan, and the journal that is left after it.
    pub fn plan(self) -> Result<(Plan, Journal)> {
        match self.removal {
            Removal::Toolkit(version) => self.plan_for_one_toolkit(version),
            Removal::AllButTheDriver | Removal::Everything => {
                Ok(self.plan_for(&self.scopes_that_go()))
            }
        }
    }

    fn syntax(self) -> &'static dyn PackageSyntax {
        crate::packages::syntax(self.machine.manager(self.catalog))
    }

    fn empty_plan(self) -> Plan {
        Plan {
            manager: self.machine.manager(self.catalog),
            ..Plan::default()
        }
    }

    fn plan_for(self, going: &[Scope]) -> (Plan, Journal) {
        let mut plan = self.empty_plan();
        let mut left = self.journal.clone();
        self.stop_services(&mut plan, going);
        // Before the packages: removing dnf's plugins would take away the command.
        self.disable_repositories(&mut plan, going);
        self.undo_settings(&mut plan, &mut left, going);
        let locks = self.remove_locks(&mut left, |entry| going.contains(&entry.scope));
        plan.append(self.remove_packages(&mut left, &self.packages_of(going), locks));
        self.remove_folders(&mut plan, &mut left, |_| true);
        self.undo_files(&mut plan, &mut left, |_, scope| going.contains(&scope));
        self.restore_links(&mut plan);
        plan.append(
            self.syntax()
                .owed_follow_ups(Scope::Undo, &plan, &self.machine.setup.owed),
        );
        plan.notes.extend(self.notes_on_what_stays());

        left.repositories
            .retain(|_, (scope, _)| !going.contains(scope));
        left.services.retain(|_, scope| !going.contains(scope));
        left.displaced.retain(|_| !going.contains(&Scope::Driver));
        left.nvidias_before
            .retain(|_| !going.contains(&Scope::Source));
        left.links_before.clear();
        (
            plan,
            Journal {
                active_before: None,
                asked_reboot_in: None,
                activated: None,
                ..left
            },
        )
    }

    fn stop_services(self, plan: &mut Plan, going: &[Scope]) {
        for (name, _) in self
            .journal
            .services
            .iter()
            .filter(|(_, scope)| going.contains(scope))
        {
            let action = Action::Run {
                command: words!["systemctl", "disable", "--now", name],
                may_fail: true,
            };
            plan.push(Scope::Undo, format!("Stop {name}"), "", action);
        }
    }

    fn disable_repositories(self, plan: &mut Plan, going: &[Scope]) {
        for (id, &(scope, by_subscription)) in &self.journal.repositories {
            if going.contains(&scope) && self.machine.setup.repositories.get(id) == Some(&true) {
                let action = Action::SwitchRepository {
                    id: id.clone(),
                    enable: false,
                    by_subscription,
                };
                plan.push(Scope::Undo, format!("Disable {id}"), "", action);
            }
        }
    }

    fn remove_locks(self, left: &mut Journal, goes: impl Fn(&LineEntry) -> bool) -> Plan {
        let going = left
            .lines
            .extract_if(.., |entry| goes(entry))
            .map(|entry| entry.line);
        let remove: Vec<String> = going
            .filter(|line| self.machine.setup.version_locks.contains(line))
            .collect();
        if remove.is_empty() {
            return Plan::default();
        }
        let action = Action::SetLines {
            path: paths::VERSION_LOCKS.into(),
            add: Vec::new(),
            remove,
        };
        Plan::of_step(Scope::Undo, "Remove the version locks", "", action)
    }

    fn remove_folders(self, plan: &mut Plan, left: &mut Journal, goes: impl Fn(&str) -> bool) {
        left.folders.retain(|folder| !goes(folder));
        for folder in self.present.folders.iter().filter(|folder| goes(folder)) {
            let is_active = self
                .machine
                .active_toolkit()
                .is_some_and(|active| active.home == *folder);
            if is_active
                && !plan
                    .steps
                    .iter()
                    .any(|step| matches!(step.action, Action::Activate { .. }))
            {
                let link = paths::ACTIVE_TOOLKIT;
                plan.push(
                    Scope::Undo,
                    format!("Remove the link {link}"),
                    "",
                    Action::run(words!["rm", "-f", link]),
                );
            }
            plan.push(
                Scope::Undo,
                format!("Remove {folder}"),
                "",
                Action::RemoveUnpacked {
                    folder: folder.clone(),
                },
            );
        }
    }

    fn notes_on_what_stays(self) -> Vec<String> {
        let mut notes = Vec::new();
        let displaced: Vec<&String> = self
            .journal
            .displaced
            .iter()
            .filter(|name| !self.present.has(name))
            .collect();
        if !displaced.is_empty() {
            let names = text::list(displaced, "and");
            notes.push(format!(
                "These were replaced at your request, and are not put back: {names}."
            ));
        }
        if self.journal.upgraded_driver {
            notes.push(
                "Kept the driver, with its source and pin: it was there before, at another version."
                    .into(),
            );
        } else if self.driver_stays() {
            notes.push("Kept the driver, with its source, key, pin and headers. `cuda-wizard uninstall --driver` removes it too.".into());
        } else if let Some(reason) = self.use_of_source() {
            notes.push(format!(
                "Kept NVIDIA's repository with its key and pin, since it is still in use: {reason}."
            ));
        }
        if self.docker_needs_toolkit() {
            notes.push(format!(
                "Kept the Container Toolkit: {} still names its runtime.",
                paths::DOCKER_SETTINGS
            ));
        }
        if *self.journal == Journal::default() {
            notes.push("cuda-wizard has added nothing here. `cuda-wizard doctor` lists other CUDA installs, and how to remove each.".into());
        }
        notes
    }
}
