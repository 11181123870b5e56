//! Running a command so that nothing that happens to us, or to the terminal, can break it half-way.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::sync::mpsc;

use rustix::process::{Pid, Signal, kill_process_group};

use super::session::{POLL, Session};
use crate::base::error::{Error, Result};
use crate::base::shell;

#[derive(Clone, Copy, PartialEq)]
pub enum OnCancel {
    Stop,
    /// It changes the machine.
    Finish,
}

pub struct Ran {
    pub succeeded: bool,
    pub lines: Vec<String>,
    program: String,
}

impl Ran {
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        self.lines.iter().any(|line| phrases.iter().any(|phrase| line.contains(phrase)))
    }

    /// The lines that say what went wrong, or failing those the last few.
    pub fn complaint(&self) -> String {
        let is_complaint = |line: &&String| {
            ["E: ", "Error", "error", "Problem", "Depends:", "Conflicts:", "Breaks:", "No match"]
                .iter()
                .any(|sign| line.contains(sign))
        };
        let spoken: Vec<&String> = self
            .lines
            .iter()
            .filter(|line| !line.trim().is_empty() && !line.starts_with("pm") && !line.starts_with("dl"))
            .collect();
        // dnf gives the cause on the indented lines after `Error:`.
        let mut continues = false;
        let belongs = |line: &&String| {
            continues = is_complaint(line) || (continues && line.starts_with(' '));
            continues
        };
        let complaints: Vec<&String> = spoken.iter().copied().filter(belongs).take(8).collect();
        let shown = if complaints.is_empty() { &spoken[spoken.len().saturating_sub(4)..] } else { &complaints };
        shown.iter().map(|line| format!("\n  {}", line.trim())).collect()
    }

    pub fn or_fail(self) -> Result<Self> {
        if self.succeeded { Ok(self) } else { Err(self.failure()) }
    }

    pub fn failure(&self) -> Error {
        let is_full = self.mentions(&["No space left", "enough free space", "more space needed", "disk full"]);
        let hint = if is_full {
            "free some disk space, then run the same command again"
        } else {
            "fix the cause above, then run the same command again to continue"
        };
        Error::failed(format!("{} failed:{}", self.program, self.complaint())).hint(hint)
    }
}

impl Session {
    /// A query: its output is parsed, and logged only if it fails.
    pub fn ask(&self, command: &[String]) -> Result<Ran> {
        let ran = self.spawn_and_follow(command, OnCancel::Stop, |_| {})?;
        ran.lines.iter().filter(|_| !ran.succeeded).for_each(|line| self.output(line));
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
        self.spawn_and_follow(command, on_cancel, |line| {
            if !is_progress(line) && !line.trim().is_empty() {
                self.output(line);
            }
        })
    }

    fn spawn_and_follow(&self, words: &[String], on_cancel: OnCancel, mut on_line: impl FnMut(&str)) -> Result<Ran> {
        let (program, arguments) = words.split_first().ok_or_else(|| Error::failed("the plan has an empty command"))?;
        // A file in memory, not a pipe: if we are killed, the command must not die of SIGPIPE.
        let spool = File::from(
            rustix::fs::memfd_create("output", rustix::fs::MemfdFlags::CLOEXEC).map_err(std::io::Error::from)?,
        );
        rustix::fs::fcntl_setfl(&spool, rustix::fs::OFlags::APPEND).map_err(std::io::Error::from)?;
        let mut command = self.host.command(program);
        command.args(arguments).current_dir("/").stdout(spool.try_clone()?).stderr(spool.try_clone()?);
        command.envs([
            ("DEBIAN_FRONTEND", "noninteractive"),
            ("NEEDRESTART_SUSPEND", "1"),
            ("APT_LISTCHANGES_FRONTEND", "none"),
            ("COLUMNS", "200"),
        ]);
        #[expect(unsafe_code)]
        // SAFETY: `setsid` is one async-signal-safe system call. With no terminal, neither Ctrl-C nor a hang-up reaches the command.
        unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        }
        let mut ran = Ran { succeeded: false, lines: Vec::new(), program: program.clone() };
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => return Ok(Ran { lines: vec![format!("error: it could not be started: {error}")], ..ran }),
        };
        let (pid, lock) = (Pid::from_child(&child), self.run_lock.get().filter(|_| on_cancel == OnCancel::Finish));
        lock.inspect(|lock| lock.mark_transaction(child.id()));
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait()));

        let (mut consumed, mut has_warned) = (0, false);
        loop {
            let status = ended.recv_timeout(POLL).ok();
            let mut fresh = vec![0; (spool.metadata()?.len() - consumed) as usize];
            spool.read_exact_at(&mut fresh, consumed)?;
            let whole = if status.is_some() {
                fresh.len()
            } else {
                fresh.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)
            };
            consumed += whole as u64;
            for line in String::from_utf8_lossy(&fresh[..whole])
                .lines()
                .map(|line| line.trim_end().rsplit('\r').next().unwrap_or_default())
            {
                on_line(line);
                ran.lines.push(line.to_owned());
            }
            if let Some(status) = status {
                lock.inspect(|lock| lock.mark_transaction(0));
                return Ok(Ran { succeeded: status?.success(), ..ran });
            }
            match self.check_cancelled() {
                Err(cancelled) if on_cancel == OnCancel::Stop => {
                    let _ = kill_process_group(pid, Signal::TERM);
                    return Err(cancelled);
                }
                Err(_) if !std::mem::replace(&mut has_warned, true) => {
                    lock.inspect(|lock| lock.mark_stopping());
                    self.status(format!("Letting {program} finish: stopping it now could damage the system."));
                }
                _ => {}
            }
        }
    }
}
