//! The plan before anything runs: a summary, or on one key the exact commands.

use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::super::choices::run_label;
use super::super::confirmation::Sight;
use super::widgets::{ACCENT, Lines, Page, TROUBLE, wrap_or_cut};
use crate::app::{Proposal, overview};
use crate::export;
use crate::steps::{Plan, Step};

const FEWEST_LINES_OF_PLAN: usize = 4;
const TOO_SMALL: &str = "Enlarge the window to see the plan. Nothing can be installed until then.";

pub fn draw(page: &mut Page) {
    let wizard = page.wizard;
    let Some(proposal) = &wizard.proposal else {
        return;
    };
    let title = match (&proposal.selection, proposal.has_steps()) {
        (Some(_), false) if wizard.request.is_upgrade() => {
            "The repositories have no newer fixes for what is installed".into()
        }
        (Some(_), false) => "This machine has all of it already".into(),
        (None, false) => "There is nothing to do".into(),
        (Some(selection), true) if wizard.request.names_a_goal() => {
            format!("The plan {}", selection.reason)
        }
        (Some(_), true) => "The plan".into(),
        (None, true) => proposal.title.clone(),
    };
    let machine = &proposal.job.machine;
    let subject = if machine.gpus_are_named() {
        format!("For {}", machine.title())
    } else {
        String::new()
    };
    let title = if wizard.confirmation.is_waiting() {
        "Starting. Any key stops that.".into()
    } else {
        title
    };
    page.heading(&title, &subject);
    let notice = page.bottom.clone();
    draw_risks(page);
    page.buttons();
    let lines = if wizard.is_showing_detail && proposal.has_steps() {
        all_commands(page, &proposal.job.plan)
    } else {
        summary(page, proposal)
    };
    // A window of the usual size always does, however many packages a plan removes.
    let needed = if page.is_low() {
        rows(page, proposal).len()
    } else {
        FEWEST_LINES_OF_PLAN
    };
    // One more line says that there is more to scroll to.
    if page.room() < lines.len().min(needed + 1) {
        page.top = page.prose(TOO_SMALL, Style::new());
        page.bottom = notice;
        return wizard.confirmation.note_sight(Sight::DoesNotFit);
    }
    page.scrolled(lines);
    wizard.confirmation.note_sight(Sight::Drawn);
}

/// Beside the buttons, where they cannot scroll out of sight.
fn draw_risks(page: &mut Page) {
    let risks = page.wizard.risks();
    for risk in &risks {
        page.bottom
            .extend(page.marked("! ".fg(TROUBLE).bold(), &risk.to_string()));
    }
    if !risks.is_empty() {
        let how = format!(
            "To agree, press → to move to {}, then Enter.",
            run_label(page.wizard)
        );
        page.bottom.extend(
            page.marked("  ".into(), &how)
                .into_iter()
                .map(Stylize::bold),
        );
    }
}

/// The steps, removals, sizes and reboot: what consent is given to.
fn rows(page: &Page, proposal: &Proposal) -> Lines {
    let row = |label: &str, value: &str| page.marked(format!("{label:13}").dim(), value);
    let mut lines = Lines::new();
    for (index, change) in overview::changes(proposal).iter().enumerate() {
        lines.extend(row(if index == 0 { "Main steps" } else { "" }, change));
    }
    if proposal.has_steps() {
        let removals = overview::removals(proposal);
        lines.extend(row(
            "Removes",
            &if removals.is_empty() {
                "No package".into()
            } else {
                removals.join(" ")
            },
        ));
        if proposal.selection.is_some() {
            let sizes = overview::sizes(&page.wizard.context.catalog, proposal);
            lines.extend(row("Download", &sizes.download));
            lines.extend(row("Disk", &sizes.disk));
        }
        lines.extend(row("Reboot", overview::reboot(proposal)));
        if let Some(secure_boot) = overview::secure_boot(proposal) {
            lines.extend(row("Secure Boot", secure_boot));
        }
    }
    lines
}

fn summary(page: &Page, proposal: &Proposal) -> Lines {
    let mut lines = rows(page, proposal);
    if proposal.has_steps() {
        lines.push(Line::default());
    }
    if proposal
        .selection
        .as_ref()
        .is_some_and(|selection| !selection.commands().is_empty())
    {
        lines.extend(page.marked(
            "· ".dim(),
            "The program itself is not installed. You get its commands at the end.",
        ));
    }
    lines.extend(
        proposal
            .job
            .plan
            .notes
            .iter()
            .flat_map(|note| page.marked("· ".dim(), note)),
    );
    lines
}

fn all_commands(page: &Page, plan: &Plan) -> Lines {
    let of_step =
        |(number, step)| [step_heading(page, number, step), commands(page, plan, step)].concat();
    (1..)
        .zip(&plan.steps)
        .map(of_step)
        .collect::<Vec<Lines>>()
        .join(&Line::default())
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
