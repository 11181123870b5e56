//! The first screen: what was found, and what the GPU is for. On a machine that is set up, its status.

use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::super::choices::under_cursor;
use super::super::item::Choice;
use super::widgets::{Lines, Page, TROUBLE, spinner};
use crate::base::text;
use crate::machine::{DriverAction, Machine, SecureBoot, Selection, names_of};
use crate::ui::wizard::state::Wizard;

const DETAIL_HEIGHT: usize = 2;

pub fn draw(page: &mut Page) {
    let wizard = page.wizard;
    let Some(machine) = &wizard.machine else {
        return page.top.extend(page.marked(
            spinner(wizard),
            "Looking at the GPU, the driver and the system",
        ));
    };
    page.top.extend(page.prose(&title(machine), Style::new()));
    page.top
        .extend(page.prose(&what_it_has(machine), Style::new()));
    draw_warning(page, machine);
    page.top.push(Line::default());
    if !wizard.goals.is_empty() {
        page.top.push("What is the GPU for?".bold().into());
    }
    if page.bottom.is_empty() {
        page.bottom = details(page);
    }
    page.rule_above_bottom(DETAIL_HEIGHT);
    page.menu();
}

pub fn draw_status(page: &mut Page) {
    let Some(status) = &page.wizard.status else {
        return;
    };
    for (label, value) in status.rows() {
        page.top
            .extend(page.marked(format!("{label:16}").dim(), &value));
    }
    for note in &status.notes {
        page.top.extend(page.marked("· ".dim(), note));
    }
    draw_warning(page, &status.machine);
    page.top.push(Line::default());
    page.menu();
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

fn draw_warning(page: &mut Page, machine: &Machine) {
    if let Some(warning) = warning(page.wizard, machine) {
        page.top
            .extend(page.marked("! ".fg(TROUBLE).bold(), &warning));
    }
}

fn warning(wizard: &Wizard, machine: &Machine) -> Option<String> {
    if wizard.lacks_gpu() && !machine.gpus.is_empty() {
        return Some("This GPU is not known. Pick one of the same generation.".into());
    }
    if wizard.lacks_system() && !wizard.lacks_gpu() {
        return Some(
            "This system is not supported. Plan for another, or start again with `--prefix DIR`."
                .into(),
        );
    }
    let first = text::sentence(&wizard.findings().next()?.cause.to_string());
    Some(match wizard.findings().count() {
        1 => first,
        count => format!("{first} There are {count} problems in all."),
    })
}

fn details(page: &Page) -> Lines {
    let sentence = match under_cursor(page.wizard) {
        Some(Choice::Goal(index)) => match &page.wizard.goals[index].selection {
            Ok(selection) => what_it_installs(selection),
            Err(error) => return page.error(error),
        },
        Some(Choice::MoreGoals) => "Tick one or more from the whole list.".into(),
        Some(Choice::Versions) => {
            "Pick CUDA and cuDNN from a list, with the reason for each.".into()
        }
        Some(Choice::OtherGpu | Choice::OtherSystem) => {
            "You can see the plan and save it as a script.".into()
        }
        _ => String::new(),
    };
    page.marked("".into(), &sentence)
}

pub fn what_it_installs(selection: &Selection) -> String {
    let next = "Enter shows the plan.";
    if selection.pairing().is_some() || !selection.components.is_empty() {
        return format!("Sets up {selection}. {next}");
    }
    match selection.driver.action {
        DriverAction::Keep => format!("Needs only the driver, which this machine has. {next}"),
        _ => format!("Needs only {}. {next}", selection.driver),
    }
}
