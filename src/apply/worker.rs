//! The working side of a run.

use std::io::Read;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use super::downloads::clear_downloads;
use super::executor::Executor;
pub use super::job::WORKER_COMMAND;
use super::preflight::Replan;
use super::{Job, Work, approval, preflight, record};
use crate::base::error::{Error, Exit, Result};
use crate::base::host::Host;
use crate::base::paths;
use crate::catalog::Catalog;
use crate::choose::check_serves_real_cards;
use crate::detect::{detect, journal_and_present};
use crate::machine::{Machine, Selection};
use crate::packages::{self, Site, locks};
use crate::plan::uninstall::{Removal, Uninstall};
use crate::plan::{Inputs, repair, switch_to};
use crate::session::{Event, RunLock, Session};

pub fn main() -> Result<Exit> {
    let cancelled = super::cancel_signal()?;
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    let mut job = Job::from_line(&line)?;
    job.machine.is_another_machine = job.is_another_machine;
    let catalog = Catalog::load(job.catalog.clone())?;
    let session = Arc::new(Session {
        host: Host::default().with_variables(job.variables.clone()),
        habits: packages::manager(job.machine.manager(&catalog)).habits(),
        cancelled,
        lock_timeout: Duration::from_secs(job.lock_timeout_seconds),
        run_lock: OnceLock::new(),
        log: OnceLock::new(),
    });
    let watcher = session.clone();
    std::thread::spawn(move || {
        let _ = std::io::stdin().read(&mut [0]);
        watcher.cancelled.store(true, Ordering::Relaxed);
        watcher.run_lock.get().map(RunLock::mark_stopping);
    });

    let mut log = None;
    let result = begin(&session, &job, &mut log).and_then(|()| work(&session, &catalog, &job));
    let Err(error) = result else {
        session.emit(Event::Finished);
        return Ok(Exit::Done);
    };
    let exit = error.exit;
    session.emit(Event::Failed(presentable(&session, error, log)));
    Ok(exit)
}

fn presentable(session: &Session, error: Error, log: Option<String>) -> Error {
    let lines: Vec<String> = error
        .message
        .lines()
        .map(|line| session.presentable(line))
        .collect();
    let error = Error {
        message: lines.join("\n"),
        ..error
    };
    error.with_hints(log.map(|log| format!("the full log is {log}")))
}

fn begin(session: &Session, job: &Job, log_path: &mut Option<String>) -> Result<()> {
    if job.needs_root() {
        rustix::process::umask(0o022.into());
        let _ = session.run_lock.set(RunLock::acquire(&session.host)?);
        *log_path = open_log(session);
    }
    session.emit(Event::Started {
        log: log_path.clone(),
    });
    Ok(())
}

/// A full disk must not stand in the way of the `uninstall` that would free it.
fn open_log(session: &Session) -> Option<String> {
    let started = humantime::format_rfc3339_seconds(SystemTime::now())
        .to_string()
        .replace(':', "");
    let path = format!("{}/{started}.log", paths::LOGS);
    session.host.create_dir_all(paths::LOGS).ok()?;
    let file = session.host.open_to_append(&path).ok()?;
    session.host.set_mode(&path, 0o644).ok()?;
    session.log.set(file.into_parts().0).ok()?;
    Some(path)
}

fn work(session: &Arc<Session>, catalog: &Catalog, job: &Job) -> Result<()> {
    let machine = &read_again(session, catalog, job)?;
    let inputs = Inputs {
        catalog,
        machine,
        request: &job.request,
        in_prefix: job.in_prefix.as_ref(),
    };
    let mut executor = Executor::new(Site::new(session, catalog, machine), job)?;
    match &job.work {
        Work::Resolve => preflight::resolve(&mut executor, &|index| inputs.plan(index), &job.plan),
        Work::Install => install(&mut executor, &|index| {
            let (selection, plan) = inputs.plan(index)?;
            check_serves_real_cards(catalog, machine, &job.request, &selection)?;
            Ok((selection, plan))
        }),
        Work::Fix(remedies) => install(&mut executor, &|index| {
            Ok((
                Selection::default(),
                repair(catalog, machine, &job.request, remedies, index)?,
            ))
        }),
        Work::Bundle(folder) => {
            super::offline::bundle::make(&mut executor, inputs, &job.plan, folder.as_ref())
        }
        Work::Steps => executor.run(&job.plan),
        Work::Use(version) => {
            let plan = switch_to(catalog, machine, *version)?;
            approval::require(session, job, &Selection::default(), &plan)?;
            executor.run(&plan)
        }
        Work::Uninstall(removal) => uninstall(&mut executor, *removal),
    }
}

/// The machine may have changed while the plan was on the screen, or while another program held the package manager.
fn read_again(session: &Session, catalog: &Catalog, job: &Job) -> Result<Machine> {
    if !job.needs_root() {
        return Ok(job.machine.clone());
    }
    locks::wait(
        session,
        packages::manager(job.machine.manager(catalog)).locks(),
    )?;
    Ok(detect(&session.host, catalog).as_seen_by(&job.machine))
}

fn install(executor: &mut Executor, replan: Replan) -> Result<()> {
    let (_, draft) = replan(None)?;
    let plan = preflight::prepare_install(executor, replan, &draft)?;
    executor.run(&plan)?;
    record::reboot(&mut executor.journal, &executor.site, &plan)
}

fn uninstall(executor: &mut Executor, removal: Removal) -> Result<()> {
    let session = executor.site.session.clone();
    let Site {
        catalog, machine, ..
    } = executor.site;
    let (journal, present) = journal_and_present(&session.host, catalog, machine)?;
    let (plan, left) = Uninstall {
        catalog,
        machine,
        journal: &journal,
        present: &present,
        removal,
    }
    .plan()?;
    approval::require(&session, executor.job, &Selection::default(), &plan)?;
    // On a full disk, this is the room that dpkg needs to work in.
    clear_downloads(&session.host);
    executor.run(&plan)?;
    executor
        .journal
        .reduce_to(&left, &executor.site.installed_versions()?);
    executor.journal.save(&session.host)
}
