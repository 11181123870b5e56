//! Running a command so that nothing that happens to us, or to the terminal, can break it half-way.

use std::io::{
    BufRead, BufReader, PipeReader, PipeWriter, Write, {self},
};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{
    Receiver, RecvTimeoutError, {self},
};

use rustix::process::{Pid, Signal, kill_process_group};

use super::Session;
use super::stall::Stall;
use crate::base::error::{Error, Result};
use crate::base::shell;
use crate::session::POLL;

/// Where apt reports its progress. With 1 there, apt would close the output of every package's script.
pub const STATUS_DESCRIPTOR: i32 = 3;
/// The pipe stays open for as long as any daemon that a package started, so its end is marked instead.
const END_MARK: &[u8] = b"\0end of output\0\n";

#[derive(Clone, Copy, PartialEq)]
pub enum OnCancel {
    Stop,
    /// It changes the machine.
    Finish,
}

#[derive(Default)]
pub struct Ran {
    pub succeeded: bool,
    /// It was stopped because its download had all but ceased.
    pub has_stalled: bool,
    pub lines: Vec<String>,
    program: String,
}

impl Ran {
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        self.lines
            .iter()
            .any(|line| phrases.iter().any(|phrase| line.contains(phrase)))
    }

    /// The lines that say what went wrong, or failing those the last few.
    pub fn complaint(&self) -> String {
        let is_complaint = |line: &&String| {
            [
                "E: ",
                "Error",
                "error",
                "Problem",
                "Depends:",
                "Conflicts:",
                "Breaks:",
                "No match",
            ]
            .iter()
            .any(|sign| line.contains(sign))
        };
        let spoken: Vec<&String> = self
            .lines
            .iter()
            .filter(|line| {
                !line.trim().is_empty() && !line.starts_with("pm") && !line.starts_with("dl")
            })
            .collect();
        // dnf gives the cause on the indented lines after `Error:`.
        let mut continues = false;
        let belongs = |line: &&String| {
            continues = is_complaint(line) || (continues && line.starts_with(' '));
            continues
        };
        let complaints: Vec<&String> = spoken.iter().copied().filter(belongs).take(8).collect();
        let shown = if complaints.is_empty() {
            &spoken[spoken.len().saturating_sub(4)..]
        } else {
            &complaints
        };
        shown
            .iter()
            .map(|line| format!("\n  {}", line.trim()))
            .collect()
    }

    pub fn or_fail(self) -> Result<Self> {
        if self.succeeded {
            Ok(self)
        } else {
            Err(self.failure())
        }
    }

    pub fn failure(&self) -> Error {
        let is_full = self.mentions(&[
            "No space left",
            "enough free space",
            "more space needed",
            "disk full",
        ]);
        let hint = if is_full {
            "free some disk space, then run the same command again"
        } else {
            "fix the cause above, then run the same command again to continue"
        };
        Error::failed(format!("{} failed:{}", self.program, self.complaint())).hint(hint)
    }
}

enum Report {
    Line(String),
    Ended(io::Result<ExitStatus>),
}

impl Session {
    /// A query: its output is parsed, and logged only if it fails.
    pub fn ask(&self, command: &[String]) -> Result<Ran> {
        let ran = self.follow(command, OnCancel::Stop, None, |_| {})?;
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
        mut is_progress: impl FnMut(&str) -> bool,
    ) -> Result<Ran> {
        self.output(&format!("$ {}", shell::join(command)));
        self.follow(command, on_cancel, None, |line| {
            if !is_progress(line) && !line.trim().is_empty() {
                self.output(line);
            }
        })
    }

    /// Runs a command that downloads into `folder`, for as long as that folder keeps growing.
    pub fn download(&self, command: &[String], folder: &Path) -> Result<Ran> {
        self.output(&format!("$ {}", shell::join(command)));
        self.follow(command, OnCancel::Stop, Some(folder), |line| {
            if !line.starts_with("dlstatus:") && !line.trim().is_empty() {
                self.output(line);
            }
        })
    }

