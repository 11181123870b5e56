//! The worker's link to the outside: events, the log, and whether it was asked to stop.

mod event;
mod last_run;
mod poll;
pub mod process;
mod run_lock;
pub mod stall;

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub use event::{DiskNeed, Event, Resolved};
pub use last_run::{LastRun, last_run};
pub use poll::POLL;
pub use run_lock::{RunLock, await_earlier_run};

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::text::{mask_credentials, printable};

pub struct Session {
    pub host: Host,
    pub behaviour: process::ToolBehaviour,
    pub cancelled: Arc<AtomicBool>,
    pub lock_timeout: Duration,
    pub run_lock: OnceLock<RunLock>,
    pub log: OnceLock<File>,
}

impl Session {
    /// Nobody may be listening any more, and a full disk may refuse the log: neither stops the work.
    pub fn emit(&self, event: Event) {
        if let Some(mut log) = self.log.get()
            && let Some(line) = event.log_line()
        {
            let _ = writeln!(log, "{line}");
        }
        if let Ok(json) = serde_json::to_string(&event) {
            let _ = writeln!(std::io::stdout(), "{json}");
        }
    }

    pub fn status(&self, message: impl AsRef<str>) {
        self.emit(Event::Status {
            message: self.presentable(message.as_ref()),
        });
    }

    pub fn note(&self, message: impl AsRef<str>) {
        self.emit(Event::Note {
            message: self.presentable(message.as_ref()),
        });
    }

    pub fn output(&self, line: &str) {
        self.emit(Event::Output {
            line: self.presentable(line),
        });
    }

    /// Also catches a proxy that was set without a scheme.
    pub fn presentable(&self, line: &str) -> String {
        let mut line = line.to_owned();
        for proxy in self.host.proxy_variables().values() {
            if let Some(login) = login_in(proxy) {
                line = line.replace(&format!("{login}@"), "***@");
            }
        }
        printable(&mask_credentials(&line))
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::cancelled());
        }
        Ok(())
    }

    /// Waits for another thread's answer, but not past a cancellation.
    pub fn receive<T>(&self, answer: &Receiver<T>) -> Result<T> {
        loop {
            if let Some(value) = self.receive_by(answer, Instant::now() + POLL)? {
                return Ok(value);
            }
        }
    }

    /// `None` once the deadline has passed.
    pub fn receive_by<T>(&self, answer: &Receiver<T>, deadline: Instant) -> Result<Option<T>> {
        while Instant::now() < deadline {
            self.check_cancelled()?;
            match answer.recv_timeout(POLL) {
                Ok(value) => return Ok(Some(value)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::failed("a download crashed"));
                }
            }
        }
        Ok(None)
    }

    pub fn pause(&self, duration: Duration) -> Result<()> {
        let end = Instant::now() + duration;
        while Instant::now() < end {
            self.check_cancelled()?;
            std::thread::sleep(POLL);
        }
        Ok(())
    }
}

fn login_in(proxy: &str) -> Option<&str> {
    let (before_host, _) = proxy.rsplit_once('@')?;
    before_host.rsplit("://").next()
}
