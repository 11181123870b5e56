//! The first screen: what this machine has.

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::widgets::{Page, TROUBLE, spinner};
use crate::base::text;
use crate::machine::Machine;
use crate::ui::wizard::state::Wizard;

const FINDINGS_SHOWN: usize = 2;

pub fn draw(page: &mut Page) {
    let wizard = page.wizard;
    let Some(machine) = &wizard.machine else {
        page.heading("This machine", "");
        return page.top.extend(page.marked(
            spinner(wizard),
            "Looking at the GPU, the driver and the system",
        ));
    };
    page.heading(
        if machine.is_another_machine {
            "The machine to plan for"
        } else {
            "This machine"
        },
        "",
    );
    for (name, value) in machine.facts(&wizard.context.catalog) {
        page.top
            .extend(page.marked(format!("{name:11}").dim(), &value));
    }
    let warnings = warnings(wizard, machine);
    if !warnings.is_empty() {
        page.top.push(Line::default());
    }
    for warning in warnings {
        page.top
            .extend(page.marked("! ".fg(TROUBLE).bold(), &warning));
    }
    page.top.push(Line::default());
    page.menu();
}

fn warnings(wizard: &Wizard, machine: &Machine) -> Vec<String> {
    let mut warnings: Vec<String> = wizard
        .findings()
        .take(FINDINGS_SHOWN)
        .map(|finding| text::sentence(&finding.cause.to_string()))
        .collect();
    if wizard.findings().count() > FINDINGS_SHOWN {
        warnings.push("Doctor has more.".into());
    }
    if wizard.lacks_gpu() {
        let warning = if machine.gpus.is_empty() {
            "There is no NVIDIA GPU here, but you can plan for one."
        } else {
            "This GPU is not known: pick one of its generation."
        };
        warnings.push(warning.into());
    }
    if wizard.lacks_system() {
        let warning = "This system is not supported. You can plan for one that is, or install with --prefix DIR.";
        warnings.push(warning.into());
    }
    warnings
}
