//! Waiting for whoever holds the package manager. The lock is never removed, nor its holder ended.

use std::time::{Duration, Instant};

use rustix::process::{Flock, FlockType, fcntl_getlk};

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::session::Session;

/// apt's own time-out covers only the first of these.
const LOCKS: [&str; 5] = [
    "/var/lib/dpkg/lock-frontend",
    "/var/lib/dpkg/lock",
    "/var/lib/apt/lists/lock",
    "/var/cache/apt/archives/lock",
    "/var/lib/rpm/.rpm.lock",
];
/// dnf would wait on these for ever.
const PID_FILES: [&str; 3] = [
    "/var/lib/dnf/rpmdb_lock.pid",
    "/var/cache/dnf/metadata_lock.pid",
    "/var/cache/dnf/download_lock.pid",
];

/// The programs that take those locks.
pub const PROGRAMS: [&str; 4] = ["dpkg", "apt-mark", "dnf", "rpm"];

pub fn wait(session: &Session) -> Result<()> {
    let start = Instant::now();
    let mut announced = None;
    let limit = humantime::format_duration(session.lock_timeout);
    while let Some((lock, holder)) = holder(&session.host) {
        if start.elapsed() >= session.lock_timeout {
            return Err(Error::failed(format!(
                "gave up after {limit}: {holder} still holds {lock}"
            ))
            .hint("run the same command again when it has finished, or raise `--lock-timeout`"));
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

fn holder(host: &Host) -> Option<(&'static str, String)> {
    let name = |pid: i32| {
        let stat = host
            .read(format!("/proc/{pid}/stat"))
            .filter(|stat| !stat.contains(") Z "))?;
        Some(format!(
            "{} (process {pid})",
            stat.split_once('(')?.1.rsplit_once(')')?.0
        ))
    };
    let locked = LOCKS.into_iter().find_map(|path| {
        let lock =
            fcntl_getlk(host.open(path).ok()?, &Flock::from(FlockType::WriteLock)).ok()??;
        Some((
            path,
            lock.pid
                .and_then(|pid| name(pid.as_raw_nonzero().get()))
                .unwrap_or("another process".into()),
        ))
    });
    locked.or_else(|| {
        PID_FILES
            .into_iter()
            .find_map(|path| Some((path, name(host.read(path)?.trim().parse().ok()?)?)))
    })
}
