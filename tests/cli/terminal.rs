//! The binary in a real pseudo-terminal.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{BINARY, System};

struct Session {
    child: Box<dyn Child + Send + Sync>,
    terminal: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    screen: vt100::Parser,
}

fn spawn(
    system: &System,
    arguments: &[&str],
) -> (Box<dyn Child + Send + Sync>, Box<dyn MasterPty + Send>) {
    let pair = portable_pty::native_pty_system()
        .openpty(PtySize {
            rows: 24,
            cols: 80,
            ..PtySize::default()
        })
        .unwrap();
    let mut command = CommandBuilder::new(BINARY);
    command.args(["--sysroot", "."].iter().chain(arguments));
    command.cwd(system.root.path());
    command.env("TERM", "xterm-256color");
    command.env_remove("NO_COLOR");
    (pair.slave.spawn_command(command).unwrap(), pair.master)
}

impl Session {
    fn on(system: &System) -> Self {
        Self::with(system, &[])
    }

    fn with(system: &System, arguments: &[&str]) -> Self {
        let (child, terminal) = spawn(system, arguments);
        let mut reader = terminal.try_clone_reader().unwrap();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut block = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut block) {
                let _ = sender.send(block[..length].to_vec());
            }
        });
        Self {
            child,
            keys: terminal.take_writer().unwrap(),
            terminal,
            output,
            screen: vt100::Parser::default(),
        }
    }

    #[track_caller]
    fn sees(&mut self, phrase: &str) -> &mut Self {
        while !self.screen.screen().contents().contains(phrase) {
            match self.output.recv_timeout(Duration::from_secs(60)) {
                Ok(bytes) => self.screen.process(&bytes),
                Err(_) => panic!("no `{phrase}` on:\n{}", self.screen.screen().contents()),
            }
        }
        self
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn ends_with(&mut self, summary: &str, code: u32) {
        self.sees(summary);
        assert_eq!(self.child.wait().unwrap().exit_code(), code);
        assert!(!self.screen.screen().alternate_screen() && !self.screen.screen().hide_cursor());
        assert!(
            format!("{:?}", self.terminal.get_termios().unwrap().local_flags).contains("ICANON")
        );
    }
}

#[test]
fn with_no_gpu_on_an_unsupported_system_it_leads_to_a_real_plan() {
    let system = System::with_os_release("ID=gentoo\nPRETTY_NAME=\"Gentoo Linux\"\n")
        .file("/install-cuda.sh", "mine");
    let mut session = Session::on(&system);
    session
        .sees("No NVIDIA GPU was found on Gentoo Linux")
        .types("2")
        .sees("Which GPU?")
        .types("\r")
        .sees("Plan for another system")
        .types("/another\r")
        .sees("Which system?")
        .types("j\r");
    session
        .sees("recommended")
        .types("\r")
        .sees("Save script")
        .types("\r")
        .sees("Saved the script")
        .types("q");
    session.ends_with("has not been run", 0);
    assert_eq!(
        std::fs::read_to_string(system.path("/install-cuda.sh")).unwrap(),
        "mine"
    );
    assert_eq!(
        std::fs::read_to_string(system.path("/install-cuda-2.sh")).unwrap(),
        crate::support::run("--dry-run --os ubuntu-22.04 --gpu rtx4090").stdout
    );
}

#[test]
fn every_way_out_restores_the_terminal() {
    let system = System::ubuntu("24.04").gpu("2684");
    for keys in ["q", "\x03"] {
        Session::on(&system)
            .sees("GeForce RTX 4090")
            .types(keys)
            .ends_with("nothing was changed", 130);
    }
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let mut session = Session::on(&system);
        let pid = session.sees("GeForce RTX 4090").child.process_id().unwrap();
        kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
        session.ends_with("nothing was changed", 130);
    }
}

#[test]
fn a_tiny_window_does_not_crash_it() {
    let system = System::ubuntu("24.04").gpu("2684");
    let mut session = Session::on(&system);
    session
        .sees("GeForce RTX 4090")
        .terminal
        .resize(PtySize {
            rows: 2,
            cols: 5,
            ..PtySize::default()
        })
        .unwrap();
    session
        .types("\r\r\rq")
        .ends_with("nothing was changed", 130);
}

#[test]
fn a_terminal_that_goes_away_ends_it() {
    let system = System::ubuntu("24.04").gpu("2684");
    let (mut child, terminal) = spawn(&system, &[]);
    let mut reader = terminal.try_clone_reader().unwrap();
    let (mut screen, mut block) = (vt100::Parser::default(), [0; 4096]);
    while !screen.screen().contents().contains("GeForce RTX 4090") {
        let length = reader.read(&mut block).unwrap();
        screen.process(&block[..length]);
    }
    let pid = Pid::from_raw(child.process_id().unwrap() as i32).unwrap();
    drop((reader, terminal));
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait().unwrap().exit_code()));
    let code = ended
        .recv_timeout(Duration::from_secs(60))
        .inspect_err(|_| kill_process(pid, Signal::KILL).unwrap());
    assert_eq!(code, Ok(130));
}

#[test]
fn long_lines_break_between_words_and_commands_stay_whole() {
    let system = System::ubuntu("18.04").gpu("2684");
    let mut session = Session::with(&system, &["--dry-run"]);
    let screen = session.sees("into a folder").screen.screen();
    assert!(
        screen.contents().contains("`--prefix DIR`") && (0..24).all(|row| !screen.row_wrapped(row))
    );
}

#[test]
fn plain_output_has_colour_on_a_terminal_and_none_in_a_pipe() {
    let system = System::ubuntu("24.04").gpu("2684");
    let mut session = Session::with(&system, &["use", "nonsense"]);
    let first = session.sees("hint:").screen.screen().cell(0, 0).unwrap();
    assert_eq!(
        (first.contents(), first.fgcolor()),
        ("e", vt100::Color::Idx(1))
    );
    system.run("use nonsense").omits("\x1b");
}
