//! What each screen offers. Drawing and key handling both read these lists, so they cannot disagree.

use super::options::{
    Setting, tick, {self},
};
use super::pairings::{PairingRow, RowKind};
use super::state::{Screen, Wizard};
use crate::app::Proposal;
use crate::catalog::{Catalog, gpus};
use crate::doctor::Diagnosis;
use crate::machine::{Machine, Request};
use crate::words;

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Continue,
    Verify,
    Doctor,
    Uninstall,
    OtherGpu,
    OtherSystem,
    Gpu(usize),
    System(usize),
    Pairing(usize),
    ByFramework,
    Framework(usize),
    Setting(Setting),
    Run,
    Resolve,
    Save,
    Fix,
    Back,
    StartOver,
    Quit,
}

pub struct Item {
    pub choice: Choice,
    /// Columns.
    pub cells: Vec<String>,
    pub is_dim: bool,
}

impl Item {
    pub fn new(choice: Choice, cells: Vec<String>) -> Self {
        Self {
            choice,
            cells,
            is_dim: false,
        }
    }

    pub fn plain(choice: Choice, label: &str) -> Self {
        Self::new(choice, words![label])
    }
}

pub fn items(wizard: &Wizard) -> Vec<Item> {
    let Some(machine) = &wizard.machine else {
        return Vec::new();
    };
    let catalog = &wizard.context.catalog;
    match wizard.screen {
        Screen::Machine => first_menu(wizard, machine),
        Screen::PickGpu => common_gpus(catalog),
        Screen::PickSystem => systems(catalog),
        Screen::Pairing => pairings(&wizard.pairings, machine),
        Screen::Frameworks => frameworks(catalog, &wizard.base),
        Screen::Options => options::items(wizard, machine),
        Screen::Review => review_buttons(wizard, machine),
        Screen::Doctor => doctor_buttons(&wizard.diagnosis),
        Screen::Progress => Vec::new(),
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
    let is_here = !machine.is_another_machine;
    let has_cuda = !machine.toolkits.is_empty() || !machine.cudnn.is_empty();
    let next = if wizard.lacks_gpu() {
        "Pick a GPU to plan for"
    } else if wizard.lacks_system() {
        "Pick a system to plan for"
    } else {
        "Choose CUDA and cuDNN"
    };
    let mut items = vec![Item::plain(Choice::Continue, next)];
    if is_here && has_cuda {
        items.push(Item::plain(Choice::Verify, "Verify the install on the GPU"));
    }
    if has_cuda || wizard.findings().next().is_some() {
        items.push(Item::plain(
            Choice::Doctor,
            "Doctor: see what is wrong, and mend it",
        ));
    }
    if is_here && (has_cuda || !machine.setup.files.is_empty()) {
        items.push(Item::plain(
            Choice::Uninstall,
            "Uninstall what the wizard added",
        ));
    }
    if !wizard.lacks_gpu() {
        items.push(Item::plain(Choice::OtherGpu, "Plan for another GPU"));
    }
    if !wizard.lacks_system() {
        items.push(Item::plain(Choice::OtherSystem, "Plan for another system"));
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

fn pairings(rows: &[PairingRow], machine: &Machine) -> Vec<Item> {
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
    if !machine.platform.is_jetson() {
        let featured = rows.iter().take_while(|row| row.kind != RowKind::Other);
        let item = Item::new(Choice::ByFramework, words!["Choose by framework...", ""]);
        items.insert(featured.count(), item);
    }
    items
}

fn frameworks(catalog: &Catalog, request: &Request) -> Vec<Item> {
    let mut items = Vec::new();
    for (index, framework) in catalog.frameworks.iter().enumerate() {
        let is_wanted = request
            .frameworks
            .iter()
            .any(|wanted| wanted.name == framework.name);
        let label = format!("{} {}", tick(is_wanted), framework.title);
        items.push(Item::plain(Choice::Framework(index), &label));
    }
    items.push(Item::plain(Choice::Continue, "Continue"));
    items
}

fn review_buttons(wizard: &Wizard, machine: &Machine) -> Vec<Item> {
    let has_steps = wizard.proposal.as_ref().is_some_and(Proposal::has_steps);
    let is_install = wizard.selection().is_some();
    let mut items = Vec::new();
    if !machine.is_another_machine {
        let label = if !has_steps {
            "Finish"
        } else if is_install {
            "Install"
        } else {
            "Run"
        };
        items.push(Item::plain(Choice::Run, label));
    }
    if has_steps {
        items.push(Item::plain(Choice::Save, "Save script"));
    }
    if has_steps && is_install && wizard.request.offline.is_none() {
        items.push(Item::plain(Choice::Resolve, "Resolve sizes"));
    }
    items.push(Item::plain(Choice::Quit, "Quit"));
    items
}

fn doctor_buttons(diagnosis: &Diagnosis) -> Vec<Item> {
    let back = Item::plain(Choice::Back, "Back");
    if diagnosis.remedies().is_empty() {
        return vec![back];
    }
    vec![Item::plain(Choice::Fix, "Mend"), back]
}
