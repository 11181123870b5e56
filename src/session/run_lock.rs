//! One run at a time. The lock file also says whether its holder is stopping, and which transaction it started.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use rustix::fs::{FlockOperation, flock};
use rustix::process::Pid;

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::paths;

/// Time for a worker to notice that its watcher is gone.
const GRACE: Duration = Duration::from_millis(300);
/// The file starts with one of these, and the transaction's process id follows.
const WORKING: &str = "working  ";
const STOPPING: &str = "stopping ";
/// As `/proc/PID/stat` shows them. Any other name means that the id was given to a new process.
const TRANSACTION_PROGRAMS: [&str; 4] = ["(apt-get)", "(dnf", "(dpkg)", "(rpm)"];

pub struct RunLock(File);

impl RunLock {
    pub fn acquire(host: &Host) -> Result<Self> {
        let file: File = host.open_to_update(paths::RUN_LOCK)?.into();
        flock(&file, FlockOperation::NonBlockingLockExclusive).map_err(|_| another_run())?;
        file.set_len(0)?;
        file.write_all_at(WORKING.as_bytes(), 0)?;
        Ok(Self(file))
    }

    pub fn mark_stopping(&self) {
        let _ = self.0.write_all_at(STOPPING.as_bytes(), 0);
    }

    pub fn mark_transaction(&self, pid: Pid) {
        self.write_pid(pid.as_raw_nonzero().get());
    }

    pub fn mark_transaction_ended(&self) {
        self.write_pid(0);
    }

    fn write_pid(&self, pid: i32) {
        let line = format!("{pid:<10}\n");
        let _ = self.0.write_all_at(line.as_bytes(), WORKING.len() as u64);
    }
}

#[derive(PartialEq)]
enum EarlierRun {
    Working,
    /// It was cancelled, or it was killed and its transaction still runs.
    Ending,
}

/// Waits out a run that is stopping, or a transaction that outlived its killed run, so that detection sees their result.
pub fn await_earlier_run(host: &Host, limit: Duration, announce: impl FnOnce()) -> Result<()> {
    let start = Instant::now();
    let mut announce = Some(announce);
    while let Some(run) = earlier_run(host) {
        if start.elapsed() > GRACE {
            if run == EarlierRun::Working || start.elapsed() > limit {
                return Err(another_run());
            }
            if let Some(announce) = announce.take() {
                announce();
            }
        }
        std::thread::sleep(super::POLL);
    }
    Ok(())
}

fn earlier_run(host: &Host) -> Option<EarlierRun> {
    let file = host.open(paths::RUN_LOCK).ok()?;
    let is_held = flock(file, FlockOperation::NonBlockingLockShared).is_err();
    let state = host.read(paths::RUN_LOCK).unwrap_or_default();
    if is_held && !state.starts_with(STOPPING.trim_end()) {
        return Some(EarlierRun::Working);
    }
    (is_held || has_live_transaction(host, &state)).then_some(EarlierRun::Ending)
}

fn has_live_transaction(host: &Host, state: &str) -> bool {
    let Some(pid) = state.split_whitespace().nth(1) else {
        return false;
    };
    let stat = host.read(format!("/proc/{pid}/stat")).unwrap_or_default();
    let is_zombie = stat.contains(") Z ");
    !is_zombie && TRANSACTION_PROGRAMS.iter().any(|name| stat.contains(name))
}

fn another_run() -> Error {
    Error::failed("another cuda-wizard is already changing this machine").hint(format!(
        "let it finish; its log is the newest in {}",
        paths::LOGS
    ))
}
