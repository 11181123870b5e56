//! How it ended, and what to do next.

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::widgets::{ACCENT, Lines, Page, TROUBLE};
use crate::app::Outcome;
use crate::base::error::Exit;
use crate::base::text;
use crate::verify::{Check, Status};

pub fn draw(page: &mut Page) {
    page.buttons();
    let lines = match &page.wizard.outcome {
        Some(Ok(outcome)) => of_outcome(page, outcome),
        Some(Err(error)) => {
            page.heading("The run did not finish", "");
            page.error(error)
        }
        None => Vec::new(),
    };
    page.scrolled(lines);
}

fn of_outcome(page: &Page, outcome: &Outcome) -> Lines {
    let mark = if outcome.exit == Exit::Problem {
        "✗ ".fg(TROUBLE)
    } else {
        "✓ ".fg(ACCENT)
    };
    let mut lines: Lines = page
        .marked(mark, &outcome.headline)
        .into_iter()
        .map(Stylize::bold)
        .collect();
    if !outcome.checks.is_empty() {
        lines.push(Line::default());
    }
    for check in &outcome.checks {
        lines.extend(of_check(page, check));
    }
    if !outcome.next_steps.is_empty() {
        lines.extend([Line::default(), "What to do next".bold().into()]);
        lines.extend(
            outcome
                .next_steps
                .iter()
                .flat_map(|step| page.marked("→ ".fg(ACCENT), step)),
        );
    }
    if !outcome.commands.is_empty() {
        lines.extend([
            Line::default(),
            "To install the program, run these. Quit first, to copy them."
                .bold()
                .into(),
        ]);
        lines.extend(
            outcome
                .commands
                .iter()
                .flat_map(|command| of_command(page, command)),
        );
    }
    lines
}

/// A command that has to be broken is still one command when it is copied.
fn of_command(page: &Page, command: &str) -> Lines {
    let pieces = text::wrap(&text::printable(command), page.width().saturating_sub(4));
    let line = |(index, piece): (usize, &String)| {
        let prompt = if index == 0 { "$ " } else { "  " };
        let ending = if index + 1 < pieces.len() { " \\" } else { "" };
        Line::from(vec![prompt.fg(ACCENT), format!("{piece}{ending}").into()])
    };
    pieces.iter().enumerate().map(line).collect()
}

fn of_check(page: &Page, check: &Check) -> Lines {
    let word = format!("{:9}", check.status.word());
    let mark = match check.status {
        Status::Passed(_) => word.fg(ACCENT),
        Status::Failed(_) => word.fg(TROUBLE).bold(),
        Status::Skipped(_) => word.dim(),
    };
    let mut lines = page.marked(mark, &format!("{}: {}", check.name, check.detail()));
    if let Some(step) = check.next_step() {
        lines.extend(page.marked("         → ".into(), &step));
    }
    lines
}
