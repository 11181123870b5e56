//! Writing a step into the journal before it changes anything.

use super::Executor;
use crate::base::error::Result;
use crate::base::host::sha256;
use crate::base::paths;
use crate::machine::{Move, PackageChange, Versions};
use crate::packages::{Incoming, Relations, Resolution};
use crate::steps::{Action, Goal, Scope, Step, Transaction};
use crate::stored::journal::{FileEntry, Journal, LineEntry};

impl Executor<'_> {
    /// Everything but files and packages, which are recorded once their content is known.
    pub(super) fn record_step(&mut self, Step { scope, action, .. }: &Step) -> Result<()> {
        let before = self.journal.clone();
        self.journal
            .owed
            .extend(action.incurs().filter(|_| *scope != Scope::Prefix));
        if *scope == Scope::Toolkit && !self.journal.has_scope(Scope::Toolkit) {
            self.record_active_toolkit();
        }
        if *scope == Scope::Source && !self.journal.has_scope(Scope::Source) {
            let packages = self
                .site
                .manager()
                .installed(&self.site.session.host, Relations::Skip)?;
            self.journal.nvidias_before = self
                .site
                .manager()
                .nvidias_packages(&self.site.session.host, &packages);
        }
        match action {
            _ if !is_journalled(*scope) => {}
            Action::Activate { home, .. } => self.journal.activated = Some(home.clone()),
            Action::SetLines { path, add, remove } => {
                self.journal
                    .lines
                    .retain(|entry| !remove.contains(&entry.line) && !add.contains(&entry.line));
                self.journal.lines.extend(add.iter().map(|line| LineEntry {
                    scope: *scope,
                    path: path.clone(),
                    line: line.clone(),
                }));
            }
            Action::SelectStream { .. } => self.record_file(*scope, paths::MODULE_STREAM, None)?,
            Action::SwitchRepository {
                id,
                by_subscription,
                ..
            } => {
                self.journal
                    .repositories
                    .insert(id.clone(), (*scope, *by_subscription));
            }
            Action::StartService { name } => {
                self.journal.services.insert(name.clone(), *scope);
            }
            Action::Unpack(archives) if !self.journal.folders.contains(&archives.folder) => {
                self.journal.folders.push(archives.folder.clone())
            }
            _ => {}
        }
        if self.journal == before {
            Ok(())
        } else {
            self.journal.save(&self.site.session.host)
        }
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
            self.journal.save(&self.site.session.host)
        }
    }

    pub fn reduce_journal_to(&mut self, left: &Journal) -> Result<()> {
        self.journal.reduce_to(
            left,
            &self
                .site
                .manager()
                .installed_versions(&self.site.session.host)?,
        );
        self.journal.save(&self.site.session.host)
    }

    /// Keeps a backup of what is there, and notes what is about to be. `contents` is `None` while dnf has yet to write it.
    pub(super) fn record_file(
        &mut self,
        scope: Scope,
        path: &str,
        contents: Option<&[u8]>,
    ) -> Result<()> {
        let host = &self.site.session.host;
        let present = host
            .bytes(path)
            .ok()
            .filter(|_| !matches!(scope, Scope::Undo | Scope::Prefix));
        let is_ours = |bytes: &Vec<u8>| {
            self.journal.files.get(path).is_some_and(|entry| {
                entry.written.is_empty() || entry.written.contains(&sha256(bytes))
            })
        };
        let backup = present.filter(|bytes| !is_ours(bytes)).map(|bytes| {
            let backup = format!(
                "{}/{}.{}",
                paths::BACKUPS,
                path.trim_start_matches('/').replace('/', "_"),
                &sha256(&bytes)[..8]
            );
            self.site
                .session
                .output(&format!("A backup of {path} is at {backup}"));
            host.write_like(&backup, &bytes, path).map(|()| backup)
        });
        let backup = backup.transpose()?;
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
        self.journal.save(host)
    }

    /// `installed` is what the machine has before it.
    pub(super) fn record_transaction(
        &mut self,
        scope: Scope,
        transaction: &Transaction,
        resolution: &Resolution,
        installed: &Versions,
    ) -> Result<()> {
        if scope == Scope::Undo {
            // After a failed removal apt has lost its marks, and these would look as if the user had asked for them.
            self.journal
                .dependencies
                .retain(|name| !resolution.removals.contains(name));
            // The removal may be what makes room for the journal.
            let _ = self.journal.save(&self.site.session.host);
        }
        if scope == Scope::Undo || transaction.goal == Goal::UpgradeSystem {
            return Ok(());
        }
        if transaction.goal == Goal::Packages {
            let mut change = self.change_of(transaction, resolution, installed);
            // What an earlier run left half-way is still to be undone as far as where that began.
            for (name, earlier) in self
                .journal
                .unfinished
                .iter()
                .flat_map(|earlier| &earlier.moves)
            {
                change
                    .moves
                    .entry(name.clone())
                    .and_modify(|versions| versions.before.clone_from(&earlier.before));
            }
            self.journal.unfinished = Some(change);
        }
        self.provisional.has_packages = self.journal.unfinished.is_some();
        self.provisional.options.clone_from(&transaction.options);
        let is_ours = |package: &&Incoming| {
            is_journalled(scope)
                && package.is_new
                && !self.journal.displaced.contains(&package.name)
        };
        for package in resolution.incoming.iter().filter(is_ours) {
            self.journal
                .packages
                .entry(package.name.clone())
                .or_insert(scope);
        }
        self.journal.save(&self.site.session.host)
    }

    fn change_of(
        &self,
        transaction: &Transaction,
        resolution: &Resolution,
        installed: &Versions,
    ) -> PackageChange {
        let drivers = &self.site.catalog.driver_packages;
        let format = self
            .site
            .catalog
            .format_of(self.site.machine.manager(self.site.catalog));
        let is_of_driver = drivers.matcher(format);
        // An update of something else, such as the C library, is never taken back.
        let belongs = |package: &&Incoming| {
            package.is_new
                || is_of_driver(&package.name)
                || package.name.contains("cudnn")
                || package.name.starts_with("cuda-")
        };
        let incoming = resolution
            .incoming
            .iter()
            .filter(belongs)
            .map(|package| (&package.name, Some(package.version.clone())));
        let leaving = resolution.removals.iter().map(|name| (name, None));
        let moves = leaving.chain(incoming).map(|(name, after)| {
            (
                name.clone(),
                Move {
                    before: installed.get(name).cloned().flatten(),
                    after,
                },
            )
        });
        let was_the_users = |package: &&Incoming| {
            !package.is_new && !self.journal.packages.contains_key(&package.name)
        };
        let mut upgraded = resolution.incoming.iter().filter(was_the_users);
        PackageChange {
            moves: moves.collect(),
            driver_branch: transaction.driver_branch,
            upgrades_driver: self.site.machine.driver.is_installed()
                && upgraded.any(|package| {
                    drivers
                        .core_version(format, &package.name, &package.version)
                        .is_some()
                }),
        }
    }

    /// So that `uninstall` can tell if the user later asks for one of them by name.
    pub(super) fn record_dependencies(
        &mut self,
        transaction: &Transaction,
        resolution: &Resolution,
    ) {
        let asked_for =
            self.site
                .manager()
                .marked_as_asked_for(self.site.host(), transaction, resolution);
        let new = resolution
            .incoming
            .iter()
            .filter(|package| package.is_new)
            .map(|package| &package.name);
        let dependencies = &mut self.journal.dependencies;
        dependencies.extend(
            new.filter(|name| self.journal.packages.contains_key(*name))
                .cloned(),
        );
        dependencies.retain(|name| !asked_for.contains(name));
    }

    pub(super) fn record_packages(&mut self, scope: Scope, names: Vec<String>) -> Result<()> {
        if names.is_empty() || !is_journalled(scope) {
            return Ok(());
        }
        for name in names {
            self.journal.packages.entry(name).or_insert(scope);
        }
        self.journal.save(&self.site.session.host)
    }
}

fn is_journalled(scope: Scope) -> bool {
    !matches!(scope, Scope::Repair | Scope::Prefix | Scope::Undo)
}
