//! The options, with their sizes.

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::widgets::{Page, TROUBLE};

pub fn draw(page: &mut Page) {
    let proposal = page.wizard.proposal.as_ref();
    let chosen = proposal
        .and_then(|proposal| proposal.selection.as_ref())
        .map(ToString::to_string);
    page.heading(
        "Options",
        &chosen.unwrap_or("These options do not go together.".into()),
    );
    page.menu();
    if let Some(job) = proposal
        .map(|proposal| &proposal.job)
        .filter(|job| job.plan.needs_console)
    {
        let steps = job.machine.enrolment_steps(&page.wizard.context.catalog);
        page.top.push(Line::default());
        page.top.extend(page.marked(
            "! ".fg(TROUBLE).bold(),
            &format!("Secure Boot is on. After the install, {steps}. That needs the console; SSH cannot reach it."),
        ));
    }
}
