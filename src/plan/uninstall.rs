//! Taking back what the journal records, and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use super::driver::rebuild_initramfs;
use super::{Action, Goal, Plan, Scope, Transaction};
use crate::base::{paths, text};
use crate::catalog::Manager;
use crate::machine::Machine;
use crate::stored::journal::Journal;
use crate::words;

/// Whichever step installed them; no package says that it needs them.
const NEEDED_BY_DKMS: [&str; 2] = ["gcc-c++", "epel-release"];

/// How the things in the journal stand today.
pub struct Present {
    /// SHA-256 by path, of the journal's files and their backups that exist.
    pub files: BTreeMap<String, String>,
    pub packages: BTreeSet<String>,
    pub folders: Vec<String>,
    /// Configuration files that differ from their package's, with that package.
    pub edited_configuration: BTreeMap<String, String>,
    /// Every entry of dnf's lock list.
    pub locks: Vec<String>,
}

pub struct Uninstall<'a> {
    pub machine: &'a Machine,
    pub manager: Manager,
    pub journal: &'a Journal,
    pub present: &'a Present,
    pub with_driver: bool,
}

impl Uninstall<'_> {
    /// The packages that would go if nothing else needed them.
    pub fn candidates(&self) -> BTreeSet<String> {
        let is_ours =
            |lock: &String| self.journal.lines.iter().any(|entry| entry.line == *lock && self.goes(entry.scope));
        let keeps_locks = !self.present.locks.iter().all(is_ours);
        let stays = |name: &str| {
            is_kernel(name)
                || (self.driver_stays() && NEEDED_BY_DKMS.contains(&name))
                || (keeps_locks && name.ends_with("versionlock"))
                || (name.starts_with("gpg-pubkey") && !self.goes(Scope::Source))
        };
        let goes = |name: &str, scope: Scope| self.goes(scope) && !stays(name);
        self.journal
            .packages
            .iter()
            .filter(|(name, scope)| goes(name, **scope) && self.present.packages.contains(*name))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// The plan, and the journal that is left after it. `needed` maps a candidate to a package that needs it.
    pub fn plan(&self, needed: &BTreeMap<String, String>) -> (Plan, Journal) {
        let mut plan = Plan { manager: self.manager, ..Plan::default() };
        let mut left = self.journal.clone();
        let (keys, packages): (Vec<String>, Vec<String>) = self
            .candidates()
            .into_iter()
            .filter(|name| !needed.contains_key(name))
            .partition(|name| name.starts_with("gpg-pubkey"));

        for (name, _) in self.journal.services.iter().filter(|(_, scope)| self.goes(**scope)) {
            plan.push(
                Scope::Undo,
                format!("Stop {name}"),
                "",
                Action::Run { command: words!["systemctl", "disable", "--now", name], may_fail: true },
            );
        }
        // Before the packages: removing dnf's plugins would take away the command, and set the list aside.
        for (id, &(_, by_subscription)) in self
            .journal
            .repositories
            .iter()
            .filter(|(id, (scope, _))| self.goes(*scope) && self.machine.setup.repositories.get(*id) == Some(&true))
        {
            plan.push(
                Scope::Undo,
                format!("Disable {id}"),
                "",
                Action::SwitchRepository { id: id.clone(), enable: false, by_subscription },
            );
        }
        let locks = self
            .journal
            .lines
            .iter()
            .filter(|entry| self.goes(entry.scope) && self.present.locks.contains(&entry.line));
        let remove: Vec<String> = locks.map(|entry| entry.line.clone()).collect();
        if !remove.is_empty() {
            plan.push(
                Scope::Undo,
                "Remove the version locks",
                "",
                Action::SetLines { path: paths::VERSION_LOCKS.into(), add: Vec::new(), remove },
            );
        }
        self.remove_packages(&mut plan, packages);
        if !keys.is_empty() {
            plan.push(
                Scope::Undo,
                "Remove the imported signing keys",
                "",
                Action::run([words!["rpm", "--erase"], keys].concat()),
            );
        }
        for folder in &self.present.folders {
            plan.push(Scope::Undo, format!("Remove {folder}"), "", Action::RemoveUnpacked { folder: folder.clone() });
        }
        self.undo_files(&mut plan);
        self.reactivate(&mut plan);

        plan.notes.extend(needed.iter().map(|(name, by)| format!("Kept {name}: {by} needs it.")));
        let displaced: Vec<&String> =
            self.journal.displaced.iter().filter(|name| !self.present.packages.contains(*name)).collect();
        if !displaced.is_empty() {
            plan.notes.push(format!(
                "These were replaced at your request, and are not put back: {}.",
                text::list(displaced, "and")
            ));
        }
        if self.journal.upgraded_driver {
            plan.notes.push("Kept the driver, with its source and pin: it was there before, on another branch.".into());
        } else if self.driver_stays() {
            plan.notes.push("Kept the driver, with its source, key, pin and headers. `cuda-wizard uninstall --driver` removes it too.".into());
        }
        if *self.journal == Journal::default() {
            plan.notes.push("cuda-wizard has added nothing here. `cuda-wizard doctor` lists other CUDA installs, and how to remove each.".into());
        }
        left.files.retain(|_, entry| !self.goes(entry.scope));
        left.lines.retain(|entry| !self.goes(entry.scope));
        let candidates = self.candidates();
        left.packages.retain(|name, _| {
            self.present.packages.contains(name) && (needed.contains_key(name) || !candidates.contains(name))
        });
        left.repositories.retain(|_, (scope, _)| !self.goes(*scope));
        left.services.retain(|_, scope| !self.goes(*scope));
        left.displaced.retain(|_| self.driver_stays());
        (plan, Journal { folders: Vec::new(), active_before: None, ..left })
    }

    fn driver_stays(&self) -> bool {
        // A run that was stopped before the driver arrived leaves only its pin and its headers.
        let is_of_driver = |name: &String| {
            name.contains("nvidia") && !name.contains("pinning") && self.present.packages.contains(name)
        };
        let has_arrived = self.machine.driver.is_installed() || self.journal.packages.keys().any(is_of_driver);
        self.journal.upgraded_driver || (self.journal.has_driver() && has_arrived && !self.with_driver)
    }

    fn goes(&self, scope: Scope) -> bool {
        let driver_stays = self.driver_stays();
        match scope {
            Scope::Repair | Scope::Prefix | Scope::Undo => false,
            Scope::Toolkit => true,
            Scope::Driver => !driver_stays,
            Scope::Source | Scope::Guard => !driver_stays && !self.source_is_in_use(),
        }
    }

    /// Someone has since edited our source, or installed the package that owns the same files.
    fn source_is_in_use(&self) -> bool {
        let ours = || self.journal.files.iter().filter(|(_, entry)| entry.scope == Scope::Source);
        let is_used_elsewhere = |path: &String| {
            self.machine
                .sources
                .iter()
                .any(|source| source.key.as_ref() == Some(path) && !self.journal.files.contains_key(&source.path))
        };
        ours().any(|(path, _)| self.is_edited(path) || self.machine.has("cuda-keyring") || is_used_elsewhere(path))
    }

    fn is_edited(&self, path: &str) -> bool {
        let (Some(entry), Some(now)) = (self.journal.files.get(path), self.present.files.get(path)) else {
            return false;
        };
        !entry.written.is_empty()
            && !entry.written.contains(now)
            && entry.backup.as_ref().and_then(|backup| self.present.files.get(backup)) != Some(now)
    }

    fn remove_packages(&self, plan: &mut Plan, remove: Vec<String>) {
        if remove.is_empty() {
            return;
        }
        if self.machine.setup.dpkg_is_interrupted {
            plan.push(
                Scope::Undo,
                "Finish the interrupted dpkg run",
                "",
                Action::Run { command: words!["dpkg", "--configure", "-a"], may_fail: true },
            );
            // dpkg will not remove a package that it was killed while unpacking.
            let action = Action::Transact(Transaction { goal: Goal::FixBroken, ..Transaction::default() });
            plan.push(Scope::Toolkit, "Complete half-installed packages", "", action);
        }
        let is_held = remove.iter().any(|name| self.machine.setup.held_packages.contains(name));
        let options = if is_held { words!["--allow-change-held-packages"] } else { Vec::new() };
        let title = format!("Remove {}", text::count(remove.len(), "package"));
        let edited: Vec<(&String, &String)> =
            self.present.edited_configuration.iter().filter(|(_, package)| remove.contains(package)).collect();
        let unedited: Vec<String> =
            remove.iter().filter(|name| edited.iter().all(|(_, package)| package != name)).cloned().collect();
        let transaction =
            Transaction { remove, options, keeps_configuration: !edited.is_empty(), ..Transaction::default() };
        plan.push(
            Scope::Undo,
            title,
            "Those that the wizard added and nothing else needs.",
            Action::Transact(transaction),
        );
        if !edited.is_empty() && !unedited.is_empty() {
            plan.push(
                Scope::Undo,
                "Remove their configuration, where it was not edited",
                "",
                Action::run([words!["dpkg", "--purge"], unedited].concat()),
            );
        }
        plan.notes.extend(edited.iter().map(|(path, _)| format!("Kept {path}: it was edited since.")));
    }

    fn undo_files(&self, plan: &mut Plan) {
        let mut files: Vec<_> =
            self.journal.files.iter().filter(|(path, _)| self.present.files.contains_key(*path)).collect();
        // A source goes before its key and its guard, so that stopping half-way leaves neither missing.
        files.sort_by_key(|(path, _)| !(path.contains("sources.list") || path.ends_with(".repo")));
        for (path, entry) in files {
            let path = path.clone();
            match entry.backup.clone() {
                _ if self.is_edited(&path) => plan.notes.push(format!("Kept {path}: it was edited since.")),
                _ if entry.scope != Scope::Driver && !self.goes(entry.scope) && self.source_is_in_use() => {
                    plan.notes.push(format!("Kept {path}: NVIDIA's repository is still in use."))
                }
                _ if !self.goes(entry.scope) => {}
                Some(backup) if self.present.files.contains_key(&backup) => {
                    plan.push(Scope::Undo, format!("Restore {path}"), "", Action::RestoreFile { path, backup })
                }
                Some(_) => plan.notes.push(format!("Kept {path}: the backup of what was there before is gone.")),
                None => {
                    let follow_up = match path.as_str() {
                        paths::BLACKLIST => Some(("Rebuild the initramfs", rebuild_initramfs(self.manager))),
                        paths::LOADER_CONFIG => Some(("Refresh the loader's cache", Action::run(words!["ldconfig"]))),
                        _ => None,
                    };
                    plan.push(Scope::Undo, format!("Remove {path}"), "", Action::RemoveFile { path });
                    follow_up.into_iter().for_each(|(title, action)| plan.push(Scope::Undo, title, "", action));
                }
            }
        }
    }

    fn reactivate(&self, plan: &mut Plan) {
        let is_displaced =
            |home: &String| self.machine.toolkits.iter().any(|toolkit| toolkit.home == *home && !toolkit.is_active);
        if let Some((home, is_registered)) = self.journal.active_before.clone().filter(|(home, _)| is_displaced(home)) {
            plan.push(
                Scope::Undo,
                format!("Make {home} the active toolkit again"),
                "",
                Action::Activate { home, is_registered },
            );
        }
    }
}

/// A kernel that came along with a driver may be the running one by now.
fn is_kernel(name: &str) -> bool {
    let is_part = ["linux-image-", "linux-modules-", "kernel"].iter().any(|prefix| name.starts_with(prefix));
    is_part && !["modules-nvidia-", "devel", "headers", "macros"].iter().any(|other| name.contains(other))
}
