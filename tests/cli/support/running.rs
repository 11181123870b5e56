//! Running the binary, and judging what it printed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_cuda-wizard");

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Splits at spaces; `~` stands for a space inside an argument.
fn arguments(line: &str) -> Vec<String> {
    line.split_whitespace()
        .map(|word| word.replace('~', " "))
        .collect()
}

pub fn command(line: &str) -> Command {
    let mut command = Command::new(BINARY);
    command
        .args(arguments(line))
        .env_clear()
        .stdin(Stdio::null());
    command.env(
        "PATH",
        format!("{}:/usr/bin:/bin", project("tests/cli/bin").display()),
    );
    command
}

pub fn run(line: &str) -> Ran {
    Ran::of(&mut command(line))
}

/// The built-in catalog, as a user gets it to edit.
pub fn catalog_text() -> &'static str {
    static TEXT: LazyLock<String> = LazyLock::new(|| run("catalog").exits(0).stdout);
    &TEXT
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Ignores how lines were wrapped or continued.
    fn flat(&self) -> String {
        let text = format!("{}\n{}", self.stdout, self.stderr)
            .replace("\\\n", "")
            .replace("\n# ", " ");
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn says(self, phrase: &str) -> Self {
        assert!(
            self.flat().contains(phrase),
            "no `{phrase}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn omits(self, phrase: &str) -> Self {
        assert!(
            !self.flat().contains(phrase),
            "`{phrase}` is in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// Such as `12.6 9.5.0.50 install 580 open`.
    #[track_caller]
    pub fn selection(&self) -> String {
        let selection = &self.json()["selection"];
        let driver = &selection["driver"];
        let is_new = driver["action"] == "install" || driver["action"] == "replace";
        let parts = [
            &selection["cuda"],
            &selection["cudnn"],
            &driver["action"],
            &driver["branch"],
            &driver["modules"],
        ];
        let words: Vec<String> = parts
            .iter()
            .take(if is_new { 5 } else { 3 })
            .map(|part| part.to_string().replace('"', ""))
            .collect();
        words.join(" ")
    }
}
