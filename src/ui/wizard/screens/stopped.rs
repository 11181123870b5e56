//! A run that failed or was cancelled: the cause, the state of the machine, and the ways on.

use ratatui::style::Stylize;

use super::page::{Page, after_a_gap, buttons};
use super::pane::Pane;
use super::style::{self, Lines};
use super::{plan, progress};
use crate::app::aftermath;
use crate::base::error::{Error, Exit};
use crate::base::text;
use crate::stored::history::{Ending, Run};
use crate::ui::wizard::state::Wizard;

pub fn draw(page: &mut Page) {
    let wizard = page.wizard;
    if wizard.is_showing_detail {
        let pane = &mut page.main;
        pane.top.push(pane.section(progress::log_title(wizard)));
        pane.bottom = after_a_gap(buttons(pane, wizard));
        return pane.add(|pane| progress::log(pane, wizard, pane.room()));
    }
    let pane = &page.main;
    let what_happened = match (&wizard.stop.error, &wizard.stop.run) {
        (Some(error), _) => just_now(pane, wizard, error),
        (None, Some(run)) => earlier(pane, wizard, run),
        (None, None) => Vec::new(),
    };
    let body = [what_happened, after_a_gap(state(pane, wizard))].concat();
    if let Some(side) = &mut page.side {
        side.add(|pane| match &wizard.proposal {
            Some(proposal) if wizard.stop.error.is_none() => plan::preview(pane, wizard, proposal),
            Some(_) => progress::steps(pane, wizard),
            None => Vec::new(),
        });
    }
    page.text_and_buttons(body);
}

fn just_now(pane: &Pane, wizard: &Wizard, error: &Error) -> Lines {
    let mut lines = style::bold(pane.cause(error));
    let steps = wizard
        .proposal
        .iter()
        .flat_map(|proposal| &proposal.job.plan.steps);
    if let Some((index, _)) = wizard
        .progress
        .timeline
        .current
        .filter(|_| error.exit != Exit::Cancelled)
        && let Some(step) = steps.clone().nth(index)
    {
        let place = format!("In step {} of {}: {}", index + 1, steps.count(), step.title);
        lines.extend(style::dim(pane.marked("  ".into(), &place)));
    }
    [lines, after_a_gap(pane.hints(error))].concat()
}

fn earlier(pane: &Pane, wizard: &Wizard, run: &Run) -> Lines {
    let proposal = wizard
        .proposal
        .as_ref()
        .filter(|proposal| proposal.job.request.is_install());
    let software = proposal
        .and_then(|proposal| proposal.selection.as_ref())
        .map(|selection| selection.software());
    let subject = match software.filter(|software| !software.is_empty()) {
        Some(software) => format!("Your install of {software}"),
        None => "Your last run".into(),
    };
    let fate = match run.ending {
        Ending::Failed => "failed part of the way",
        Ending::Cancelled => "was stopped part of the way",
        Ending::Finished | Ending::Unfinished => "was cut off",
    };
    let title = style::bold(pane.marked(style::half(), &format!("{subject} {fate}.")));
    [
        title,
        pane.marked("  Run as ".dim(), &format!("`{}`", run.command)),
    ]
    .concat()
}

fn state(pane: &Pane, wizard: &Wizard) -> Lines {
    let Some(state) = &wizard.stop.state else {
        return pane.marked(
            style::spinner(wizard),
            "Looking at the state of the machine",
        );
    };
    let left = wizard
        .proposal
        .as_ref()
        .filter(|_| wizard.stop.error.is_none())
        .map(|proposal| {
            format!(
                "To continue takes {}, and you see the plan first.",
                text::count(proposal.job.plan.steps.len(), "more step")
            )
        });
    let sentences = [
        Some(state.clone()),
        aftermath::saved_download(&wizard.progress.timeline),
        left,
    ];
    let sentences = sentences
        .into_iter()
        .flatten()
        .filter(|sentence| !sentence.is_empty());
    sentences
        .flat_map(|sentence| pane.marked("  ".into(), &sentence))
        .collect()
}
