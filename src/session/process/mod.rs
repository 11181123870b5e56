//! Running a command so that nothing that happens to us, or to the terminal, can break it half-way.

mod behaviour;
mod ran;
mod spawn;

use std::path::{Path, PathBuf};
use std::sync::mpsc::RecvTimeoutError;

pub use behaviour::ToolBehaviour;
pub use ran::Ran;
use rustix::process::{Signal, kill_process_group};
pub use spawn::OnCancel;
use spawn::{ChildMessage, Spawned, spawn};

use super::stall::Stall;
use super::{POLL, RunLock, Session};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::shell;

/// What may end a command early.
#[derive(Clone, Copy)]
struct Limits<'a> {
    on_cancel: OnCancel,
    /// The command is stopped once these, if there are any, no longer grow.
    download_folders: &'a [PathBuf],
}

impl From<OnCancel> for Limits<'_> {
    fn from(on_cancel: OnCancel) -> Self {
        Self {
            on_cancel,
            download_folders: &[],
        }
    }
}

impl Session {
    /// A query: its output is parsed, and logged only if it fails.
    pub fn ask(&self, command: &[String]) -> Result<Ran> {
        self.run_unlogged(command, OnCancel::Stop)
    }

    /// Only the output of a failure is logged.
    pub fn run_unlogged(&self, command: &[String], on_cancel: OnCancel) -> Result<Ran> {
        let ran = self.run_silently(command, on_cancel.into(), |_| {})?;
        if !ran.succeeded {
            ran.lines.iter().for_each(|line| self.output(line));
        }
        Ok(ran)
    }

    pub fn run(&self, command: &[String], on_cancel: OnCancel) -> Result<Ran> {
        self.run_logged(command, on_cancel.into(), |_| {})
    }

    /// Runs a command that changes the machine, and shows `on_line` each line as it comes.
    pub fn follow(&self, command: &[String], on_line: impl FnMut(&str)) -> Result<Ran> {
        self.run_logged(command, OnCancel::Finish.into(), on_line)
    }

    /// Runs a command that downloads into `folders`, for as long as they keep growing.
    pub fn download(&self, command: &[String], folders: &[PathBuf]) -> Result<Ran> {
        let limits = Limits {
            on_cancel: OnCancel::Stop,
            download_folders: folders,
        };
        self.run_logged(command, limits, |_| {})
    }

    fn run_logged(
        &self,
        command: &[String],
        limits: Limits,
        mut on_line: impl FnMut(&str),
    ) -> Result<Ran> {
        self.output(&format!("$ {}", shell::join(command)));
        self.run_silently(command, limits, |line| {
            on_line(line);
            if !self.behaviour.is_progress(line) && !line.trim().is_empty() {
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
            behaviour: self.behaviour,
            ..Ran::default()
        };
        match spawn(
            &self.host,
            &self.behaviour,
            program,
            arguments,
            limits.on_cancel,
        ) {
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
                Ok(ChildMessage::Line(line)) => {
                    on_line(&line);
                    ran.lines.push(line);
                }
                Ok(ChildMessage::Ended(status)) => break status,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::failed(format!("lost track of {}", ran.program)));
                }
            }
            if !limits.download_folders.is_empty()
                && !ran.has_stalled
                && stall.is_reached(|| bytes_in(&self.host, limits.download_folders))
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

fn bytes_in(host: &Host, folders: &[PathBuf]) -> u64 {
    folders
        .iter()
        .map(|folder| bytes_directly_in(host, folder))
        .sum()
}

fn bytes_directly_in(host: &Host, folder: &Path) -> u64 {
    host.list(folder)
        .iter()
        .filter_map(|name| host.symlink_metadata(folder.join(name)).ok())
        .map(|file| file.len())
        .sum()
}
