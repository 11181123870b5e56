//! The first screen: what was found, and what the GPU is for.

use ratatui::style::Stylize;

use super::page::{Page, after_a_gap};
use super::pane::Pane;
use super::plan;
use super::style::{self, Lines};
use crate::base::text;
use crate::machine::{DriverAction, Machine, SecureBoot, Selection, names_of};
use crate::ui::wizard::item::Choice;
use crate::ui::wizard::menus::{offer_of, under_cursor};
use crate::ui::wizard::state::{Screen, Wizard};

pub fn draw(page: &mut Page) {
    let wizard = page.wizard;
    let Some(machine) = &wizard.machine else {
        return page.main.add(|pane| {
            pane.marked(
                style::spinner(wizard),
                "Looking at the GPU, the driver and the system",
            )
        });
    };
    page.main.add(|pane| pane.prose(&title(machine)));
    page.main.add(|pane| pane.prose(&what_it_has(machine)));
    if let Some(problem) = wizard
        .problems()
        .next()
        .filter(|_| wizard.found_machine.is_none())
    {
        page.main.add(|pane| {
            pane.marked(
                style::warning(),
                &text::sentence(&problem.cause.to_string()),
            )
        });
    }
    page.main.gap();
    page.main.top.push("What is the GPU for?".bold().into());
    list_of_offers(page);
    let facts = after_a_gap(
        [
            vec![page.main.section("This machine")],
            facts(&page.main, wizard),
        ]
        .concat(),
    );
    if page.side.is_some() && facts.len() <= page.main.room() {
        page.main.top.extend(facts);
    }
}

/// Beside the list stands the plan of the row under the cursor. Under it there is room only for a sentence.
pub fn list_of_offers(page: &mut Page) {
    let (wizard, has_side) = (page.wizard, page.side.is_some());
    page.list(|pane| {
        let choice = under_cursor(wizard);
        let offer = choice.and_then(|choice| offer_of(wizard, choice));
        // A toolkit that was picked by its number has no other reason.
        let reasoned =
            offer.filter(|offer| wizard.screen == Screen::Pairings && offer.request.cuda.is_none());
        let reason = reasoned
            .and_then(|offer| offer.selection.as_ref().ok())
            .map(|selection| pane.prose(&text::sentence(&selection.reason)));
        let plan = match (offer.map(|offer| &offer.selection), &wizard.preview) {
            (Some(Err(refusal)), _) => pane.error(refusal),
            (_, Some(proposal)) if has_side || !proposal.has_steps() => {
                plan::preview(pane, wizard, proposal)
            }
            (Some(Ok(selection)), _) => pane.prose(&what_it_installs(selection)),
            (None, Some(proposal)) => pane.prose(&what_it_installs(&proposal.job.selection)),
            (None, None) => pane.prose(choice.map_or("", about)),
        };
        match reason {
            Some(reason) if has_side => [reason, after_a_gap(plan)].concat(),
            reason => [reason.unwrap_or_default(), plan].concat(),
        }
    });
}

pub fn facts(pane: &Pane, wizard: &Wizard) -> Lines {
    let facts = wizard
        .machine
        .iter()
        .flat_map(|machine| machine.facts(&wizard.context.catalog));
    pane.rows(&Vec::from_iter(facts))
}

fn about(choice: Choice) -> &'static str {
    match choice {
        Choice::MoreGoals => "Tick one or more from the whole list.",
        Choice::Tick(_) => "Tick what you want to run, to see its plan.",
        Choice::Pairings => "Pick CUDA and cuDNN from a list, with the reason for each.",
        Choice::OtherGpu | Choice::OtherSystem => "You can see that plan, and save it as a script.",
        Choice::Doctor => "See what is wrong on this machine, and how to fix it.",
        Choice::History => "See what earlier runs changed, and go back to before one.",
        _ => "",
    }
}

fn title(machine: &Machine) -> String {
    let subject = format!("{} on {}", machine.gpu_names(), machine.system.name);
    if !machine.real_gpus.is_empty() {
        let real = names_of(&machine.real_gpus);
        format!("Plan for {subject}. This machine has {real}.")
    } else if machine.is_another_machine || machine.gpus_are_named() {
        format!("Plan for {subject}.")
    } else {
        format!("Found {subject}.")
    }
}

fn what_it_has(machine: &Machine) -> String {
    let driver = match machine.driver.installed_version() {
        Some(version) => format!("driver {version}"),
        None => "no NVIDIA driver".into(),
    };
    let cuda = machine
        .current_toolkit()
        .map_or("no CUDA".into(), |toolkit| {
            format!("CUDA {}", toolkit.version)
        });
    let secure_boot = if machine.secure_boot == SecureBoot::Off {
        ""
    } else {
        " Secure Boot is on."
    };
    format!("It has {driver} and {cuda}.{secure_boot}")
}

fn what_it_installs(selection: &Selection) -> String {
    let software = selection.software();
    let branch = text::list(selection.driver.branch, "");
    let driver = match selection.driver.action {
        DriverAction::None => "Installs no driver.".into(),
        DriverAction::Keep => format!("Keeps driver {branch}."),
        DriverAction::Install if software.is_empty() && selection.driver.is_newest => {
            "Installs the newest driver first. Once that is loaded, the next run chooses CUDA."
                .into()
        }
        DriverAction::Install if software.is_empty() => {
            format!("Installs driver {branch}, and needs no toolkit.")
        }
        DriverAction::Install => return format!("Installs {software}, on driver {branch}."),
        DriverAction::Replace => format!("Replaces your driver with {branch}."),
    };
    if software.is_empty() {
        driver
    } else {
        format!("Installs {software}. {driver}")
    }
}
