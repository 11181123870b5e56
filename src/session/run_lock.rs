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

    pub fn mark_transaction(&self, host: &Host, pid: Pid) {
        let pid = pid.as_raw_nonzero().to_string();
        self.write_transaction(&format!(
            "{pid} {}",
            start_time(host, &pid).unwrap_or_default()
        ));
    }

    pub fn mark_transaction_ended(&self) {
        self.write_transaction("");
    }

    fn write_transaction(&self, process: &str) {
        let line = format!("{process:<32}\n");
        let _ = self.0.write_all_at(line.as_bytes(), WORKING.len() as u64);
    }
}

#[derive(PartialEq)]
enum EarlierRun {
    Working,
    /// The run was cancelled, or it was killed and its transaction still runs.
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
    let [_, pid, started] = state.split_whitespace().collect::<Vec<_>>()[..] else {
        return false;
    };
    start_time(host, pid).as_deref() == Some(started)
}

/// The start time tells a process from a later one with the same id. `None` once the process has ended.
fn start_time(host: &Host, pid: &str) -> Option<String> {
    let stat = host.read(format!("/proc/{pid}/stat"))?;
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let is_zombie = fields.first() == Some(&"Z");
    if is_zombie {
        None
    } else {
        fields.get(19).map(ToString::to_string)
    }
}

fn another_run() -> Error {
    Error::failed("another cuda-wizard is already changing this machine").hint(format!(
        "let it finish; its log is the newest in {}",
        paths::LOGS
    ))
}
