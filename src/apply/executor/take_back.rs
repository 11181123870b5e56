//! Taking back a change that has failed, so that the old state works as it did.

use std::sync::atomic::Ordering;

use super::Executor;
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::paths;
use crate::detect::detect;
use crate::detect::installs::toolkit_version;
use crate::machine::{Index, PackageChange, Progress};
use crate::packages::{Site, TakeBack};
use crate::steps::{Action, Plan, Scope, Step};
use crate::stored::journal::{FileEntry, Journal, LineEntry};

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

impl Provisional {
    /// Before a step that moves a hold for the sake of a transaction that is still to come.
    pub fn remember_hold(&mut self, journal: &Journal, site: &Site, plan: &Plan, index: usize) {
        let step = &plan.steps[index];
        let Some((path, scope)) = moved_hold(site, step) else {
            return;
        };
        let is_held = |step: &Step| matches!(&step.action, Action::Transact(transaction) if transaction.is_held());
        let is_awaited = plan.steps[index..]
            .iter()
            .any(|step| step.scope == scope && is_held(step));
        let contents = site.host().bytes(path).ok();
        // A repository that this run has added is never left without its guard.
        let adds_source = plan
            .endpoint
            .as_ref()
            .is_some_and(|endpoint| !endpoint.is_configured);
        let replaces_a_hold = match &step.action {
            Action::WriteFile { .. } | Action::WriteStream { .. } => contents.is_some(),
            Action::SetLines { remove, .. } => !remove.is_empty(),
            _ => false,
        };
        let is_first_guard = adds_source && scope == Scope::Driver && !replaces_a_hold;
        if is_awaited && !is_first_guard {
            self.holds.push(EarlierHold {
                path: path.into(),
                contents,
                entry: journal.files.get(path).cloned(),
                lines: journal.lines.clone(),
            });
        }
    }

    /// After a step that has succeeded. Returns whether the journal's unfinished transaction now stands.
    pub fn settle(&mut self, plan: &Plan, index: usize) -> bool {
        let is_confirmation = |step: &Step| matches!(step.action, Action::ConfirmModule { .. });
        let awaits_module = plan.steps[index + 1..].iter().any(is_confirmation);
        let ends_guarded_change = match &plan.steps[index].action {
            Action::Transact(transaction) if transaction.is_held() && awaits_module => {
                return false;
            }
            Action::Transact(transaction) => transaction.is_held(),
            Action::ConfirmModule { .. } if !awaits_module => true,
            _ => return false,
        };
        if ends_guarded_change {
            self.holds.clear();
        }
        std::mem::take(&mut self.has_packages)
    }
}

/// Returns `error`, with word of how the taking back went.
pub fn recover(executor: &mut Executor, error: Error) -> Error {
    if executor.has_installed {
        release_room(executor.site.host());
    }
    let provisional = std::mem::take(&mut executor.provisional);
    let change = if provisional.has_packages {
        executor.journal.unfinished.clone()
    } else {
        None
    };
    if change.is_none() && provisional.holds.is_empty() {
        return error;
    }
    let session = &executor.site.session;
    session.cancelled.store(false, Ordering::Relaxed);
    session.status("Undoing the change that failed");
    match restore(executor, &provisional, change) {
        Ok(()) if provisional.has_packages => {
            error.with_hints(["the packages are back as they were before this step".into()])
        }
        Ok(()) => error,
        Err(second) => {
            let what_now = "run the same command again to finish the change, or `cuda-wizard uninstall` to undo it";
            let failure = format!("undoing the change failed too: {}", second.message);
            error.with_hints([failure, what_now.into()])
        }
    }
}

/// A toolkit's packages move the link as they come and go, whether or not the run got as far as its own step for that.
pub fn keep_active_toolkit(executor: &mut Executor, error: Error) -> Error {
    let Some(action @ Action::Activate { home, .. }) = &executor.activation.take() else {
        return error;
    };
    let host = executor.site.host();
    let has_moved = host.follow(paths::ACTIVE_TOOLKIT) != *home;
    if !executor.has_installed || !has_moved || toolkit_version(host, home).is_none() {
        return error;
    }
    executor
        .site
        .session
        .cancelled
        .store(false, Ordering::Relaxed);
    let failure = executor.run_commands(action).err();
    error.with_hints(failure.map(|failure| {
        format!(
            "{home} could not be made the active toolkit again: {}",
            failure.message
        )
    }))
}

fn restore(
    executor: &mut Executor,
    provisional: &Provisional,
    change: Option<PackageChange>,
) -> Result<()> {
    let host = executor.site.host().clone();
    // The holds go first, since they may hide the old packages.
    let holds = restore_holds(&mut executor.journal, &host, &provisional.holds);
    let packages = change.map_or(Ok(()), |change| {
        restore_packages(executor, &change, &provisional.options)
    });
    // Removing the packages may have made the room that the holds lacked.
    let holds = holds.or_else(|_| restore_holds(&mut executor.journal, &host, &provisional.holds));
    packages.and(holds)?;
    executor.journal.save(&host)
}

fn restore_holds(journal: &mut Journal, host: &Host, holds: &[EarlierHold]) -> Result<()> {
    for hold in holds.iter().rev() {
        match &hold.contents {
            Some(contents) if host.bytes(&hold.path).ok().as_ref() == Some(contents) => {}
            Some(contents) => host.write(&hold.path, contents)?,
            None if host.exists(&hold.path) => host.remove_file(host.follow(&hold.path))?,
            None => {}
        }
        match hold.entry.clone() {
            Some(entry) => journal.files.insert(hold.path.clone(), entry),
            None => journal.files.remove(&hold.path),
        };
        journal.lines.clone_from(&hold.lines);
    }
    Ok(())
}

fn restore_packages(
    executor: &mut Executor,
    change: &PackageChange,
    options: &[String],
) -> Result<()> {
    let host = executor.site.host().clone();
    let manager = executor.site.manager();
    if change.progress(&manager.installed_versions(&host)?) != Progress::NotBegun {
        let plan = plan_to_restore(&executor.site, change)?;
        for mut step in plan.steps.clone() {
            if let Action::Transact(transaction) = &mut step.action {
                transaction.options.splice(..0, options.iter().cloned());
            }
            executor.step(&plan, &step)?;
        }
    }
    executor
        .journal
        .abandon(&manager.installed_versions(&host)?);
    Ok(())
}

fn plan_to_restore(site: &Site, change: &PackageChange) -> Result<Plan> {
    let manager = site.manager();
    let earlier: Vec<String> = change
        .earlier_versions()
        .map(|(name, _)| name.clone())
        .collect();
    let index = if earlier.is_empty() {
        Index::default()
    } else {
        manager.versions(site, earlier)?
    };
    let state = TakeBack {
        machine: &detect(site.host(), site.catalog),
        change,
        edited_configuration: &manager
            .edited_configuration(site.host(), &|name| change.moves.contains_key(name)),
        index: Some(&index),
    };
    Ok(crate::plan::take_back(site.syntax(), &state, |_| true))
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
fn moved_hold<'s>(site: &Site, step: &'s Step) -> Option<(&'s str, Scope)> {
    let hold_folder = site.syntax().conventions().hold_folder;
    match &step.action {
        Action::WriteFile { path, .. } => {
            path.starts_with(hold_folder?).then_some((path, step.scope))
        }
        Action::SetLines { path, .. }
        | Action::SelectStream { path, .. }
        | Action::WriteStream { path, .. } => Some((path, step.scope)),
        Action::EditSource { path, .. } if step.scope == Scope::Hold => Some((path, Scope::Driver)),
        _ => None,
    }
}
