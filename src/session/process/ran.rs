//! What a finished command printed, and the error that it makes if it failed.

use crate::base::error::{Error, Result};

const COMPLAINT_SIGNS: [&str; 8] = [
    "E: ",
    "Error",
    "error",
    "Problem",
    "Depends:",
    "Conflicts:",
    "Breaks:",
    "No match",
];
const FULL_DISK_SIGNS: [&str; 4] = [
    "No space left",
    "enough free space",
    "more space needed",
    "disk full",
];
/// How apt's lines for progress bars start.
const PROGRESS_PREFIXES: [&str; 2] = ["pm", "dl"];
const MAX_COMPLAINT_LINES: usize = 8;
const LAST_LINES: usize = 4;

#[derive(Default)]
pub struct Ran {
    pub succeeded: bool,
    /// It was stopped because its download had all but ceased.
    pub has_stalled: bool,
    pub lines: Vec<String>,
    pub(super) program: String,
}

impl Ran {
    pub fn or_fail(self) -> Result<Self> {
        if !self.succeeded {
            return Err(self.failure());
        }
        Ok(self)
    }

    pub fn failure(&self) -> Error {
        let hint = if self.mentions(&FULL_DISK_SIGNS) {
            "free some disk space, then run the same command again"
        } else {
            "fix the cause above, then run the same command again to continue"
        };
        Error::failed(format!("{} failed:{}", self.program, self.complaint())).hint(hint)
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        self.lines.iter().any(|line| has_any(line, phrases))
    }

    /// The lines that say what went wrong, or failing those the last few.
    pub fn complaint(&self) -> String {
        let lines = self.lines.iter().map(String::as_str);
        let for_people: Vec<&str> = lines.filter(|line| is_for_people(line)).collect();
        let mut shown = complaints_among(&for_people);
        if shown.is_empty() {
            shown = for_people[for_people.len().saturating_sub(LAST_LINES)..].to_vec();
        }
        shown
            .iter()
            .map(|line| format!("\n  {}", line.trim()))
            .collect()
    }
}

fn is_for_people(line: &str) -> bool {
    let is_progress = PROGRESS_PREFIXES
        .iter()
        .any(|prefix| line.starts_with(prefix));
    !is_progress && !line.trim().is_empty()
}

/// The indented lines after a complaint belong to it: they often give the cause.
fn complaints_among<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let mut complaints = Vec::new();
    let mut is_in_complaint = false;
    for &line in lines {
        is_in_complaint =
            has_any(line, &COMPLAINT_SIGNS) || (is_in_complaint && line.starts_with(' '));
        if is_in_complaint {
            complaints.push(line);
        }
    }
    complaints.truncate(MAX_COMPLAINT_LINES);
    complaints
}

fn has_any(line: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| line.contains(phrase))
}
