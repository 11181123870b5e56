//! One run at a time. The lock file also says whether its holder is stopping, and which transaction it started.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use rustix::fs::{FlockOperation, flock};

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::paths;

/// Time for a worker to notice that its watcher is gone.
const GRACE: Duration = Duration::from_millis(300);

pub struct RunLock(File);

impl RunLock {
    pub fn acquire(host: &Host) -> Result<Self> {
        let file = fs_err::OpenOptions::new()
            .create(true)
            .truncate(false)
            .write(true)
            .open(host.path(paths::RUN_LOCK))?
            .into_parts()
            .0;
        flock(&file, FlockOperation::NonBlockingLockExclusive).map_err(|_| another_run())?;
        file.set_len(0)?;
        file.write_all_at(b"working  ", 0)?;
        Ok(Self(file))
    }

    pub fn mark_stopping(&self) {
        let _ = self.0.write_all_at(b"stopping ", 0);
    }

    /// Zero once it has ended.
    pub fn mark_transaction(&self, pid: u32) {
        let _ = self.0.write_all_at(format!("{pid:<10}\n").as_bytes(), 9);
    }
}

/// Waits out a run that is stopping, or a transaction that outlived its killed run, so that detection sees their result.
pub fn await_earlier_run(host: &Host, limit: Duration, announce: impl FnOnce()) -> Result<()> {
    let (start, mut announce) = (Instant::now(), Some(announce));
    while let Ok(file) = File::open(host.path(paths::RUN_LOCK)) {
        let is_held = flock(file, FlockOperation::NonBlockingLockShared).is_err();
        let state = host.read(paths::RUN_LOCK).unwrap_or_default();
        let transaction = state
            .split_whitespace()
            .nth(1)
            .and_then(|pid| host.read(&format!("/proc/{pid}/stat")));
        let is_transacting = transaction.is_some_and(|stat| {
            !stat.contains(") Z ")
                && ["(apt-get)", "(dnf", "(dpkg)", "(rpm)"]
                    .iter()
                    .any(|name| stat.contains(name))
        });
        if !is_held && !is_transacting {
            break;
        }
        if start.elapsed() > GRACE {
            if (is_held && !state.starts_with("stopping")) || start.elapsed() > limit {
                return Err(another_run());
            }
            announce.take().into_iter().for_each(|announce| announce());
        }
        std::thread::sleep(crate::session::POLL);
    }
    Ok(())
}

fn another_run() -> Error {
    Error::failed("another cuda-wizard is already changing this machine").hint(format!(
        "let it finish; its log is the newest in {}",
        paths::LOGS
    ))
}
