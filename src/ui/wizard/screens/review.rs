//! The exact commands, before anything runs.

use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::widgets::{ACCENT, Lines, Page, chunks};
use crate::base::text;
use crate::export;
use crate::steps::Plan;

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

    let mut lines = overview(page, plan);
    for (number, step) in (1..).zip(&plan.steps) {
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.extend(
            page.marked(format!("{number}. ").fg(ACCENT), &step.title)
                .into_iter()
                .map(Stylize::bold),
        );
        lines.extend(
            if step.reason.is_empty() {
                Vec::new()
            } else {
                page.marked("   ".into(), &step.reason)
            }
            .into_iter()
            .map(Stylize::dim),
        );
        let statements = export::statements(plan, step);
        let width = page.width().saturating_sub(5);
        let pieces = statements
            .iter()
            .flat_map(|statement| statement.lines())
            .flat_map(|line| {
                text::wrap(line, width)
                    .into_iter()
                    .flat_map(|piece| chunks(&piece, width))
                    .enumerate()
            });
        lines.extend(pieces.map(|(index, piece)| {
            Line::styled(
                format!("{}{piece}", if index == 0 { "   " } else { "     " }),
                Style::new(),
            )
        }));
    }
    page.scrolled(lines);
}

/// What could surprise comes first, since a small window shows no more.
fn overview(page: &Page, plan: &Plan) -> Lines {
    let packages = |label: &'static str, names: Vec<String>| {
        if names.is_empty() {
            Vec::new()
        } else {
            page.marked(label.dim(), &names.join(" "))
        }
    };
    let removes = plan
        .transactions()
        .flat_map(|transaction| transaction.remove.iter().chain(&transaction.may_remove));
    let resolved = page
        .wizard
        .resolved
        .iter()
        .flat_map(|resolved| resolved.summary());
    let notes = resolved
        .chain(plan.notes.iter().cloned())
        .flat_map(|note| page.marked("· ".dim(), &note));
    let titles = (1..)
        .zip(&plan.steps)
        .filter(|_| plan.steps.len() > LONGEST_WITHOUT_CONTENTS);
    let mut blocks: Vec<Lines> = vec![
        packages("Removes   ", removes.cloned().collect()),
        notes.collect(),
        titles
            .flat_map(|(number, step)| page.marked(format!("{number:2}. ").fg(ACCENT), &step.title))
            .collect(),
        packages(
            "Installs  ",
            plan.transactions()
                .flat_map(|transaction| transaction.specs(plan.manager))
                .collect(),
        ),
    ];
    blocks.retain(|block| !block.is_empty());
    blocks.join(&Line::default())
}
