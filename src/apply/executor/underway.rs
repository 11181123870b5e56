//! A transaction as it runs. All of it is recorded before its first part, so that it is completed or taken back as one.

use super::judge::judge;
use super::{Executor, reserve};
use crate::apply::record;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::machine::{Reason, Versions, is_signing_key};
use crate::packages::{Prepared, Resolution};
use crate::session::Event;
use crate::steps::{Operation, Scope, Step};
use crate::stored::journal::Journal;

pub struct Underway<'a> {
    pub step: &'a Step,
    pub whole: &'a Prepared,
    /// What is not installed yet.
    pub left: Resolution,
    is_recorded: bool,
}

/// What came of one run of the package manager.
pub struct Outcome {
    pub verdict: Result<()>,
    /// Whether any of its packages is now on the machine, even in part.
    pub has_left_a_trace: bool,
}

impl<'a> Underway<'a> {
    pub fn new(step: &'a Step, whole: &'a Prepared) -> Self {
        Self {
            step,
            whole,
            left: whole.resolution.clone(),
            is_recorded: false,
        }
    }

    pub fn has_installed(&self) -> bool {
        self.packages_done() > 0
    }

    /// To name a package that was there before changes its mark, which only the whole command does.
    pub fn is_complete(&self) -> bool {
        let incoming = self.whole.resolution.incoming.iter();
        let asked_for = incoming.filter(|package| package.reason == Reason::AskedFor);
        self.left.incoming.is_empty() && asked_for.count() == self.whole.transaction.install.len()
    }

    pub fn run(&mut self, executor: &mut Executor, part: &Prepared) -> Result<Outcome> {
        executor.site.session.check_cancelled()?;
        executor.site.wait_for_locks()?;
        let manager = executor.site.manager();
        let before = manager.installed_versions(executor.site.host())?;
        if !self.is_recorded {
            self.record_ahead(executor, &before)?;
        }
        let Executor { site, journal, .. } = executor;
        self.record_part(journal, site.host(), part, &before)?;
        let earlier = self.packages_done();
        let later = self.left.incoming.len() - part.resolution.incoming.len();
        let ran = manager.run(site, part, &|done, total, message| {
            site.session.emit(Event::Packages {
                done: earlier + done,
                total: earlier + total + later,
                message,
            });
        })?;

        let after = manager.installed_versions(site.host())?;
        let new_keys = after
            .keys()
            .filter(|name| is_signing_key(name) && !before.contains_key(*name));
        let keys_recorded =
            record::packages::keys(journal, site, self.step.scope, new_keys.cloned().collect());
        let verdict = judge(site, &ran, part, &after).and(keys_recorded);
        let mut names = part.resolution.incoming.iter().map(|package| &package.name);
        if verdict.is_ok() {
            self.left = self
                .left
                .without(|package| names.clone().any(|name| *name == package.name));
        }
        Ok(Outcome {
            verdict,
            has_left_a_trace: names.any(|name| after.contains_key(name)),
        })
    }

    fn packages_done(&self) -> usize {
        self.whole.resolution.incoming.len() - self.left.incoming.len()
    }

    /// So that what the owner installs before its batch is never taken for ours.
    fn record_part(
        &self,
        journal: &mut Journal,
        host: &Host,
        part: &Prepared,
        installed: &Versions,
    ) -> Result<()> {
        let recorded = journal.unfinished.clone();
        journal.leave_to_owner(installed);
        if let Some(change) = &mut journal.unfinished {
            let later = self.left.incoming.iter().filter(|package| {
                let is_in_part = part
                    .resolution
                    .incoming
                    .iter()
                    .any(|other| other.name == package.name);
                !is_in_part && !installed.contains_key(&package.name)
            });
            change.waiting = later.map(|package| package.name.clone()).collect();
        }
        if journal.unfinished == recorded || self.step.scope == Scope::Undo {
            return Ok(());
        }
        journal.save(host)
    }

    fn record_ahead(&mut self, executor: &mut Executor, installed: &Versions) -> Result<()> {
        let Self { step, whole, .. } = *self;
        let Executor {
            site,
            journal,
            provisional,
            ..
        } = executor;
        if step.scope == Scope::Undo {
            record::packages::removal(journal, site, &whole.resolution);
        } else if whole.transaction.goal != Operation::UpgradeSystem {
            record::packages::transaction(journal, site, step, whole, installed);
            provisional.has_packages = journal.unfinished.is_some();
            provisional.options.clone_from(&whole.transaction.options);
            journal.save(site.host())?;
        }
        // The key may be imported in the middle of the transaction, as a package named after it.
        let key = site
            .manager()
            .imported_key(site.host())
            .filter(|name| !installed.contains_key(name));
        record::packages::keys(journal, site, step.scope, Vec::from_iter(key))?;
        if step.scope != Scope::Undo {
            reserve::reserve_room(site.host());
        }
        (self.is_recorded, executor.has_installed) = (true, true);
        Ok(())
    }
}
