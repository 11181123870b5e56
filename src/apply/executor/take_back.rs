//! Taking back a change that has failed, so that the old state works as it did.

use std::sync::atomic::Ordering;

use super::Executor;
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::paths;
use crate::detect::detect;
use crate::machine::{Index, PackageChange, Progress};
use crate::packages::TakeBack;
use crate::steps::{Action, Plan, Scope, Step};
use crate::stored::journal::{FileEntry, LineEntry};

/// What this run has changed that stands only if its packages turn out to work.
#[derive(Default)]
pub struct Provisional {
    holds: Vec<EarlierHold>,
    /// The journal's unfinished transaction was begun or taken up by this run.
    pub has_packages: bool,
    /// The options of that transaction, which may point at a bundle or a key.
    pub options: Vec<String>,
}

/// A pin, stream or lock list as it was.
struct EarlierHold {
    path: String,
    contents: Option<Vec<u8>>,
    entry: Option<FileEntry>,
    lines: Vec<LineEntry>,
}

impl Executor<'_> {
    /// Before a step that moves a hold for the sake of a transaction that is still to come.
    pub(super) fn remember_hold(&mut self, plan: &Plan, index: usize) {
        let Some((path, scope)) = moved_hold(&plan.steps[index]) else {
            return;
        };
        let is_held = |step: &Step| matches!(&step.action, Action::Transact(transaction) if transaction.is_held());
        let is_awaited = plan.steps[index..]
            .iter()
            .any(|step| step.scope == scope && is_held(step));
        let contents = self.site.session.host.bytes(path).ok();
        // A repository that this run has added is never left without its guard.
        let adds_source = plan
            .endpoint
            .as_ref()
            .is_some_and(|endpoint| !endpoint.is_configured);
        let is_first_guard = adds_source
            && scope == Scope::Driver
            && (contents.is_none() || !path.starts_with(paths::PINS));
        if is_awaited && !is_first_guard {
            let entry = self.journal.files.get(path).cloned();
            self.provisional.holds.push(EarlierHold {
                path: path.into(),
                contents,
                entry,
                lines: self.journal.lines.clone(),
            });
        }
    }

    /// After a step that has succeeded.
    pub(super) fn settle(&mut self, plan: &Plan, index: usize) -> Result<()> {
        let is_confirmation = |step: &Step| matches!(step.action, Action::ConfirmModule { .. });
        let awaits_module = plan.steps[index + 1..].iter().any(is_confirmation);
        let ends_guarded_change = match &plan.steps[index].action {
            Action::Transact(transaction) if transaction.is_held() && awaits_module => {
                return Ok(());
            }
            Action::Transact(transaction) => transaction.is_held(),
            Action::ConfirmModule { .. } if !awaits_module => true,
            _ => return Ok(()),
        };
        if ends_guarded_change {
            self.provisional.holds.clear();
        }
        if std::mem::take(&mut self.provisional.has_packages) {
            self.journal.settle();
            self.journal.save(self.site.host())?;
        }
        Ok(())
    }

    pub(super) fn recover_from(&mut self, error: Error) -> Error {
        if self.has_installed {
            release_room(self.site.host());
        }
        let provisional = std::mem::take(&mut self.provisional);
        let change = if provisional.has_packages {
            self.journal.unfinished.clone()
        } else {
            None
        };
        if change.is_none() && provisional.holds.is_empty() {
            return error;
        }
        self.site.session.cancelled.store(false, Ordering::Relaxed);
        self.site.session.status("Undoing the change that failed");
        // The holds go first, since dnf does not offer the old packages without them.
        let holds = self.restore_holds(&provisional.holds);
        let packages = change.map_or(Ok(()), |change| {
            self.restore_packages(&change, &provisional.options)
        });
        // Removing the packages may have made the room that the holds lacked.
        let holds = holds.or_else(|_| self.restore_holds(&provisional.holds));
        match packages
            .and(holds)
            .and_then(|()| self.journal.save(self.site.host()))
        {
            Ok(()) if provisional.has_packages => {
                error.with_hints(["the packages are back as they were before this step".into()])
            }
            Ok(()) => error,
            Err(second) => error.with_hints([
                format!("undoing the change failed too: {}", second.message),
                "run the same command again to finish the change, or `cuda-wizard uninstall` to undo it"
                    .into(),
            ]),
        }
    }

    fn restore_holds(&mut self, holds: &[EarlierHold]) -> Result<()> {
        let host = &self.site.session.host;
        for hold in holds.iter().rev() {
            match &hold.contents {
                Some(contents) if host.bytes(&hold.path).ok().as_ref() == Some(contents) => {}
                Some(contents) => host.write(&hold.path, contents)?,
                None if host.exists(&hold.path) => host.remove_file(&hold.path)?,
                None => {}
            }
            match hold.entry.clone() {
                Some(entry) => self.journal.files.insert(hold.path.clone(), entry),
                None => self.journal.files.remove(&hold.path),
            };
            self.journal.lines.clone_from(&hold.lines);
        }
        Ok(())
    }

    fn restore_packages(&mut self, change: &PackageChange, options: &[String]) -> Result<()> {
        let host = self.site.session.host.clone();
        let installed = self.site.manager().installed_versions(&host)?;
        if change.progress(&installed) == Progress::NotBegun {
            self.journal.abandon(&installed);
            return Ok(());
        }
        let earlier: Vec<String> = change
            .earlier_versions()
            .map(|(name, _)| name.clone())
            .collect();
        let manager = self.site.manager();
        let state = TakeBack {
            machine: &detect(&host, self.site.catalog),
            change,
            edited_configuration: &manager
                .edited_configuration(&host, &|name| change.moves.contains_key(name)),
            index: Some(&if earlier.is_empty() {
                Index::default()
            } else {
                manager.versions(&self.site, earlier)?
            }),
        };
        let plan = crate::plan::take_back(self.site.syntax(), &state, |_| true);
        for mut step in plan.steps.clone() {
            if let Action::Transact(transaction) = &mut step.action {
                transaction.options.splice(..0, options.iter().cloned());
            }
            self.step(&plan, &step)?;
        }
        self.journal
            .abandon(&self.site.manager().installed_versions(&host)?);
        Ok(())
    }
}

/// On a disk that is too full for it, the transaction may still fit.
pub fn reserve_room(host: &Host) {
    if let Ok(file) = host.create(paths::RESERVE) {
        let _ = rustix::fs::fallocate(
            file.file(),
            rustix::fs::FallocateFlags::empty(),
            0,
            32 << 20,
        );
    }
}

pub fn release_room(host: &Host) {
    let _ = host.remove_file(paths::RESERVE);
}

/// The file that the step changes, if that is a hold, and the scope of the packages that it guards.
fn moved_hold(step: &Step) -> Option<(&str, Scope)> {
    match &step.action {
        Action::WriteFile { path, .. } if path.starts_with(paths::PINS) => Some((path, step.scope)),
        Action::SetLines { path, .. } => Some((path, step.scope)),
        Action::SelectStream { .. } => Some((paths::MODULE_STREAM, step.scope)),
        Action::EditSource { path, .. } if step.scope == Scope::Hold => Some((path, Scope::Driver)),
        _ => None,
    }
}