    fn follow(
        &self,
        words: &[String],
        on_cancel: OnCancel,
        download_folder: Option<&Path>,
        mut on_line: impl FnMut(&str),
    ) -> Result<Ran> {
        let program = words
            .first()
            .ok_or_else(|| Error::failed("the plan has an empty command"))?;
        let mut ran = Ran {
            program: program.clone(),
            ..Ran::default()
        };
        let (pid, reports) = match self.spawn(words, on_cancel) {
            Ok(started) => started,
            Err(error) => {
                return Ok(Ran {
                    lines: vec![format!("error: it could not be started: {error}")],
                    ..ran
                });
            }
        };
        let lock = self
            .run_lock
            .get()
            .filter(|_| on_cancel == OnCancel::Finish);
        lock.inspect(|lock| lock.mark_transaction(pid.as_raw_nonzero().get().unsigned_abs()));
        let mut stall = Stall::default();
        let mut has_warned = false;
        loop {
            match reports.recv_timeout(POLL) {
                Ok(Report::Line(line)) => {
                    on_line(&line);
                    ran.lines.push(line);
                }
                Ok(Report::Ended(status)) => {
                    lock.inspect(|lock| lock.mark_transaction(0));
                    return Ok(Ran {
                        succeeded: status?.success(),
                        ..ran
                    });
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::failed(format!("lost track of {program}")));
                }
            }
            if !ran.has_stalled
                && download_folder.is_some_and(|folder| stall.is_reached(|| bytes_under(folder)))
            {
                ran.has_stalled = true;
                let _ = kill_process_group(pid, Signal::TERM);
            }
            if self.is_cancelled() && on_cancel == OnCancel::Stop {
                let _ = kill_process_group(pid, Signal::TERM);
                return Err(Error::cancelled());
            }
            if self.is_cancelled() && !std::mem::replace(&mut has_warned, true) {
                lock.inspect(|lock| lock.mark_stopping());
                self.status(format!(
                    "Letting {program} finish: stopping it now could damage the system."
                ));
            }
        }
    }

    fn spawn(&self, words: &[String], on_cancel: OnCancel) -> io::Result<(Pid, Receiver<Report>)> {
        let (mut output, input) = io::pipe()?;
        if on_cancel == OnCancel::Finish {
            output = self.relay(output)?;
        }
        let mut command = self.host.command(&words[0]);
        command
            .args(&words[1..])
            .current_dir("/")
            .stdout(input.try_clone()?)
            .stderr(input.try_clone()?);
        command.envs([
            ("DEBIAN_FRONTEND", "noninteractive"),
            ("NEEDRESTART_SUSPEND", "1"),
            ("APT_LISTCHANGES_FRONTEND", "none"),
            ("APT_LISTBUGS_FRONTEND", "none"),
            ("COLUMNS", "200"),
        ]);
        detach(&mut command);
        if words.contains(&format!("APT::Status-Fd={STATUS_DESCRIPTOR}")) {
            open_status_descriptor(&mut command);
        }
        let child = command.spawn()?;
        Ok((Pid::from_child(&child), report_on(child, input, output)))
    }

    /// If we are killed, the second `cat` reads on, so that the command does not die of SIGPIPE.
    fn relay(&self, from: PipeReader) -> io::Result<PipeReader> {
        let (output, input) = io::pipe()?;
        let mut command = self.host.command("sh");
        command
            .args(["-c", "cat; exec cat >/dev/null"])
            .current_dir("/");
        command.stdin(from).stdout(input).stderr(Stdio::null());
        detach(&mut command);
        let mut relay = command.spawn()?;
        std::thread::spawn(move || relay.wait());
        Ok(output)
    }
}

/// Every line that the command wrote, and then how it ended.
fn report_on(mut child: Child, mut input: PipeWriter, output: PipeReader) -> Receiver<Report> {
    let (sender, reports) = mpsc::channel();
    let waiter = std::thread::spawn(move || {
        let status = child.wait();
        let _ = input.write_all(END_MARK);
        status
    });
    std::thread::spawn(move || {
        let mut output = BufReader::new(output);
        let mut bytes = Vec::new();
        while output
            .read_until(b'\n', &mut bytes)
            .is_ok_and(|length| length > 0)
        {
            let last_line = bytes.strip_suffix(END_MARK);
            let text = String::from_utf8_lossy(last_line.unwrap_or(&bytes));
            if !text.is_empty() {
                let _ = sender.send(Report::Line(
                    text.trim_end()
                        .rsplit('\r')
                        .next()
                        .unwrap_or_default()
                        .into(),
                ));
            }
            if last_line.is_some() {
                break;
            }
            bytes.clear();
        }
        if let Ok(status) = waiter.join() {
            let _ = sender.send(Report::Ended(status));
        }
    });
    reports
}

/// With no terminal, neither Ctrl-C nor a hang-up reaches the command.
fn detach(command: &mut Command) {
    #[expect(unsafe_code)]
    // SAFETY: `setsid` is one async-signal-safe system call.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
}

fn open_status_descriptor(command: &mut Command) {
    #[expect(unsafe_code)]
    // SAFETY: `dup2` is one async-signal-safe system call, and the descriptor is never closed here.
    unsafe {
        command.pre_exec(|| {
            let mut status = std::mem::ManuallyDrop::new(OwnedFd::from_raw_fd(STATUS_DESCRIPTOR));
            Ok(rustix::io::dup2(rustix::stdio::stdout(), &mut status)?)
        });
    }
}

/// apt downloads into `partial`, and then moves each file up.
fn bytes_under(folder: &Path) -> u64 {
    let entries = [folder.into(), folder.join("partial")]
        .into_iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .map(|file| file.len())
        .sum()
}
