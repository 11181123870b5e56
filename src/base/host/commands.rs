//! Starting programs, and asking them short questions.

use std::ffi::OsStr;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::Host;

const QUERY_TIME_LIMIT: Duration = Duration::from_secs(60);
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

impl Host {
    /// A command that speaks English, cannot prompt, and finds `/usr/sbin` for any user.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let path = match self.variable("PATH") {
            Some(path) => format!("{path}:{SYSTEM_PATH}"),
            None => SYSTEM_PATH.into(),
        };
        let mut command = Command::new(program);
        command
            .envs(self.proxy_variables())
            .env("PATH", path)
            .env("LC_ALL", "C.UTF-8")
            .env_remove("LANGUAGE")
            .stdin(Stdio::null());
        command
    }

    /// A command with the user's own language, PATH and input, such as sudo.
    pub fn interactive_command(&self, program: impl AsRef<OsStr>) -> Command {
        Command::new(program)
    }

    /// What one of the machine's own programs prints. A system that is only mounted here is never run.
    pub fn own_output(&self, program: &str, arguments: &[&str]) -> Option<String> {
        if self.sysroot.is_some() {
            return None;
        }
        self.output(program, arguments)
    }

    /// What a successful query printed.
    pub fn output(&self, program: &str, arguments: &[&str]) -> Option<String> {
        let output = self.query(program, arguments)?;
        if !output.status.success() {
            return None;
        }
        Some(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// `None` if it could not be started, or did not end in time.
    pub fn query(&self, program: &str, arguments: &[&str]) -> Option<Output> {
        let child = self
            .command(program)
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let pid = Pid::from_child(&child);
        let output = within_time_limit(move || child.wait_with_output());
        if output.is_none() {
            let _ = kill_process(pid, Signal::KILL);
        }
        output?.ok()
    }
}

/// A question to a hung driver or a locked database may never return. It is then left behind on its thread.
pub fn within_time_limit<T: Send + 'static>(
    question: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, answer) = mpsc::channel();
    std::thread::spawn(move || sender.send(question()));
    answer.recv_timeout(QUERY_TIME_LIMIT).ok()
}
