//! The rows of each list. Drawing and key handling both read these, so they cannot disagree.

use super::item::{Choice, Item};
use super::obstacle::{Kind, Obstacle};
use super::offer::Offer;
use super::options::{self, tick};
use super::state::{Screen, Wizard};
use super::{buttons, goals, removals, versions};
use crate::app::status::{Status, version_of};
use crate::base::text;
use crate::catalog::{Catalog, Cuda, gpus};
use crate::machine::Machine;
use crate::words;

/// The rows or the buttons that the cursor moves through.
pub fn items(wizard: &Wizard) -> Vec<Item> {
    if let Some(dialog) = wizard.dialog {
        return buttons::of_dialog(wizard, dialog);
    }
    if wizard.screen.has_buttons() {
        return buttons::of_screen(wizard);
    }
    let mut rows = wizard
        .machine
        .as_ref()
        .and_then(|machine| rows(wizard, machine))
        .unwrap_or_default();
    if let Some(filter) = &wizard.filter {
        rows.retain(|row| row.matches(filter) || leads_to_goal(wizard, row, filter));
    }
    rows
}

/// A search of the first screen also finds the goals that are one screen further.
fn leads_to_goal(wizard: &Wizard, row: &Item, filter: &str) -> bool {
    row.choice == Choice::MoreGoals
        && wizard.machine.as_ref().is_some_and(|machine| {
            let goals = all_goals(wizard, machine);
            goals.iter().any(|goal| goal.matches(filter))
        })
}

pub fn under_cursor(wizard: &Wizard) -> Option<Choice> {
    items(wizard).get(wizard.cursor).map(|item| item.choice)
}

/// The install that `choice` stands for, if it stands for one.
pub fn offer_of(wizard: &Wizard, choice: Choice) -> Option<&Offer> {
    match choice {
        Choice::Goal(index) => wizard.goals.get(index),
        Choice::Version(index) => wizard.versions.get(index),
        Choice::Remedy(index) => wizard.obstacle.as_ref()?.remedies.get(index),
        _ => None,
    }
}

fn rows(wizard: &Wizard, machine: &Machine) -> Option<Vec<Item>> {
    let catalog = &wizard.context.catalog;
    let status = wizard.health.status.as_ref();
    Some(match wizard.screen {
        Screen::Start => first_menu(wizard, machine),
        Screen::Obstacle => ways_on(wizard.obstacle.as_ref()?),
        Screen::Dashboard => dashboard(wizard, status?),
        Screen::PickGpu => common_gpus(catalog),
        Screen::PickSystem => systems(catalog),
        Screen::Pairings => pairings(&wizard.versions),
        Screen::Drivers => offers(&wizard.versions, Choice::Version, "does not fit"),
        Screen::Goals => all_goals(wizard, machine),
        Screen::Toolkit(cuda) => toolkit(status?, cuda),
        Screen::Removals => all_removals(status?),
        Screen::History => runs(wizard),
        Screen::Options => options::items(wizard, machine),
        Screen::Doctor | Screen::Review | Screen::Progress | Screen::Stopped | Screen::Ending => {
            return None;
        }
    })
}

fn offers(offers: &[Offer], choice: fn(usize) -> Choice, if_impossible: &str) -> Vec<Item> {
    let item = |(index, offer): (usize, &Offer)| Item {
        choice: choice(index),
        cells: words![
            offer.label,
            if offer.is_possible() {
                &offer.summary
            } else {
                if_impossible
            }
        ],
        is_dim: !offer.is_possible(),
    };
    offers.iter().enumerate().map(item).collect()
}

fn first_menu(wizard: &Wizard, machine: &Machine) -> Vec<Item> {
    let awaits_driver = !machine.new_cards().is_empty() && !machine.driver.is_installed();
    let if_impossible = if awaits_driver {
        "needs the driver first"
    } else {
        "not possible here"
    };
    let mut items = offers(&wizard.goals, Choice::Goal, if_impossible);
    if !machine.platform.is_jetson() {
        items.push(Item::new(
            Choice::MoreGoals,
            words!["Something else", "ComfyUI, whisper.cpp, NCCL, or several"],
        ));
        items.push(Item::new(
            Choice::Pairings,
            words![
                "Choose versions myself",
                "any CUDA and cuDNN, or another machine"
            ],
        ));
    }
    if wizard.trail.is_empty() && wizard.found_machine.is_none() {
        items.extend(wizard.problems().next().map(|_| health(wizard)));
        items.extend(history(wizard));
    }
    items
}

