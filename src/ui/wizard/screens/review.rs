//! The exact commands, before anything runs.

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::widgets::{ACCENT, Lines, Page, wrap_or_cut};
use crate::app::Proposal;
use crate::base::text;
use crate::export;
use crate::session::Resolved;
use crate::steps::{Plan, Step};

const LONGEST_WITHOUT_CONTENTS: usize = 3;

pub fn draw(page: &mut Page) {
    let Some(proposal) = &page.wizard.proposal else {
        return;
    };
    let plan = &proposal.job.plan;
    let title = if plan.steps.is_empty() {
        "Review: nothing to do".into()
    } else {
        format!("Review: {}", text::count(plan.steps.len(), "step"))
    };
    page.heading(
        &title,
        &proposal
            .selection
            .as_ref()
            .map_or(proposal.title.clone(), ToString::to_string),
    );
    page.buttons();

    let mut lines = overview(page, proposal);
    for (number, step) in (1..).zip(&plan.steps) {
        if !lines.is_empty() {
            lines.push(Line::default());
        }
        lines.extend(step_heading(page, number, step));
        lines.extend(commands(page, plan, step));
    }
    page.scrolled(lines);
}

/// What could surprise comes first, since a small window shows no more.
fn overview(page: &Page, proposal: &Proposal) -> Lines {
    let plan = &proposal.job.plan;
    let mut removes = Vec::new();
    let mut installs = Vec::new();
    for transaction in plan.transactions() {
        removes.extend(transaction.remove.clone());
        removes.extend(transaction.may_remove.clone());
        installs.extend(crate::packages::syntax(plan.manager).specs(transaction));
    }
    let mut blocks = vec![
        packages(page, "Removes   ", &removes),
        notes(page, proposal),
        contents(page, plan),
        packages(page, "Installs  ", &installs),
    ];
    blocks.retain(|block| !block.is_empty());
    blocks.join(&Line::default())
}

fn packages(page: &Page, label: &'static str, names: &[String]) -> Lines {
    if names.is_empty() {
        return Vec::new();
    }
    page.marked(label.dim(), &names.join(" "))
}

fn notes(page: &Page, proposal: &Proposal) -> Lines {
    let resolved = proposal.resolved.iter().flat_map(Resolved::summary);
    resolved
        .chain(proposal.job.plan.notes.clone())
        .flat_map(|note| page.marked("· ".dim(), &note))
        .collect()
}

fn contents(page: &Page, plan: &Plan) -> Lines {
    if plan.steps.len() <= LONGEST_WITHOUT_CONTENTS {
        return Vec::new();
    }
    (1..)
        .zip(&plan.steps)
        .flat_map(|(number, step)| page.marked(format!("{number:2}. ").fg(ACCENT), &step.title))
        .collect()
}

fn step_heading(page: &Page, number: usize, step: &Step) -> Lines {
    let title = page.marked(format!("{number}. ").fg(ACCENT), &step.title);
    let mut lines: Lines = title.into_iter().map(Stylize::bold).collect();
    if !step.reason.is_empty() {
        let reason = page.marked("   ".into(), &step.reason);
        lines.extend(reason.into_iter().map(Stylize::dim));
    }
    lines
}

fn commands(page: &Page, plan: &Plan, step: &Step) -> Lines {
    let width = page.width().saturating_sub(5);
    let statements = export::statements(plan, step);
    let mut lines = Lines::new();
    for line in statements.iter().flat_map(|statement| statement.lines()) {
        for (index, piece) in wrap_or_cut(line, width).iter().enumerate() {
            let indent = if index == 0 { "   " } else { "     " };
            lines.push(Line::raw(format!("{indent}{piece}")));
        }
    }
    lines
}
