//! Writing a transaction into the journal before it runs.

use super::Executor;
use super::record::is_journalled;
use crate::base::error::Result;
use crate::machine::{Move, PackageChange, Versions};
use crate::packages::{Incoming, Resolution};
use crate::steps::{Operation, Scope, Transaction};

impl Executor<'_> {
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
            let _ = self.journal.save(self.site.host());
        }
        if scope == Scope::Undo || transaction.goal == Operation::UpgradeSystem {
            return Ok(());
        }
        if transaction.goal == Operation::Packages {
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
        self.journal.save(self.site.host())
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
                || (transaction.is_held()
                    && transaction
                        .install
                        .iter()
                        .any(|named| named.name == package.name && named.version.is_some()))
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
        self.journal.save(self.site.host())
    }
}
