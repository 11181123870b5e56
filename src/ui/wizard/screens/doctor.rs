//! What doctor found: the chain from the card to the program, and each problem with its remedy.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::ending;
use super::page::Page;
use super::pane::Pane;
use super::style::{self, Lines};
use crate::base::text;
use crate::doctor::{Finding, Row, Status};
use crate::ui::wizard::state::Wizard;
use crate::ui::wizard::words::without_options;
use crate::verify::Check;

pub fn draw(page: &mut Page) {
    let wizard = page.wizard;
    let diagnosis = &wizard.health.diagnosis;
    let checks = wizard.outcome.iter().flat_map(|outcome| &outcome.checks);
    let failed: Vec<&Check> = checks.filter(|check| check.has_failed()).collect();
    let title = match wizard.problems().count() {
        0 if !failed.is_empty() => "The GPU failed its test, and no cause was found".into(),
        0 => "No problem was found".into(),
        count => format!("Found {}", text::count(count, "problem")),
    };
    page.main.heading(&title, "");
    let pane = &page.main;
    let findings = diagnosis.problems().into_iter().chain(diagnosis.notes());
    let mut blocks: Vec<Lines> = findings
        .map(|finding| self::finding(pane, wizard, finding))
        .collect();
    if wizard.problems().next().is_none() && !failed.is_empty() {
        let checks = failed.iter().flat_map(|check| ending::check(pane, check));
        let report = pane.prose("`cuda-wizard report` writes a text for a support ticket.");
        blocks.splice(..0, [checks.collect(), report]);
    }
    for install in &diagnosis.other_installs {
        let words = format!(
            "cuda-wizard did not install {}. To remove that:",
            install.what
        );
        blocks.push(
            [
                pane.marked(style::dot(), &words),
                pane.command(&install.removal),
            ]
            .concat(),
        );
    }
    match &mut page.side {
        Some(side) => side.add(|pane| checklist(pane, wizard)),
        None => blocks.push(checklist(pane, wizard)),
    }
    page.text_and_buttons(blocks.join(&Line::default()));
}

fn finding(pane: &Pane, wizard: &Wizard, finding: &Finding) -> Lines {
    if wizard.only_waits_for_reboot(finding) {
        return style::bold(pane.marked(
            style::half(),
            "The driver is installed, and waits for a reboot.",
        ));
    }
    let mark = if finding.is_note {
        style::warning()
    } else {
        style::cross()
    };
    let remedy = match (without_options(&finding.remedy), finding.fix) {
        (Some(remedy), Some(_)) => format!("{remedy} Or choose Plan the fixes."),
        (Some(remedy), None) => remedy,
        (None, Some(_)) => "Choose Plan the fixes.".into(),
        (None, None) => "Choose Change what is installed.".into(),
    };
    [
        style::bold(pane.marked(mark, &text::sentence(&finding.cause.to_string()))),
        pane.marked("  Seen    ".dim(), &text::sentence(&finding.evidence)),
        pane.marked("  Remedy  ".dim(), &remedy),
    ]
    .concat()
}

/// Each link with what was seen of it.
pub fn checklist(pane: &Pane, wizard: &Wizard) -> Lines {
    let rows = &wizard.health.diagnosis.rows;
    let title_width = rows
        .iter()
        .map(|row| row.link.title().len() + 2)
        .max()
        .unwrap_or(0);
    let mut lines = Lines::new();
    for row in rows {
        let detail = without_options(&row.detail()).unwrap_or_default();
        let mut own = pane.marked(
            " ".repeat(title_width + 2).into(),
            detail.trim_end_matches('.'),
        );
        if row.status() == Status::Skipped {
            own = style::dim(own);
        }
        if let Some(first) = own.first_mut() {
            first.spans.splice(
                ..1,
                [
                    mark(wizard, row),
                    format!("{:title_width$}", row.link.title()).into(),
                ],
            );
        }
        lines.extend(own);
    }
    lines
}

/// Only the marks and the titles of the links that were examined.
pub fn chain(pane: &Pane, wizard: &Wizard) -> Lines {
    let mut lines = Lines::new();
    for row in wizard
        .health
        .diagnosis
        .rows
        .iter()
        .filter(|row| row.status() != Status::Skipped)
    {
        let link = [mark(wizard, row), format!("{}  ", row.link.title()).into()];
        match lines.last_mut() {
            Some(line) if line.width() + row.link.title().len() + 2 <= pane.width() => {
                line.extend(link)
            }
            _ => lines.push(Vec::from(link).into()),
        }
    }
    lines
}

fn mark(wizard: &Wizard, row: &Row) -> Span<'static> {
    match row.status() {
        Status::Passed => style::tick(),
        Status::Skipped => style::dot(),
        Status::Failed
            if row
                .problems()
                .all(|problem| wizard.only_waits_for_reboot(problem)) =>
        {
            style::half()
        }
        Status::Failed => style::cross(),
    }
}
