//! Giving back the files and links that the wizard wrote over, and removing those that it added.

use super::Uninstall;
use crate::base::paths;
use crate::machine::DaemonSettings;
use crate::machine::FollowUp;
use crate::steps::{Action, Plan, Scope};
use crate::stored::journal::Journal;
use crate::words;

impl Uninstall<'_> {
    pub(super) fn is_edited(self, path: &str) -> bool {
        self.journal
            .is_edited(path, |path| self.present.files.get(path).cloned())
    }

    pub(super) fn undo_files(
        self,
        plan: &mut Plan,
        left: &mut Journal,
        goes: impl Fn(&str, Scope) -> bool,
    ) {
        let mut files: Vec<_> = left
            .files
            .clone()
            .into_iter()
            .filter(|(path, entry)| goes(path, entry.scope))
            .collect();
        left.files.retain(|path, entry| !goes(path, entry.scope));
        files.retain(|(path, _)| self.present.files.contains_key(path));
        // A source goes before its key and its guard, so that stopping half-way leaves neither missing.
        files.sort_by_key(|(path, _)| !(path.contains("sources.list") || path.ends_with(".repo")));
        for (path, entry) in files {
            if self.is_edited(&path) {
                plan.notes
                    .push(format!("Kept {path}: it was edited since."));
                continue;
            }
            let (title, action) = match entry.backup {
                Some(backup) if !self.present.files.contains_key(&backup) => {
                    plan.notes.push(format!(
                        "Kept {path}: the backup of what was there before is gone."
                    ));
                    continue;
                }
                Some(backup) => (
                    format!("Restore {path}"),
                    Action::RestoreFile { path, backup },
                ),
                None => (format!("Remove {path}"), Action::RemoveFile { path }),
            };
            let follow_up = action.incurs();
            plan.push(Scope::Undo, title, "", action);
            if let Some(follow_up) = follow_up {
                plan.append(self.syntax().follow_up(Scope::Undo, follow_up, ""));
            }
        }
    }

    /// Before the packages that they belong to, so that Docker never names a runtime that is gone.
    pub(super) fn undo_settings(self, plan: &mut Plan, left: &mut Journal, going: &[Scope]) {
        let before = plan.steps.len();
        self.undo_files(plan, left, |path, scope| {
            path == paths::DOCKER_SETTINGS && going.contains(&scope)
        });
        if plan.steps.len() > before {
            plan.push(
                Scope::Undo,
                "Have Docker read its settings again",
                "Its containers keep running.",
                Action::try_to_run(words!["systemctl", "reload", "docker"]),
            );
        }
        self.undo_files(plan, left, |path, scope| {
            path == paths::CDI_SETTINGS && going.contains(&scope)
        });
    }

    /// With a runtime in its settings that is gone, Docker may start no container at all.
    pub(super) fn docker_needs_toolkit(self) -> bool {
        let docker = self.machine.containers.docker.as_ref();
        self.is_edited(paths::DOCKER_SETTINGS)
            && docker.is_some_and(|docker| docker.settings != DaemonSettings::WithoutRuntime)
    }

    pub(super) fn restore_links(self, plan: &mut Plan) {
        for (link, target) in &self.journal.links_before {
            if self
                .present
                .links
                .get(link)
                .is_none_or(|home| self.is_our_choice(home))
            {
                let action = Action::run(words!["ln", "-sfnT", "--", target, link]);
                plan.push(
                    Scope::Undo,
                    format!("Point {link} at {target} again"),
                    "",
                    action,
                );
                plan.append(
                    self.syntax()
                        .follow_up(Scope::Undo, FollowUp::RefreshLoaderCache, ""),
                );
            }
        }
        let Some((home, is_registered)) = self.journal.active_before.clone() else {
            return;
        };
        let active = self.machine.active_toolkit().map(|toolkit| &toolkit.home);
        let is_displaced =
            active.is_none_or(|active| *active != home && self.is_our_choice(active));
        if is_displaced
            && self.present.has_earlier_toolkit
            && !self
                .journal
                .links_before
                .contains_key(paths::ACTIVE_TOOLKIT)
        {
            let title = format!("Make {home} the active toolkit again");
            plan.push(
                Scope::Undo,
                title,
                "",
                Action::Activate {
                    home,
                    is_registered,
                },
            );
        }
    }

    /// A link that the user has since pointed at a toolkit of their own stays as it is.
    fn is_our_choice(self, home: &str) -> bool {
        let toolkit = self
            .machine
            .toolkits
            .iter()
            .find(|toolkit| toolkit.home == home);
        let is_ours =
            toolkit.is_some_and(|toolkit| !self.packages_of_toolkit(toolkit.version).is_empty());
        is_ours
            || self.present.folders.iter().any(|folder| folder == home)
            || self
                .journal
                .activated
                .as_ref()
                .is_none_or(|activated| activated == home)
    }
}
