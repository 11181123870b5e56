//! The watching side of a run: starting the worker, with sudo at most once, and cancelling it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{
    Receiver, {self},
};

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::variables::Delivery;
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::catalog::Version;
use crate::machine::{Machine, Request, Selection};
use crate::plan::Remedy;
use crate::plan::uninstall::Removal;
use crate::session::Event;
use crate::steps::Plan;
use crate::stored::receipt::Held;

pub const WORKER_COMMAND: &str = "internal-apply";

/// The exit codes of `env` for a program that it could not start.
const CANNOT_RUN: i32 = 126;
const NOT_FOUND: i32 = 127;

/// It travels on the worker's input, which sudo may log.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub work: Work,
    /// What was approved, with `selection`. The worker makes its own from a fresh reading.
    pub plan: Plan,
    pub selection: Selection,
    pub machine: Machine,
    pub is_elsewhere: bool,
    pub request: Request,
    pub in_prefix: Option<Held>,
    pub catalog: Option<String>,
    /// They may hold passwords, so they have a `Delivery` of their own.
    #[serde(skip)]
    pub variables: BTreeMap<String, String>,
    pub lock_timeout_seconds: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    /// Ask the live index, plan again with its answer, and run that plan.
    Install,
    /// The same for the remedies of `doctor --fix`.
    Fix(Vec<Remedy>),
    /// Only the asking and planning.
    Resolve,
    /// Download what the plan needs into this folder.
    Bundle(String),
    /// Run the plan as it is.
    Steps,
    /// Make this toolkit the active one.
    Use(Version),
    Uninstall(Removal),
}

/// Set by Ctrl-C, `kill` or a closed terminal, none of which then ends the process.
pub fn cancel_signal() -> Result<Arc<AtomicBool>> {
    let cancelled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, cancelled.clone())?;
    }
    Ok(cancelled)
}

impl Job {
    /// Reads the line that `start` sends.
    pub fn from_line(line: &str) -> Result<Self> {
        let (job, delivery): (Self, Delivery) = serde_json::from_str(line)?;
        Ok(Self {
            variables: delivery.receive()?,
            ..job
        })
    }

    pub fn changes_machine(&self) -> bool {
        !matches!(self.work, Work::Resolve | Work::Bundle(_))
    }

    pub fn needs_root(&self) -> bool {
        self.plan.needs_root() && self.changes_machine()
    }

    /// Returns once the worker runs, so sudo has had the terminal to itself for its prompt.
    pub fn start(&self, host: &Host) -> Result<Running> {
        let uses_sudo = self.needs_root() && !host.is_root();
        let program = std::env::current_exe()?;
        let mut command = Command::new(if uses_sudo {
            "sudo".as_ref()
        } else {
            program.as_os_str()
        });
        if uses_sudo {
            let can_ask = std::io::stdin().is_terminal() || std::io::stderr().is_terminal();
            command
                .args((!can_ask).then_some("--non-interactive"))
                .arg("--")
                .args(way_to_run_as_root(&program));
        }
        let no_root = |cause: &str| {
            Error::refused(format!("this needs root, and {cause}"))
                .hint("run it as root, or print the commands with `--dry-run` for someone who can")
        };
        let (delivery, _socket_folder) = if uses_sudo {
            Delivery::past_sudo(&self.variables)?
        } else {
            (Delivery::Inline(self.variables.clone()), None)
        };
        let spawned = command
            .arg(WORKER_COMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn();
        let mut child = spawned.map_err(|error| {
            if uses_sudo {
                no_root(&format!("sudo could not be started: {error}"))
            } else {
                error.into()
            }
        })?;
        let (mut input, output) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .ok_or_else(|| Error::failed("the worker has no pipes"))?;

        // If sudo has already given up, the missing first event says so.
        let _ = writeln!(input, "{}", serde_json::to_string(&(self, delivery))?);
        let mut events = BufReader::new(output)
            .lines()
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_str::<Event>(&line).ok());
        let Some(first) = events.next() else {
            let status = child.wait()?;
            return Err(match status.code() {
                None => Error::cancelled(),
                Some(CANNOT_RUN | NOT_FOUND) if uses_sudo => Error::refused(format!(
                    "root cannot run {}",
                    program.display()
                ))
                .hint(
                    "copy it to /tmp, install it from there into /usr/local/bin, and run that one",
                ),
                Some(_) if uses_sudo => no_root("sudo did not grant it"),
                Some(_) => Error::failed("the worker process did not start"),
            });
        };
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let mut ending = Event::Failed(
                Error::failed("the worker process was killed")
                    .hint("run the same command again to continue"),
            );
            for event in [first].into_iter().chain(events) {
                match event {
                    Event::Finished | Event::Failed(_) => ending = event,
                    _ => {
                        let _ = sender.send(event);
                    }
                }
            }
            // The end is announced only once the worker has gone, and its lock with it.
            let _ = child.wait();
            let _ = sender.send(ending);
        });
        Ok(Running {
            events: receiver,
            input: Some(input),
        })
    }
}

/// On NFS with `root_squash`, root cannot enter a private home folder. It can still reach the file that we run from.
fn way_to_run_as_root(program: &Path) -> Vec<OsString> {
    let is_public = |path: &Path| {
        path.metadata()
            .is_ok_and(|found| found.permissions().mode() & 0o001 != 0)
    };
    if program.ancestors().all(is_public) {
        return vec![program.into()];
    }
    // By way of `env`, because sudo may resolve a link itself.
    vec![
        "env".into(),
        format!("/proc/{}/exe", std::process::id()).into(),
    ]
}

pub struct Running {
    /// The last one is `Finished` or `Failed`.
    pub events: Receiver<Event>,
    input: Option<ChildStdin>,
}

impl Running {
    /// Closes the worker's input, just as this process dying would.
    pub fn cancel(&mut self) {
        self.input = None;
    }
}
