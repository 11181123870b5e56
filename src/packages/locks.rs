//! Waiting for whoever holds the package manager. The lock is never removed, nor its holder ended.

use std::time::{Duration, Instant};

use rustix::process::{Flock, FlockType, fcntl_getlk};

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::session::Session;

#[derive(Clone, Copy)]
pub struct Locks {
    /// The locks that are held with `fcntl`.
    pub files: &'static [&'static str],
    /// The locks that name their holder's process.
    pub pid_files: &'static [&'static str],
}

pub fn wait(session: &Session, locks: Locks) -> Result<()> {
    let start = Instant::now();
    let mut announced = None;
    let limit = humantime::format_duration(session.lock_timeout);
    while let Some((lock, holder)) = holder(&session.host, locks) {
        if start.elapsed() >= session.lock_timeout {
            return Err(Error::failed(format!(
                "gave up after {limit}: {holder} still holds {lock}"
            ))
            .hint("try again when it has finished. `--lock-timeout` sets how long to wait"));
        }
        if announced.replace(holder.clone()).as_ref() != Some(&holder) {
            session.status(format!(
                "Waiting up to {limit} for {holder}, which holds {lock}"
            ));
        }
        session.pause(Duration::from_millis(200))?;
    }
    Ok(())
}

/// The first lock that is held, and who holds it.
fn holder(host: &Host, locks: Locks) -> Option<(&'static str, String)> {
    let locked = locks
        .files
        .iter()
        .find_map(|path| Some((*path, holder_of_file(host, path)?)));
    locked.or_else(|| {
        locks
            .pid_files
            .iter()
            .find_map(|path| Some((*path, named_in(host, path)?)))
    })
}

fn holder_of_file(host: &Host, path: &str) -> Option<String> {
    let file = host.open(path).ok()?;
    let lock = fcntl_getlk(file, &Flock::from(FlockType::WriteLock)).ok()??;
    let named = lock
        .pid
        .and_then(|pid| living_process(host, pid.as_raw_nonzero().get()));
    Some(named.unwrap_or("another process".into()))
}

fn named_in(host: &Host, pid_file: &str) -> Option<String> {
    living_process(host, host.read(pid_file)?.trim().parse().ok()?)
}

fn living_process(host: &Host, pid: i32) -> Option<String> {
    let stat = host.read(format!("/proc/{pid}/stat"))?;
    let (name, state) = stat.split_once('(')?.1.rsplit_once(')')?;
    let is_zombie = state.starts_with(" Z ");
    (!is_zombie).then(|| format!("{name} (process {pid})"))
}
