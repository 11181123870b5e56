//! The words around an exported plan.

use crate::base::text;
use crate::steps::Plan;

const UNLIKE_A_RUN: &str = "Unlike a real run, this keeps no journal for `uninstall` and does not undo a step that fails or verify the result.";

const AFTER_A_NEW_DRIVER: &str =
    "Reboot to load the driver. Then `cuda-wizard verify` tests the GPU.";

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
    pub(super) fn header(&self) -> String {
        self.header_around(None)
    }

    pub(super) fn header_with_steps(&self) -> String {
        let steps = (1..).zip(&self.plan.steps);
        let lines =
            steps.map(|(number, step)| format!("# {number:3}  {}\n", text::printable(&step.title)));
        self.header_around(Some(lines.collect::<String>()).filter(|list| !list.is_empty()))
    }

    fn header_around(&self, steps: Option<String>) -> String {
        let mut paragraphs = vec![comment(&self.title)];
        paragraphs.extend(steps);
        paragraphs.extend(self.plan.notes_and_risks().iter().map(|note| comment(note)));
        if self.plan.steps.iter().any(|step| step.part_of.is_some()) {
            paragraphs.push(comment(UNLIKE_A_RUN));
        }
        if !self.resolved.is_empty() {
            paragraphs.push(self.resolved.iter().map(|line| comment(line)).collect());
        }
        paragraphs.join("#\n")
    }

    /// The closing lines are commands, so they are not wrapped.
    pub(super) fn footer(&self) -> String {
        let advice = self.plan.advice.iter().map(|advice| comment(advice));
        let closing = self
            .closing
            .iter()
            .map(|line| format!("# {}\n", text::printable(line)));
        let reboot = self.plan.new_driver().map(|_| comment(AFTER_A_NEW_DRIVER));
        reboot.into_iter().chain(advice).chain(closing).collect()
    }
}

pub fn comment(prose: &str) -> String {
    text::wrap(prose, 98)
        .iter()
        .map(|line| format!("# {line}\n"))
        .collect()
}
