//! What each choice leads to.

use super::choices::Choice;
use super::options::{
    Direction, Setting, {self},
};
use super::pairings::pairing_rows;
use super::progress::Progress;
use super::run;
use super::state::{Effect, Screen, Wizard};
use crate::app::run::Extent;
use crate::app::{Proposal, consent, propose};
use crate::base::error::{Error, Result};
use crate::catalog::Catalog;
use crate::machine::{Description, Machine, WantedFramework};
use crate::plan::uninstall::Removal;

pub fn choose(wizard: &mut Wizard, choice: Choice) -> Option<Effect> {
    let context = wizard.context.clone();
    let machine = wizard.machine.clone()?;
    match choice {
        Choice::Continue => go_on(wizard),
        Choice::OtherGpu => wizard.show(Screen::PickGpu),
        Choice::OtherSystem => wizard.show(Screen::PickSystem),
        Choice::Gpu(index) => describe(wizard, machine, with_gpu(&context.catalog, index)),
        Choice::System(index) => {
            let description = with_system(&context.catalog, &machine, index);
            describe(wizard, machine, description);
        }
        Choice::ByFramework => wizard.show(Screen::Frameworks),
        Choice::Framework(index) => toggle_framework(wizard, &machine, index),
        Choice::Pairing(index) => take_pairing(wizard, index),
        Choice::Setting(setting) => options::change(wizard, setting, Direction::Forwards),
        Choice::Run => return run::start(wizard, Extent::Whole),
        Choice::Resolve => return run::start(wizard, Extent::Resolve),
        Choice::Save => return Some(Effect::SaveScript),
        Choice::Verify => return Some(verify(wizard)),
        Choice::Doctor => {
            wizard.ending = (wizard.diagnosis.report(), wizard.diagnosis.exit());
            wizard.show(Screen::Doctor);
        }
        Choice::Fix => {
            let remedies = wizard.diagnosis.remedies();
            let proposal = propose::fix(&context, &machine, &wizard.base, remedies);
            open_review(wizard, proposal);
        }
        Choice::Uninstall => {
            let proposal = propose::uninstall(&context, &machine, Removal::AllButTheDriver);
            open_review(wizard, proposal);
        }
        Choice::Back => wizard.back(),
        Choice::StartOver => return Some(start_over(wizard)),
        Choice::Quit => return wizard.leave(),
    }
    None
}

fn go_on(wizard: &mut Wizard) {
    match wizard.screen {
        Screen::Options => review_install(wizard),
        Screen::Frameworks => {
            wizard.back();
            wizard.back();
            open_pairings(wizard);
        }
        _ => open_pairings(wizard),
    }
}

fn with_gpu(catalog: &Catalog, index: usize) -> Description {
    Description {
        gpus: vec![catalog.reference.common_gpus[index].clone()],
        ..Description::default()
    }
}

/// The machine's own GPUs, on a fresh install of another system.
fn with_system(catalog: &Catalog, machine: &Machine, index: usize) -> Description {
    let gpus = machine.gpus.iter().filter_map(|gpu| {
        let capability = gpu.compute_capability.map(String::from);
        gpu.pci_id.clone().or(capability)
    });
    Description {
        gpus: gpus.collect(),
        os: Some(catalog.repositories[index].directory.clone()),
        ..Description::default()
    }
}

fn describe(wizard: &mut Wizard, machine: Machine, description: Description) {
    match description.apply(&wizard.context.catalog, machine) {
        Ok(described) => {
            wizard.machine = Some(described);
            wizard.back();
            wizard.cursor = 0;
            open_pairings(wizard);
        }
        Err(error) => wizard.notice = Some(Err(error)),
    }
}

/// By way of the lists, for whatever the machine does not tell.
fn open_pairings(wizard: &mut Wizard) {
    if wizard.lacks_gpu() {
        wizard.show(Screen::PickGpu);
    } else if wizard.lacks_system() {
        wizard.show(Screen::PickSystem);
    } else if let Some(machine) = &wizard.machine {
        wizard.pairings = pairing_rows(&wizard.context.catalog, machine, &wizard.base);
        wizard.show(Screen::Pairing);
    }
}

fn toggle_framework(wizard: &mut Wizard, machine: &Machine, index: usize) {
    let catalog = &wizard.context.catalog;
    let name = catalog.frameworks[index].name.clone();
    let wanted = &mut wizard.base.frameworks;
    if wanted.iter().any(|framework| framework.name == name) {
        wanted.retain(|framework| framework.name != name);
    } else {
        wanted.push(WantedFramework {
            name,
            version: None,
        });
    }
    wizard.pairings = pairing_rows(catalog, machine, &wizard.base);
}

fn take_pairing(wizard: &mut Wizard, index: usize) {
    let row = &wizard.pairings[index];
    if row.selection.is_err() {
        return;
    }
    wizard.request = row.request.clone();
    wizard.show(Screen::Options);
    options::propose_install(wizard);
}

fn review_install(wizard: &mut Wizard) {
    options::propose_install(wizard);
    let Some(proposal) = &wizard.proposal else {
        return;
    };
    if consent::lacks_key_enrolment(proposal) {
        options::point_at(wizard, Setting::Console);
        wizard.notice = Some(Err(Error::refused(
            "Confirm that you can reach the boot console, or set the driver to none.",
        )));
        return;
    }
    wizard.show(Screen::Review);
}

fn open_review(wizard: &mut Wizard, proposal: Result<Proposal>) {
    match proposal {
        Ok(proposal) => {
            wizard.proposal = Some(proposal);
            wizard.show(Screen::Review);
        }
        Err(error) => wizard.notice = Some(Err(error)),
    }
}

fn verify(wizard: &mut Wizard) -> Effect {
    wizard.proposal = None;
    wizard.progress = Progress::default();
    wizard.progress.status = "Verifying".into();
    wizard.show(Screen::Progress);
    Effect::Verify
}

fn start_over(wizard: &mut Wizard) -> Effect {
    wizard.machine = None;
    wizard.proposal = None;
    wizard.history.clear();
    wizard.replace(Screen::Machine);
    Effect::Detect
}
