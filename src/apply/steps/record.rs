//! Writing a step into the journal before it changes anything.

use super::Executor;
use crate::apply::manager::{Incoming, Resolution};
use crate::base::error::Result;
use crate::base::host::sha256;
use crate::base::paths;
use crate::plan::{Action, Scope, Step};
use crate::stored::journal::{FileEntry, LineEntry};

impl Executor<'_> {
    /// Everything but files and packages, which are recorded once their content is known.
    pub(super) fn record_step(&mut self, Step { scope, action, .. }: &Step) -> Result<()> {
        let before = self.journal.clone();
        let is_first = !self
            .journal
            .packages
            .values()
            .chain(self.journal.files.values().map(|file| &file.scope))
            .any(|scope| *scope == Scope::Toolkit);
        if *scope == Scope::Toolkit && is_first && self.journal.active_before.is_none() {
            self.journal.active_before =
                self.machine.active_toolkit().map(|toolkit| (toolkit.home.clone(), toolkit.is_registered));
        }
        match action {
            _ if !is_journalled(*scope) => return Ok(()),
            Action::SetLines { path, add, remove } => {
                self.journal.lines.retain(|entry| !remove.contains(&entry.line) && !add.contains(&entry.line));
                self.journal.lines.extend(add.iter().map(|line| LineEntry {
                    scope: *scope,
                    path: path.clone(),
                    line: line.clone(),
                }));
            }
            Action::SelectStream { .. } => self.record_file(*scope, paths::MODULE_STREAM, None)?,
            Action::SwitchRepository { id, by_subscription, .. } => {
                self.journal.repositories.insert(id.clone(), (*scope, *by_subscription));
            }
            Action::StartService { name } => {
                self.journal.services.insert(name.clone(), *scope);
            }
            Action::Unpack(archives) if !self.journal.folders.contains(&archives.folder) => {
                self.journal.folders.push(archives.folder.clone())
            }
            _ => {}
        }
        if self.journal == before { Ok(()) } else { self.journal.save(&self.session.host) }
    }

    /// Keeps a backup of what is there, and notes what is about to be. `contents` is `None` while dnf has yet to write it.
    pub(super) fn record_file(&mut self, scope: Scope, path: &str, contents: Option<&[u8]>) -> Result<()> {
        let host = &self.session.host;
        let present = host.bytes(path).ok().filter(|_| !matches!(scope, Scope::Undo | Scope::Prefix));
        let is_ours = |bytes: &Vec<u8>| {
            self.journal
                .files
                .get(path)
                .is_some_and(|entry| entry.written.is_empty() || entry.written.contains(&sha256(bytes)))
        };
        let backup = present.filter(|bytes| !is_ours(bytes)).map(|bytes| {
            let backup = format!(
                "{}/{}.{}",
                paths::BACKUPS,
                path.trim_start_matches('/').replace('/', "_"),
                &sha256(&bytes)[..8]
            );
            self.session.output(&format!("A backup of {path} is at {backup}"));
            host.write_like(&backup, &bytes, path).map(|()| backup)
        });
        let backup = backup.transpose()?;
        match self.journal.files.get_mut(path) {
            // What a repair leaves is what `uninstall` should go back to.
            Some(entry) if scope == Scope::Repair && entry.backup.is_some() => {
                self.journal.files.remove(path);
            }
            Some(entry) => {
                entry.scope = if scope == Scope::Driver { scope } else { entry.scope };
                entry.backup = backup.or(entry.backup.take());
                match contents {
                    Some(contents) => entry.written.push(sha256(contents)),
                    None => entry.written.clear(),
                }
            }
            None if is_journalled(scope) => {
                let written = contents.map(sha256).into_iter().collect();
                self.journal.files.insert(path.into(), FileEntry { scope, backup, written });
            }
            None => return Ok(()),
        }
        self.journal.save(host)
    }

    pub(super) fn record_transaction(&mut self, scope: Scope, resolution: &Resolution) -> Result<()> {
        if !is_journalled(scope) {
            return Ok(());
        }
        let (journal, drivers) = (&mut self.journal, &self.catalog.driver_packages);
        journal
            .displaced
            .extend(resolution.removals.iter().filter(|name| !journal.packages.contains_key(*name)).cloned());
        let was_there = |package: &&Incoming| !package.is_new && !journal.packages.contains_key(&package.name);
        let upgrades_driver = resolution
            .incoming
            .iter()
            .filter(was_there)
            .any(|package| drivers.core_version(self.manager, &package.name, &package.version).is_some());
        journal.upgraded_driver |= upgrades_driver && self.machine.driver.is_installed();
        for package in
            resolution.incoming.iter().filter(|package| package.is_new && !journal.displaced.contains(&package.name))
        {
            journal.packages.entry(package.name.clone()).or_insert(scope);
        }
        journal.save(&self.session.host)
    }

    pub(super) fn record_packages(&mut self, scope: Scope, names: Vec<String>) -> Result<()> {
        if names.is_empty() || !is_journalled(scope) {
            return Ok(());
        }
        for name in names {
            self.journal.packages.entry(name).or_insert(scope);
        }
        self.journal.save(&self.session.host)
    }
}

fn is_journalled(scope: Scope) -> bool {
    !matches!(scope, Scope::Repair | Scope::Prefix | Scope::Undo)
}
