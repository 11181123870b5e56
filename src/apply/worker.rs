//! The working side of a run.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

pub use super::job::WORKER_COMMAND;
use super::run_lock::RunLock;
use super::session::Session;
use super::steps::Executor;
use super::{Event, Job, Work, preflight};
use crate::base::error::{Error, Exit, Result};
use crate::base::host::Host;
use crate::base::paths;
use crate::catalog::Catalog;
use crate::choose::{Index, Selection};
use crate::plan::{Inputs, mend};

pub fn main() -> Result<Exit> {
    let cancelled = super::cancel_signal()?;
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    let mut job = Job::from_line(&line)?;
    job.machine.is_elsewhere = job.is_elsewhere;
    let session = Arc::new(Session {
        host: Host::default().with_variables(job.variables.clone()),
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
    let result = begin(&session, &job, &mut log).and_then(|()| work(&session, &job));
    let Err(error) = result else {
        session.emit(Event::Finished);
        return Ok(Exit::Done);
    };
    let message = error.message.lines().map(|line| session.presentable(line)).collect::<Vec<_>>().join("\n");
    let hint = error
        .hint
        .into_iter()
        .chain(log.map(|log| format!("the full log is {log}")))
        .reduce(|hint, log| format!("{hint}\n      {log}"));
    session.emit(Event::Failed(Error { exit: error.exit, message, hint }));
    Ok(error.exit)
}

fn begin(session: &Session, job: &Job, log_path: &mut Option<String>) -> Result<()> {
    if job.needs_root() {
        rustix::process::umask(0o022.into());
        let _ = session.run_lock.set(RunLock::acquire(&session.host)?);
        let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
        let path = format!("{}/{started}.log", paths::LOGS);
        fs_err::create_dir_all(paths::LOGS)?;
        let file = fs_err::OpenOptions::new().create(true).append(true).open(&path)?;
        file.set_permissions(std::fs::Permissions::from_mode(0o644))?;
        let _ = session.log.set(file.into_parts().0);
        *log_path = Some(path);
    }
    session.emit(Event::Started { log: log_path.clone() });
    Ok(())
}

fn work(session: &Arc<Session>, job: &Job) -> Result<()> {
    let catalog = Catalog::load(job.catalog.clone())?;
    let inputs =
        Inputs { catalog: &catalog, machine: &job.machine, request: &job.request, in_prefix: job.in_prefix.as_ref() };
    let mut executor = Executor::new(session, &catalog, &job.machine, &job.plan)?;
    match &job.work {
        Work::Resolve => preflight::resolve(&mut executor, &|index| inputs.plan(index), &job.plan),
        Work::Install => {
            let plan = preflight::prepare_install(&mut executor, &|index| inputs.plan(index), &job.plan)?;
            executor.run(&plan)
        }
        Work::Fix(remedies) => {
            let replan = |index: Option<&Index>| {
                Ok((Selection::default(), mend(&catalog, &job.machine, &job.request, remedies, index)?))
            };
            let plan = preflight::prepare_install(&mut executor, &replan, &job.plan)?;
            executor.run(&plan)
        }
        Work::Bundle(folder) => super::offline::bundle::make(&mut executor, inputs, &job.plan, folder.as_ref()),
        Work::Steps => executor.run(&job.plan),
        Work::Uninstall(journal) => executor.run(&job.plan).and_then(|()| journal.save(&session.host)),
    }
}
