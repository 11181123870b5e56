//! Writing a step into the journal before it changes anything.

use super::Executor;
use crate::base::error::Result;
use crate::base::host::sha256;
use crate::base::paths;
use crate::detect::{boot_id, detect};
use crate::packages::Relations;
use crate::steps::Plan;
use crate::steps::{Action, Scope, Step};
use crate::stored::journal::{FileEntry, Journal, LineEntry};

impl Executor<'_> {
    /// Everything but files and packages, which are recorded once their content is known.
    pub(super) fn record_step(&mut self, Step { scope, action, .. }: &Step) -> Result<()> {
        if *scope == Scope::Prefix {
            return Ok(());
        }
        let before = self.journal.clone();
        self.journal.owed.extend(action.incurs());
        if *scope == Scope::Toolkit && !self.journal.has_scope(Scope::Toolkit) {
            self.record_active_toolkit();
        }
        if *scope == Scope::Source && !self.journal.has_scope(Scope::Source) {
            let manager = self.site.manager();
            let packages = manager.installed(self.site.host(), Relations::Skip)?;
            self.journal.nvidias_before = manager.nvidias_packages(self.site.host(), &packages);
        }
        if is_journalled(*scope) {
            self.record_action(*scope, action)?;
        }
        if self.journal == before {
            return Ok(());
        }
        self.journal.save(self.site.host())
    }

    fn record_action(&mut self, scope: Scope, action: &Action) -> Result<()> {
        match action {
            Action::Activate { home, .. } => self.journal.activated = Some(home.clone()),
            Action::SetLines { path, add, remove } => {
                self.journal
                    .lines
                    .retain(|entry| !remove.contains(&entry.line) && !add.contains(&entry.line));
                self.journal.lines.extend(add.iter().map(|line| LineEntry {
                    scope,
                    path: path.clone(),
                    line: line.clone(),
                }));
            }
            Action::SelectStream { .. } => self.record_file(scope, paths::MODULE_STREAM, None)?,
            Action::SwitchRepository {
                id,
                by_subscription,
                ..
            } => {
                self.journal
                    .repositories
                    .insert(id.clone(), (scope, *by_subscription));
            }
            Action::StartService { name } => {
                self.journal.services.insert(name.clone(), scope);
            }
            Action::Unpack(archives) if !self.journal.folders.contains(&archives.folder) => {
                self.journal.folders.push(archives.folder.clone())
            }
            _ => {}
        }
        Ok(())
    }

    /// NVIDIA's packages take over /usr/local/cuda and the like, and remove those links when they go.
    fn record_active_toolkit(&mut self) {
        if self.journal.active_before.is_some() || self.journal.activated.is_some() {
            return;
        }
        let host = &self.site.session.host;
        self.journal.active_before = self
            .site
            .machine
            .active_toolkit()
            .map(|toolkit| (toolkit.home.clone(), toolkit.is_registered));
        let major_links = self
            .site
            .catalog
            .toolkits
            .iter()
            .map(|toolkit| format!("{}-{}", paths::ACTIVE_TOOLKIT, toolkit.version.major));
        for link in major_links.chain([paths::ACTIVE_TOOLKIT.into()]) {
            if let Some(target) = host
                .link(&link)
                .filter(|target| !target.starts_with("/etc/alternatives/"))
            {
                self.journal.links_before.entry(link).or_insert(target);
            }
        }
    }

    pub(super) fn record_follow_ups_paid(&mut self, action: &Action) -> Result<()> {
        let owed = self.journal.owed.len();
        self.journal
            .owed
            .retain(|follow_up| !self.site.syntax().performs(action, *follow_up));
        if self.journal.owed.len() == owed {
            Ok(())
        } else {
            self.journal.save(self.site.host())
        }
    }

    /// So that the next run, or `status`, can say whether the driver came up.
    pub fn record_reboot(&mut self, plan: &Plan) -> Result<()> {
        let host = self.site.host();
        let touches_driver = |step: &Step| {
            step.scope == Scope::Driver || matches!(step.action, Action::ConfirmModule { .. })
        };
        let asked_in = if plan.steps.iter().any(touches_driver) {
            detect(host, self.site.catalog)
                .is_driver_down()
                .then(|| boot_id(host))
        } else {
            self.journal
                .asked_reboot_in
                .clone()
                .filter(|_| self.site.machine.is_driver_down())
        };
        if asked_in == self.journal.asked_reboot_in {
            return Ok(());
        }
        self.journal.asked_reboot_in = asked_in;
        self.journal.save(host)
    }

    pub fn reduce_journal_to(&mut self, left: &Journal) -> Result<()> {
        self.journal
            .reduce_to(left, &self.site.installed_versions()?);
        self.journal.save(self.site.host())
    }

    /// Keeps a backup of what is there, and notes what is about to be. `contents` is `None` while dnf has yet to write it.
    pub(super) fn record_file(
        &mut self,
        scope: Scope,
        path: &str,
        contents: Option<&[u8]>,
    ) -> Result<()> {
        let backup = if scope == Scope::Undo {
            None
        } else {
            self.back_up(path)?
        };
        match self.journal.files.get_mut(path) {
            // What a repair leaves is what `uninstall` should go back to.
            Some(entry) if scope == Scope::Repair && entry.backup.is_some() => {
                self.journal.files.remove(path);
            }
            Some(entry) => {
                entry.scope = if scope == Scope::Driver {
                    scope
                } else {
                    entry.scope
                };
                entry.backup = backup.or(entry.backup.take());
                match contents {
                    Some(contents) => entry.written.push(sha256(contents)),
                    None => entry.written.clear(),
                }
            }
            None if is_journalled(scope) => {
                let written = contents.map(sha256).into_iter().collect();
                self.journal.files.insert(
                    path.into(),
                    FileEntry {
                        scope,
                        backup,
                        written,
                    },
                );
            }
            None => return Ok(()),
        }
        self.journal.save(self.site.host())
    }

    /// `None` if there is no such file, or it is as the wizard wrote it.
    fn back_up(&self, path: &str) -> Result<Option<String>> {
        let Ok(bytes) = self.site.host().bytes(path) else {
            return Ok(None);
        };
        let hash = sha256(&bytes);
        let entry = self.journal.files.get(path);
        if entry.is_some_and(|entry| entry.written.is_empty() || entry.written.contains(&hash)) {
            return Ok(None);
        }
        let name = path.trim_start_matches('/').replace('/', "_");
        let backup = format!("{}/{name}.{}", paths::BACKUPS, &hash[..8]);
        self.site
            .session
            .output(&format!("A backup of {path} is at {backup}"));
        self.site.host().write_like(&backup, &bytes, path)?;
        Ok(Some(backup))
    }
}

pub fn is_journalled(scope: Scope) -> bool {
    !matches!(scope, Scope::Repair | Scope::Prefix | Scope::Undo)
}
