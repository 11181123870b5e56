//! Starting a command away from the terminal, and reading its lines on a thread.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};

use rustix::process::Pid;

use super::ToolBehaviour;
use crate::base::host::Host;

/// The pipe stays open for as long as any daemon that a package started, so its end is marked instead.
const END_MARK: &[u8] = b"\0end of output\0\n";
const STATUS_DESCRIPTOR: i32 = 3;
/// So that no line is wrapped.
const COLUMNS: &str = "200";

pub enum ChildMessage {
    Line(String),
    Ended(io::Result<ExitStatus>),
}

pub struct Spawned {
    /// Also that of its process group.
    pub pid: Pid,
    /// Every line that the command wrote, and then how it ended.
    pub reports: Receiver<ChildMessage>,
}

pub fn spawn(
    host: &Host,
    behaviour: &ToolBehaviour,
    program: &str,
    arguments: &[String],
    on_cancel: OnCancel,
) -> io::Result<Spawned> {
    let (mut output, input) = io::pipe()?;
    if on_cancel == OnCancel::Finish {
        output = relay(host, output)?;
    }
    let mut command = detached_command(host, program);
    command
        .args(arguments)
        .envs(behaviour.variables.iter().copied())
        .env("COLUMNS", COLUMNS)
        .stdout(input.try_clone()?)
        .stderr(input.try_clone()?);
    if arguments
        .iter()
        .any(|argument| Some(argument.as_str()) == behaviour.status_argument)
    {
        open_status_descriptor(&mut command);
    }
    let child = command.spawn()?;
    Ok(Spawned {
        pid: Pid::from_child(&child),
        reports: report_on(child, input, output),
    })
}

/// If we are killed, the second `cat` reads on, so that the command does not die of SIGPIPE.
fn relay(host: &Host, from: PipeReader) -> io::Result<PipeReader> {
    let (output, input) = io::pipe()?;
    let mut relay = detached_command(host, "sh")
        .args(["-c", "cat; exec cat >/dev/null"])
        .stdin(from)
        .stdout(input)
        .stderr(Stdio::null())
        .spawn()?;
    std::thread::spawn(move || relay.wait());
    Ok(output)
}

/// With no terminal, neither Ctrl-C nor a hang-up reaches the command.
fn detached_command(host: &Host, program: &str) -> Command {
    let mut command = host.command(program);
    command.current_dir("/");
    #[expect(unsafe_code)]
    // SAFETY: `setsid` is one async-signal-safe system call.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
    command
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

fn report_on(
    mut child: Child,
    mut input: PipeWriter,
    output: PipeReader,
) -> Receiver<ChildMessage> {
    let (sender, reports) = mpsc::channel();
    let waiter = std::thread::spawn(move || {
        let status = child.wait();
        let _ = input.write_all(END_MARK);
        status
    });
    std::thread::spawn(move || {
        let mut output = BufReader::new(output);
        send_lines(&mut output, &sender);
        if let Ok(status) = waiter.join() {
            let _ = sender.send(ChildMessage::Ended(status));
        }
    });
    reports
}

fn send_lines(output: &mut impl BufRead, sender: &Sender<ChildMessage>) {
    let mut bytes = Vec::new();
    while let Ok(1..) = output.read_until(b'\n', &mut bytes) {
        let last_line = bytes.strip_suffix(END_MARK);
        let line = last_line.unwrap_or(&bytes);
        if !line.is_empty() {
            let _ = sender.send(ChildMessage::Line(as_a_terminal_shows(line)));
        }
        if last_line.is_some() {
            return;
        }
        bytes.clear();
    }
}

/// What follows a carriage return replaces what came before it.
fn as_a_terminal_shows(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line);
    text.trim_end()
        .rsplit('\r')
        .next()
        .unwrap_or_default()
        .into()
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnCancel {
    Stop,
    /// The command changes the machine.
    Finish,
}
