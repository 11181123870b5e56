//! Running a command so that nothing that happens to us, or to the terminal, can break it half-way.

mod ran;
mod spawn;

use std::path::Path;
use std::sync::mpsc::RecvTimeoutError;

pub use ran::Ran;
use rustix::process::{Signal, kill_process_group};
use spawn::{Report, Spawned, spawn};

use super::stall::Stall;
use super::{POLL, RunLock, Session};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::shell;

/// Where apt reports its progress. With 1 there, apt would close the output of every package's script.
pub const STATUS_DESCRIPTOR: i32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum OnCancel {
    Stop,
    /// It changes the machine.
    Finish,
}

/// What may end a command early.
#[derive(Clone, Copy)]
struct Limits<'a> {
    on_cancel: OnCancel,
    /// The command is stopped once this folder no longer grows.
    download_folder: Option<&'a Path>,
}

impl From<OnCancel> for Limits<'_> {
    fn from(on_cancel: OnCancel) -> Self {
        Self {
            on_cancel,
            download_folder: None,
        }
    }
}

impl Session {
    /// A query: its output is parsed, and logged only if it fails.
    pub fn ask(&self, command: &[String]) -> Result<Ran> {
        let ran = self.run_silently(command, OnCancel::Stop.into(), |_| {})?;
        if !ran.succeeded {
            ran.lines.iter().for_each(|line| self.output(line));
        }
        Ok(ran)
    }

    /// `is_progress` sees each line first, and keeps the ones that it takes out of the log.
    pub fn run(
        &self,
        command: &[String],
        on_cancel: OnCancel,
        is_progress: impl FnMut(&str) -> bool,
    ) -> Result<Ran> {
        self.run_logged(command, on_cancel.into(), is_progress)
    }

    /// Runs a command that downloads into `folder`, for as long as that folder keeps growing.
    pub fn download(&self, command: &[String], folder: &Path) -> Result<Ran> {
        let limits = Limits {
            on_cancel: OnCancel::Stop,
            download_folder: Some(folder),
        };
        self.run_logged(command, limits, |line| line.starts_with("dlstatus:"))
    }

    fn run_logged(
        &self,
        command: &[String],
        limits: Limits,
        mut is_progress: impl FnMut(&str) -> bool,
    ) -> Result<Ran> {
        self.output(&format!("$ {}", shell::join(command)));
        self.run_silently(command, limits, |line| {
            if !is_progress(line) && !line.trim().is_empty() {
                self.output(line);
            }
        })
    }

    fn run_silently(
        &self,
        command: &[String],
        limits: Limits,
        on_line: impl FnMut(&str),
    ) -> Result<Ran> {
        let Some((program, arguments)) = command.split_first() else {
            return Err(Error::failed("the plan has an empty command"));
        };
        let mut ran = Ran {
            program: program.clone(),
            ..Ran::default()
        };
        match spawn(&self.host, program, arguments, limits.on_cancel) {
            Ok(spawned) => self.watch(&spawned, limits, &mut ran, on_line)?,
            Err(error) => ran
                .lines
                .push(format!("error: it could not be started: {error}")),
        }
        Ok(ran)
    }

    /// Fills in `ran` until the command ends.
    fn watch(
        &self,
        Spawned { pid, reports }: &Spawned,
        limits: Limits,
        ran: &mut Ran,
        mut on_line: impl FnMut(&str),
    ) -> Result<()> {
        let lock = self.lock_to_mark(limits.on_cancel);
        if let Some(lock) = lock {
            lock.mark_transaction(&self.host, *pid);
        }
        let mut stall = Stall::default();
        let mut has_warned = false;
        let status = loop {
            match reports.recv_timeout(POLL) {
                Ok(Report::Line(line)) => {
                    on_line(&line);
                    ran.lines.push(line);
                }
                Ok(Report::Ended(status)) => break status,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::failed(format!("lost track of {}", ran.program)));
                }
            }
            if let Some(folder) = limits.download_folder
                && !ran.has_stalled
                && stall.is_reached(|| bytes_under(&self.host, folder))
            {
                ran.has_stalled = true;
                let _ = kill_process_group(*pid, Signal::TERM);
            }
            if !self.is_cancelled() {
                continue;
            }
            if limits.on_cancel == OnCancel::Stop {
                let _ = kill_process_group(*pid, Signal::TERM);
                return Err(Error::cancelled());
            }
            if !has_warned {
                has_warned = true;
                self.warn_of_finishing(&ran.program);
            }
        };
        if let Some(lock) = lock {
            lock.mark_transaction_ended();
        }
        ran.succeeded = status?.success();
        Ok(())
    }

    /// Only a command that may outlive this run is noted in the lock.
    fn lock_to_mark(&self, on_cancel: OnCancel) -> Option<&RunLock> {
        match on_cancel {
            OnCancel::Finish => self.run_lock.get(),
            OnCancel::Stop => None,
        }
    }

    fn warn_of_finishing(&self, program: &str) {
        if let Some(lock) = self.run_lock.get() {
            lock.mark_stopping();
        }
        self.status(format!(
            "Letting {program} finish: stopping it now could damage the system."
        ));
    }
}

/// apt downloads into `partial`, and then moves each file up.
fn bytes_under(host: &Host, folder: &Path) -> u64 {
    bytes_directly_in(host, folder) + bytes_directly_in(host, &folder.join("partial"))
}

fn bytes_directly_in(host: &Host, folder: &Path) -> u64 {
    host.list(folder)
        .iter()
        .filter_map(|name| host.symlink_metadata(folder.join(name)).ok())
        .map(|file| file.len())
        .sum()
}
