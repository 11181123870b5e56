//! Writing words so that a shell reads them back as the same text.

/// Stands for the running kernel's release in plans for a machine that was only described.
pub const KERNEL: &str = "$(uname -r)";

pub fn quote(word: &str) -> String {
    let is_plain = |text: &str| {
        text.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./:=+,@%".contains(c))
    };
    if !word.is_empty() && is_plain(word) {
        word.into()
    } else if word.contains(KERNEL) && is_plain(&word.replace(KERNEL, "")) {
        format!("\"{word}\"")
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

pub fn join(words: &[impl AsRef<str>]) -> String {
    words
        .iter()
        .map(|word| quote(word.as_ref()))
        .collect::<Vec<_>>()
        .join(" ")
}

/// A command line from words of any string type.
#[macro_export]
macro_rules! words {
    ($($word:expr),* $(,)?) => { Vec::from([$($word.to_string()),*]) };
}

/// How statements are written for one kind of script.
#[derive(Clone, Copy)]
pub struct Bash {
    /// `sudo `, or nothing where the shell is root's.
    pub sudo: &'static str,
    /// A Dockerfile's `RUN` is one line, with no here-documents.
    pub is_multiline: bool,
}

impl Bash {
    pub fn as_root(self, command: &[String]) -> String {
        format!("{}{}", self.sudo, join(command))
    }

    pub fn in_loop(self, head: &str, body: &[String], tail: &str) -> String {
        if self.is_multiline {
            format!("{head}; do\n  {}\ndone{tail}", body.join("\n  "))
        } else {
            format!("{head}; do {}; done{tail}", body.join("; "))
        }
    }

    /// Copies `source`, which is already written for the shell, for all to read. A link at `path` stays.
    pub fn copy(self, source: &str, path: &str) -> String {
        let (sudo, path) = (self.sudo, quote(path));
        format!("{sudo}install -D -m 644 {source} \"$(readlink -m {path})\"")
    }

    pub fn write(self, contents: &str, writer: &str) -> String {
        let lines: Vec<&str> = contents.lines().collect();
        if self.is_multiline && !lines.contains(&"EOF") {
            format!("{writer} <<'EOF'\n{}\nEOF", lines.join("\n"))
        } else {
            format!("printf '%s\\n' {} | {writer}", join(&lines))
        }
    }
}
