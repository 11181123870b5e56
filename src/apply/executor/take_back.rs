//! Taking back a change that has failed, so that the old state works as it did.

use super::provisional::Provisional;
use super::provisional::restore_holds;
use super::reserve::release_room;
use std::sync::atomic::Ordering;

use super::Executor;
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::detect::detect;
use crate::detect::installs::toolkit_version;
use crate::machine::{Index, PackageChange, Progress};
use crate::packages::{PackageSession, Relations, TakeBack};
use crate::steps::{Action, Plan};

/// Returns `error`, with word of how the taking back went.
pub fn recover(executor: &mut Executor, error: Error) -> Error {
    if executor.has_installed {
        release_room(executor.site.host());
    }
    let provisional = std::mem::take(&mut executor.provisional);
    let has_change = provisional.has_packages && executor.journal.unfinished.is_some();
    if !has_change && provisional.holds.is_empty() {
        return error;
    }
    let session = &executor.site.session;
    session.cancelled.store(false, Ordering::Relaxed);
    session.status("Undoing the change that failed");
    match restore(executor, &provisional) {
        Ok(()) if provisional.has_packages => {
            error.with_hints(["the packages are back as they were before this step".into()])
        }
        Ok(()) => error,
        Err(second) => {
            let what_now = "try again to finish the change, or undo it";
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

fn restore(executor: &mut Executor, provisional: &Provisional) -> Result<()> {
    let host = executor.site.host().clone();
    // The holds go first, since they may hide the old packages.
    let holds = restore_holds(&mut executor.journal, &host, &provisional.holds);
    let packages = if provisional.has_packages {
        restore_packages(executor, &provisional.options)
    } else {
        Ok(())
    };
    // Removing the packages may have made the room that the holds lacked.
    let holds = holds.or_else(|_| restore_holds(&mut executor.journal, &host, &provisional.holds));
    packages.and(holds)?;
    executor.journal.save(&host)
}

fn restore_packages(executor: &mut Executor, options: &[String]) -> Result<()> {
    let host = executor.site.host().clone();
    let manager = executor.site.manager();
    executor.site.wait_for_locks()?;
    let installed = manager.installed_versions(&host)?;
    executor.journal.leave_to_owner(&installed);
    let begun = executor.journal.unfinished.as_ref();
    if let Some(change) = begun.filter(|change| change.progress(&installed) != Progress::NotBegun) {
        let plan = plan_to_restore(&executor.site, change)?;
        plan.notes
            .iter()
            .for_each(|note| executor.site.session.note(note));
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

fn plan_to_restore(site: &PackageSession, change: &PackageChange) -> Result<Plan> {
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
        packages: &manager.installed(site.host(), Relations::Read)?,
        edited_configuration: &manager
            .edited_configuration(site.host(), &|name| change.moves.contains_key(name)),
        index: Some(&index),
    };
    Ok(crate::plan::take_back(site.syntax(), &state, |_| true))
}
