//! What a plan does to the machine: the body of the review, and of the preview beside a list.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::page::after_a_gap;
use super::pane::{Pane, label};
use super::style::{self, GOOD, Lines, WARNING};
use crate::app::Proposal;
use crate::app::overview::{self, Disk, ProductRow, Touched};
use crate::base::text;
use crate::ui::wizard::state::Wizard;

const BAR_WIDTH: usize = 14;
const MOST_NAMED_PACKAGES: usize = 3;

/// For a row that has not been chosen yet.
pub fn preview(pane: &Pane, wizard: &Wizard, proposal: &Proposal) -> Lines {
    let catalog = &wizard.context.catalog;
    if !proposal.has_steps() {
        return pane.prose(&nothing_to_do(proposal));
    }
    let mut rows = Lines::new();
    rows.extend(
        overview::download(catalog, proposal)
            .iter()
            .flat_map(|size| pane.row("Download", &size.to_string())),
    );
    rows.extend(
        overview::disk(catalog, proposal)
            .iter()
            .flat_map(|disk| self::disk(pane, disk)),
    );
    rows.extend(pane.row("Reboot", reboot(proposal)));
    [
        products(pane, wizard, proposal),
        after_a_gap(rows),
        after_a_gap(notes(pane, proposal)),
        after_a_gap(steps(pane, proposal)),
    ]
    .concat()
}

pub fn nothing_to_do(proposal: &Proposal) -> String {
    let job = &proposal.job;
    let Some(selection) = &proposal.selection else {
        return "There is nothing to do.".into();
    };
    let goals = text::list(selection.goals.iter().map(|goal| &goal.title), "and");
    let need = if selection.goals.len() == 1 {
        "needs"
    } else {
        "need"
    };
    let has = match selection.software() {
        _ if job.request.is_upgrade() => {
            "The repositories have no newer fixes for what is installed.".into()
        }
        _ if job.request.rollback().is_some() => {
            "The machine is already as it was before that run.".into()
        }
        _ if goals.is_empty() => format!("This machine already has {selection}."),
        software if software.is_empty() => format!("Your driver is all that {goals} {need}."),
        _ => format!("This machine already has all that {goals} {need}."),
    };
    if proposal.commands().is_empty() {
        return has;
    }
    format!("{has} Next you get the commands that install {goals}.")
}

/// A row for each product, or the plan's steps where it changes none.
pub fn products(pane: &Pane, wizard: &Wizard, proposal: &Proposal) -> Lines {
    let rows = overview::products(&wizard.context.catalog, proposal);
    if rows.is_empty() {
        let steps = proposal.job.plan.steps.iter();
        return steps
            .flat_map(|step| pane.marked(style::dot(), &step.title))
            .collect();
    }
    let size = |row: &ProductRow| text::list(row.size, "");
    let widest = |cell: &dyn Fn(&ProductRow) -> String| {
        rows.iter()
            .map(|row| cell(row).chars().count())
            .max()
            .unwrap_or(0)
    };
    let title_width = (widest(&|row| row.title.clone()) + 2).max(label("").width());
    let now_width = widest(&|row| row.now.clone()).max("now".len());
    let after_width = widest(&|row| text::list(&row.after, "")).max("after".len());
    let size_width = widest(&size);
    let without_sizes = title_width + now_width + " → ".chars().count() + after_width;
    if without_sizes > pane.width() {
        let sentence =
            |row: &ProductRow| format!("{} → {}", row.now, row.after.as_deref().unwrap_or("stays"));
        return rows
            .iter()
            .flat_map(|row| pane.marked(format!("{}  ", row.title).bold(), &sentence(row)))
            .collect();
    }
    let has_sizes = without_sizes + 3 + size_width <= pane.width();
    let mut lines =
        vec![Line::from(format!("{:title_width$}{:now_width$}   after", "", "now")).dim()];
    for row in &rows {
        let mut line = Line::from(vec![
            format!("{:title_width$}", row.title).bold(),
            format!("{:now_width$}", text::printable(&row.now)).into(),
        ]);
        match &row.after {
            Some(after) => line.extend([" → ".dim(), format!("{after:after_width$}").fg(GOOD)]),
            None => line.push_span("   stays".dim()),
        }
        if has_sizes && row.after.is_some() {
            line.push_span(format!("   {:>size_width$}", size(row)));
        }
        lines.push(line);
    }
    lines
}

pub fn disk(pane: &Pane, disk: &Disk) -> Lines {
    let colour = if disk.is_tight() { WARNING } else { GOOD };
    let words = format!(
        "{}, with {} free in {}",
        disk.needed,
        text::bytes(disk.free),
        disk.folder
    );
    let mut gauge = Line::from(label("Disk"));
    gauge.extend(style::bar(
        (disk.needed.bytes, disk.free),
        BAR_WIDTH,
        colour,
    ));
    if gauge.width() + 1 + words.len() > pane.width() {
        return [vec![gauge], pane.row("", &words)].concat();
    }
    let words = Span::from(format!(" {words}"));
    gauge.push_span(if disk.is_tight() {
        words.fg(WARNING).bold()
    } else {
        words
    });
    vec![gauge]
}

pub fn removals(pane: &Pane, proposal: &Proposal, freed_bytes: Option<u64>) -> Lines {
    let names = overview::removals(proposal);
    let what = match names.len() {
        0 => return Vec::new(),
        1..=MOST_NAMED_PACKAGES => text::list(&names, "and"),
        count => text::count(count, "package"),
    };
    let freed = freed_bytes.map(|bytes| format!(", which frees {}", text::bytes(bytes)));
    pane.row("Removes", &format!("{what}{}", freed.unwrap_or_default()))
}

pub fn reboot(proposal: &Proposal) -> &'static str {
    overview::reboot(proposal).unwrap_or("Not needed")
}

pub fn notes(pane: &Pane, proposal: &Proposal) -> Lines {
    pane.notes(style::dot(), &proposal.job.plan.notes)
}

fn steps(pane: &Pane, proposal: &Proposal) -> Lines {
    let steps = (1..).zip(&proposal.job.plan.steps);
    let titles =
        steps.flat_map(|(number, step)| pane.marked(format!("{number:2} ").dim(), &step.title));
    [pane.section("Steps")].into_iter().chain(titles).collect()
}

pub fn files_and_services(pane: &Pane, touched: &Touched) -> Lines {
    let mut lines = Lines::new();
    for (title, entries) in [("Files", &touched.files), ("Services", &touched.services)] {
        lines.extend((!entries.is_empty()).then(|| pane.section(title)));
        lines.extend(pane.rows(entries));
    }
    lines
}
