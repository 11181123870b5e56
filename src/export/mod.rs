//! A plan in the forms that people take away: a script, a Dockerfile, a playbook or user data.

mod ansible;
mod commands;
mod docker;
mod dockerfile;
mod edits;
mod prefix;
mod script;
mod yaml;

pub use ansible::ansible;
pub use dockerfile::dockerfile;
pub use script::{cloud_init, script, statements, steps};

use crate::base::text;
use crate::steps::Plan;

const UNLIKE_A_RUN: &str = "Unlike a real run, this keeps no journal for `uninstall` and does not undo a step that fails or verify the result.";

/// A plan with the words that introduce it.
pub struct Document<'a> {
    pub title: String,
    pub plan: &'a Plan,
    /// What the live repositories said, if they were asked.
    pub resolved: Vec<String>,
    /// Shown last, such as the `pip install` line.
    pub closing: Vec<String>,
}

impl Document<'_> {
    fn header(&self) -> String {
        let notes = self
            .plan
            .notes
            .iter()
            .map(|note| format!("#\n{}", comment(note)));
        let resolved = self.resolved.iter().enumerate().map(|(index, line)| {
            format!("{}{}", if index == 0 { "#\n" } else { "" }, comment(line))
        });
        let installs = self
            .plan
            .transactions()
            .any(|transaction| transaction.is_held());
        let difference = installs.then(|| format!("#\n{}", comment(UNLIKE_A_RUN)));
        [comment(&self.title)]
            .into_iter()
            .chain(notes)
            .chain(difference)
            .chain(resolved)
            .collect()
    }

    fn footer(&self) -> String {
        self.plan
            .advice
            .iter()
            .map(|advice| comment(advice))
            .chain(
                self.closing
                    .iter()
                    .map(|line| format!("# {}\n", text::printable(line))),
            )
            .collect()
    }
}

fn comment(prose: &str) -> String {
    text::wrap(prose, 98)
        .iter()
        .map(|line| format!("# {line}\n"))
        .collect()
}
