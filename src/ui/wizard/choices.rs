//! What each screen offers. Drawing and key handling both read these lists, so they cannot disagree.

use super::goals;
use super::item::Choice;
use super::item::Item;
use super::options::{self, tick};
use super::pairings::PairingRow;
use super::state::{Screen, Wizard};
use crate::app::Proposal;
use crate::app::overview::Risk;
use crate::catalog::{Catalog, gpus};
use crate::doctor::Diagnosis;
use crate::machine::{Machine, Request};
use crate::words;

pub fn items(wizard: &Wizard) -> Vec<Item> {
    let Some(machine) = &wizard.machine else {
        return Vec::new();
    };
    let catalog = &wizard.context.catalog;
    match wizard.screen {
        Screen::Start => first_menu(wizard, machine),
        Screen::Status => status_menu(wizard),
        Screen::PickGpu => common_gpus(catalog),
        Screen::PickSystem => systems(catalog),
        Screen::Pairing => pairings(&wizard.pairings),
        Screen::Goals => all_goals(catalog, &wizard.request),
        Screen::Options => options::items(wizard, machine),
        Screen::Review => review_buttons(wizard),
        Screen::Doctor => doctor_buttons(&wizard.diagnosis),
        Screen::Progress => vec![Item::plain(
            Choice::Detail,
            if wizard.is_showing_detail {
                "Hide the log"
            } else {
                "Show the log"
            },
        )],
        Screen::Result => vec![
            Item::plain(Choice::Quit, "Quit"),
            Item::plain(Choice::StartOver, "Back to the start"),
        ],
    }
}

pub fn under_cursor(wizard: &Wizard) -> Option<Choice> {
    items(wizard).get(wizard.cursor).map(|item| item.choice)
}

fn first_menu(wizard: &Wizard, machine: &Machine) -> Vec<Item> {
    let mut items = Vec::new();
    for (index, row) in wizard.goals.iter().enumerate() {
        let summary = if row.selection.is_ok() {
            &row.summary
        } else {
            "not possible here"
        };
        items.push(Item {
            choice: Choice::Goal(index),
            cells: words![row.label, summary],
            is_dim: row.selection.is_err(),
        });
    }
    if wizard.lacks_gpu() {
        items.push(Item::plain(Choice::OtherGpu, "Pick a GPU to plan for"));
    } else if wizard.lacks_system() {
        items.push(Item::plain(
            Choice::OtherSystem,
            "Pick a system to plan for",
        ));
    } else if !machine.platform.is_jetson() {
        items.push(Item::new(
            Choice::MoreGoals,
            words!["Something else", "ComfyUI, whisper.cpp, NCCL, or several"],
        ));
        items.push(Item::new(
            Choice::Versions,
            words![
                "Choose versions myself",
                "any CUDA and cuDNN, or another machine"
            ],
        ));
    }
    if wizard.findings().next().is_some() {
        items.push(Item::new(
            Choice::Doctor,
            words!["See the problems", "and how to fix each"],
        ));
    }
    items
}

fn status_menu(wizard: &Wizard) -> Vec<Item> {
    let mut items = vec![
        Item::new(Choice::Verify, words!["Check", "run a test on the GPU"]),
        Item::new(
            Choice::Upgrade,
            words!["Upgrade", "look for fixes to the driver and CUDA"],
        ),
        Item::new(
            Choice::Add,
            words!["Add", "PyTorch, Docker, another CUDA and more"],
        ),
        Item::new(
            Choice::Uninstall,
            words!["Remove", "what cuda-wizard installed, except the driver"],
        ),
    ];
    if wizard.findings().next().is_some() {
        items.insert(
            0,
            Item::new(
                Choice::Doctor,
                words!["See the problems", "and how to fix each"],
            ),
        );
    }
    items
}

fn common_gpus(catalog: &Catalog) -> Vec<Item> {
    let names = catalog.reference.common_gpus.iter().enumerate();
    names
        .filter_map(|(index, name)| {
            let capability = gpus::by_name(catalog, name).ok()?.capability?;
            let generation = catalog
                .generation(capability)
                .map_or("", |generation| &generation.name);
            let cells = words![name, generation, format!("compute capability {capability}")];
            Some(Item::new(Choice::Gpu(index), cells))
        })
        .collect()
}

fn systems(catalog: &Catalog) -> Vec<Item> {
    let mut items = Vec::new();
    for (index, repository) in catalog.repositories.iter().enumerate() {
        let toolkits = repository.toolkits;
        let cells = words![
            repository.system(),
            format!("CUDA {} to {}", toolkits.0, toolkits.1)
        ];
        items.push(Item::new(Choice::System(index), cells));
    }
    items
}

fn pairings(rows: &[PairingRow]) -> Vec<Item> {
    let mut items = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let verdict = match row.selection {
            Ok(_) => row.kind.to_string(),
            Err(_) => "does not fit".into(),
        };
        items.push(Item {
            choice: Choice::Pairing(index),
            cells: words![row.label, verdict],
            is_dim: row.selection.is_err(),
        });
    }
    items.push(Item::plain(Choice::OtherGpu, "Plan for another GPU"));
    items.push(Item::plain(Choice::OtherSystem, "Plan for another system"));
    items
}

fn all_goals(catalog: &Catalog, request: &Request) -> Vec<Item> {
    let mut items = vec![Item::plain(Choice::Continue, "Continue")];
    for (index, goal) in goals::all(catalog).iter().enumerate() {
        let label = format!("{} {}", tick(goal.is_in(request)), goal.title);
        items.push(Item::new(Choice::Tick(index), words![label, goal.summary]));
    }
    items
}

/// The cursor starts on the first, so with a risk that one changes nothing.
fn review_buttons(wizard: &Wizard) -> Vec<Item> {
    let can_run = wizard.can_run();
    if !wizard.proposal.as_ref().is_some_and(Proposal::has_steps) {
        let finish = Item::plain(Choice::Run, "Finish");
        return can_run
            .then_some(finish)
            .into_iter()
            .chain([Item::plain(Choice::Back, "Back")])
            .collect();
    }
    let is_install = wizard.selection().is_some();
    let is_resolved = wizard
        .proposal
        .as_ref()
        .is_some_and(|proposal| proposal.resolved.is_some());
    let mut items = Vec::new();
    if !wizard.risks().is_empty() {
        items.push(Item::plain(Choice::Back, "Back"));
    }
    if can_run {
        items.push(Item::plain(Choice::Run, run_label(wizard)));
    } else {
        items.push(Item::plain(Choice::Save, "Save script"));
    }
    items.push(Item::plain(
        Choice::Detail,
        if wizard.is_showing_detail {
            "Summary"
        } else {
            "Commands"
        },
    ));
    if is_install && !wizard.request.is_upgrade() {
        items.push(Item::plain(Choice::Options, "Options"));
    }
    if is_install && !is_resolved && wizard.request.offline.is_none() {
        items.push(Item::plain(Choice::Resolve, "Exact sizes"));
    }
    if can_run {
        items.push(Item::plain(Choice::Save, "Save"));
    }
    items
}

pub fn run_label(wizard: &Wizard) -> &'static str {
    if wizard.selection().is_some() {
        "Install"
    } else if wizard.risks().contains(&Risk::Uninstalls) {
        "Remove"
    } else {
        "Fix"
    }
}

fn doctor_buttons(diagnosis: &Diagnosis) -> Vec<Item> {
    let back = Item::plain(Choice::Back, "Back");
    if diagnosis.remedies().is_empty() {
        return vec![back];
    }
    vec![Item::plain(Choice::Fix, "Plan the fixes"), back]
}