fn ways_on(obstacle: &Obstacle) -> Vec<Item> {
    let remedies = offers(&obstacle.remedies, Choice::Remedy, "");
    let look_again = Item::new(Choice::LookAgain, words!["Look again", "once that is done"]);
    let pick_gpu =
        |summary: &str| Item::new(Choice::OtherGpu, words!["Pick a GPU and go on", summary]);
    let quit = |summary: &str| Item::new(Choice::Quit, words!["Quit", summary]);
    let (before, after) = match obstacle.kind {
        Kind::NoGpu => (
            vec![
                look_again,
                pick_gpu("for an image, or a card still to come"),
            ],
            vec![quit("")],
        ),
        Kind::UnknownGpu => (vec![pick_gpu("any of the same generation")], vec![quit("")]),
        Kind::OwnDriver(_) => (
            vec![quit("the steps stay on the screen"), look_again],
            Vec::new(),
        ),
        Kind::UnsupportedSystem(_) => {
            let other = Item::new(
                Choice::OtherSystem,
                words!["Plan for another system", "and save it as a script"],
            );
            (Vec::new(), vec![other, quit("")])
        }
        Kind::Refusal(_) => (
            Vec::new(),
            vec![Item::plain(Choice::Back, "Choose something else")],
        ),
    };
    [before, remedies, after].into_iter().flatten().collect()
}

fn dashboard(wizard: &Wizard, status: &Status) -> Vec<Item> {
    let machine = &status.machine;
    let mut items = vec![Item::new(
        Choice::Test,
        words!["Test the GPU", "compute on it, and check the result"],
    )];
    let place = if wizard.problems().next().is_some() {
        0
    } else {
        1
    };
    items.insert(place, health(wizard));
    if machine.has_gpu && !versions::branches(&wizard.context.catalog, machine).is_empty() {
        let label = format!(
            "Driver {}",
            text::list(machine.driver.installed_version(), "")
        );
        items.push(Item::new(
            Choice::Drivers,
            words![label.trim(), "choose a branch"],
        ));
    }
    for toolkit in &machine.toolkits {
        let summary = if toolkit.is_active {
            "the active toolkit"
        } else {
            "make it active, or remove it"
        };
        items.push(Item::new(
            Choice::Toolkit(toolkit.version),
            words![format!("CUDA {}", version_of(toolkit)), summary],
        ));
    }
    items.push(Item::new(
        Choice::Upgrade,
        words!["Upgrade", "look for fixes to the driver and CUDA"],
    ));
    items.push(Item::new(
        Choice::Add,
        words!["Add", "PyTorch, Docker, another CUDA and more"],
    ));
    items.push(Item::new(
        Choice::Removals,
        words!["Remove", "one part, or everything"],
    ));
    items.extend(history(wizard));
    items
}

fn health(wizard: &Wizard) -> Item {
    match wizard.problems().count() {
        0 => Item::new(
            Choice::Doctor,
            words!["Health", "each link from the card to your program"],
        ),
        count => Item::new(
            Choice::Doctor,
            words![
                format!("See {}", text::count(count, "problem")),
                "with the remedy for each"
            ],
        ),
    }
}

fn history(wizard: &Wizard) -> Option<Item> {
    let count = wizard.health.runs.len();
    let summary = format!("{}, and the way back", text::count(count, "run"));
    (count > 0).then(|| Item::new(Choice::History, words!["History", summary]))
}

fn runs(wizard: &Wizard) -> Vec<Item> {
    let runs = wizard.health.runs.iter();
    runs.map(|shown| {
        Item::new(
            Choice::Undo(shown.run.number),
            words![
                format!("Run {}", shown.run.number),
                shown.minute(),
                shown.result()
            ],
        )
    })
    .collect()
}

fn toolkit(status: &Status, cuda: Cuda) -> Vec<Item> {
    let mut items = Vec::new();
    if status
        .machine
        .toolkit(cuda)
        .is_some_and(|toolkit| !toolkit.is_active)
    {
        items.push(Item::new(
            Choice::Activate(cuda),
            words!["Make it active", "for nvcc and /usr/local/cuda"],
        ));
    }
    let removal = removals::row_of_toolkit(status, cuda);
    items.extend(removal.map(|index| {
        Item::new(
            Choice::Removal(index),
            words!["Remove it", "you see the plan first"],
        )
    }));
    items.push(Item::plain(Choice::Back, "Back"));
    items
}

fn all_removals(status: &Status) -> Vec<Item> {
    let rows = removals::rows(status).into_iter().enumerate();
    rows.map(|(index, row)| Item::new(Choice::Removal(index), words![row.label, row.summary]))
        .collect()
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

fn pairings(versions: &[Offer]) -> Vec<Item> {
    let mut items = offers(versions, Choice::Version, "does not fit");
    items.push(Item::plain(Choice::OtherGpu, "Plan for another GPU"));
    items.push(Item::plain(Choice::OtherSystem, "Plan for another system"));
    items
}

fn all_goals(wizard: &Wizard, machine: &Machine) -> Vec<Item> {
    let goals = goals::all(&wizard.context.catalog).into_iter().enumerate();
    goals
        .map(|(index, goal)| {
            let label = format!("{} {}", tick(goal.is_in(&wizard.request)), goal.title);
            Item::new(Choice::Tick(index), words![label, goal.summary_on(machine)])
        })
        .collect()
}
