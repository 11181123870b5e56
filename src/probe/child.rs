//! Running a check's program with a time limit.

use std::io::{Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::base::host::Host;

const OUTPUT_LIMIT: u64 = 1 << 20;
const LINE_LIMIT: usize = 300;

#[derive(Clone, Debug)]
pub struct Finished {
    pub output: String,
    pub trouble: Option<Trouble>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Trouble {
    #[error("could not be started: {0}")]
    NotStarted(String),
    #[error("failed")]
    Failed,
    #[error("crashed with signal {signal}")]
    Crashed { signal: i32 },
    #[error("did not finish within {}", humantime::format_duration(*.0))]
    TimedOut(Duration),
}

impl Finished {
    /// How it went wrong, with the line most likely to name the cause.
    pub fn complaint(&self) -> String {
        let trouble = self.trouble.iter().map(Trouble::to_string);
        let line = self.telling_line().map(String::from);
        trouble.chain(line).collect::<Vec<_>>().join(": ")
    }

    /// The same for Python, which names the cause last.
    pub fn ending(&self) -> String {
        let trouble = self.trouble.iter().map(Trouble::to_string);
        let line = self
            .output
            .lines()
            .map(str::trim)
            .rfind(|line| !line.is_empty());
        trouble
            .chain(line.map(|line| line.chars().take(LINE_LIMIT).collect()))
            .collect::<Vec<_>>()
            .join(": ")
    }

    fn telling_line(&self) -> Option<&str> {
        const SIGNS: [&str; 4] = ["error", "fatal", "Unable", "not set up"];
        let mut lines = self
            .output
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('{'));
        lines
            .clone()
            .find(|line| SIGNS.iter().any(|sign| line.contains(sign)))
            .or(lines.next_back())
    }
}

pub fn run(host: &Host, command: &mut Command, limit: Duration) -> Finished {
    run_or_error(host, command, limit).unwrap_or_else(|error| Finished {
        output: String::new(),
        trouble: Some(Trouble::NotStarted(error.to_string())),
    })
}

fn run_or_error(host: &Host, command: &mut Command, limit: Duration) -> std::io::Result<Finished> {
    let mut spool = host.unnamed_file()?;
    let mut child = command
        .stdout(spool.try_clone()?)
        .stderr(spool.try_clone()?)
        .process_group(0)
        .spawn()?;
    let trouble = wait(&mut child, limit)?;
    let mut output = Vec::new();
    spool.rewind()?;
    spool.take(OUTPUT_LIMIT).read_to_end(&mut output)?;
    Ok(Finished {
        output: String::from_utf8_lossy(&output).into_owned(),
        trouble,
    })
}

fn wait(child: &mut Child, limit: Duration) -> std::io::Result<Option<Trouble>> {
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(match status.signal() {
                Some(signal) => Some(Trouble::Crashed { signal }),
                None => (!status.success()).then_some(Trouble::Failed),
            });
        }
        if start.elapsed() > limit {
            // Not waited for: a process stuck in the driver cannot be reaped.
            let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
            return Ok(Some(Trouble::TimedOut(limit)));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}
