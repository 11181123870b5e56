//! What a finished command printed, and the error that it makes if it failed.

use super::behaviour::{ToolBehaviour, has_any};
use crate::base::error::{Error, Result};

const MAX_COMPLAINT_LINES: usize = 8;
const MAX_CONTINUATION_LINES: usize = 2;
const LAST_LINES: usize = 4;

#[derive(Default)]
pub struct Ran {
    pub succeeded: bool,
    /// The command was stopped because its download had all but ceased.
    pub has_stalled: bool,
    pub lines: Vec<String>,
    pub(super) program: String,
    pub(super) behaviour: ToolBehaviour,
}

impl Ran {
    pub fn or_fail(self) -> Result<Self> {
        if !self.succeeded {
            return Err(self.failure());
        }
        Ok(self)
    }

    pub fn failure(&self) -> Error {
        let is_disk_full = self
            .lines
            .iter()
            .any(|line| self.behaviour.tells_of_full_disk(line));
        let hint = if is_disk_full {
            "free some disk space, then try again"
        } else {
            "fix that cause, then try again"
        };
        let program = &self.program;
        Error::failed(format!("{program} failed: {}", self.cause())).hint(format!(
            "{hint}. `--verbose` shows all that {program} prints"
        ))
    }

    /// The one complaint that says most, on one line. The log has the others.
    pub fn cause(&self) -> String {
        let lines = self.for_people();
        let full_disk = lines
            .iter()
            .find(|line| self.behaviour.tells_of_full_disk(line));
        let complaints = complaints_among(&lines, &self.behaviour);
        let Some((first, rest)) = complaints.split_first().filter(|_| full_disk.is_none()) else {
            return full_disk
                .or(lines.last())
                .map_or("it gave no reason", |line| line.trim())
                .into();
        };
        let continuation = rest.iter().take_while(|line| line.starts_with(' '));
        let words = [first]
            .into_iter()
            .chain(continuation.take(MAX_CONTINUATION_LINES));
        words.map(|line| line.trim()).collect::<Vec<_>>().join(" ")
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        self.lines.iter().any(|line| has_any(line, phrases))
    }

    /// The lines that say what went wrong, or failing those the last few.
    pub fn complaint(&self) -> String {
        let for_people = self.for_people();
        let mut shown = complaints_among(&for_people, &self.behaviour);
        if shown.is_empty() {
            shown = for_people[for_people.len().saturating_sub(LAST_LINES)..].to_vec();
        }
        shown
            .iter()
            .map(|line| format!("\n  {}", line.trim()))
            .collect()
    }

    fn for_people(&self) -> Vec<&str> {
        let lines = self.lines.iter().map(String::as_str);
        lines
            .filter(|line| !self.behaviour.is_progress(line) && !line.trim().is_empty())
            .collect()
    }
}

/// The indented lines after a complaint belong to it: they often give the cause.
fn complaints_among<'a>(lines: &[&'a str], behaviour: &ToolBehaviour) -> Vec<&'a str> {
    let mut complaints = Vec::new();
    let mut is_in_complaint = false;
    for &line in lines {
        is_in_complaint =
            behaviour.is_complaint(line) || (is_in_complaint && line.starts_with(' '));
        if is_in_complaint {
            complaints.push(line);
        }
    }
    complaints.truncate(MAX_COMPLAINT_LINES);
    complaints
}
