//! Running a check's program with a time limit.

use std::io::{Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::Expected;
use crate::base::host::Host;

pub struct Finished {
    pub output: String,
    /// How it went wrong, such as `crashed with signal 6`.
    pub trouble: Option<String>,
}

impl Finished {
    /// The line most likely to name the cause.
    pub fn complaint(&self) -> String {
        let lines = || {
            self.output
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty() && !line.starts_with('{'))
        };
        let line = lines()
            .find(|line| {
                ["error", "fatal", "Unable", "not set up"]
                    .iter()
                    .any(|sign| line.contains(sign))
            })
            .or(lines().next_back());
        self.trouble
            .iter()
            .map(String::as_str)
            .chain(line)
            .collect::<Vec<_>>()
            .join(": ")
    }
}

/// `program` as a new login shell would run it.
pub fn command(host: &Host, expected: &Expected, program: &str) -> Command {
    let mut command = host.command(program);
    for (name, folder) in &expected.environment.prepend {
        command.env(
            name,
            host.variable(name)
                .map_or(folder.clone(), |rest| format!("{folder}:{rest}")),
        );
    }
    command.envs(expected.environment.set.iter().cloned());
    command
}

pub fn run(command: &mut Command, limit: Duration) -> Finished {
    run_or_error(command, limit).unwrap_or_else(|error| Finished {
        output: String::new(),
        trouble: Some(format!("could not be started: {error}")),
    })
}

fn run_or_error(command: &mut Command, limit: Duration) -> std::io::Result<Finished> {
    let mut spool = tempfile::tempfile()?;
    let mut child = command
        .stdout(spool.try_clone()?)
        .stderr(spool.try_clone()?)
        .process_group(0)
        .spawn()?;
    let start = Instant::now();
    let trouble = loop {
        match child.try_wait()? {
            Some(status) if status.success() => break None,
            Some(status) => {
                break Some(status.signal().map_or("failed".into(), |signal| {
                    format!("crashed with signal {signal}")
                }));
            }
            None if start.elapsed() > limit => {
                // Not waited for: a process stuck in the driver cannot be reaped.
                let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
                break Some(format!(
                    "did not finish within {}",
                    humantime::format_duration(limit)
                ));
            }
            None => std::thread::sleep(Duration::from_millis(10)),
        }
    };
    let mut output = Vec::new();
    spool.rewind()?;
    spool.take(1 << 20).read_to_end(&mut output)?;
    Ok(Finished {
        output: String::from_utf8_lossy(&output).into_owned(),
        trouble,
    })
}
