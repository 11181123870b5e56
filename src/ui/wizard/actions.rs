//! What each choice leads to.

use super::item::Choice;
use super::options::{self, Direction};
use super::pairings::pairing_rows;
use super::progress::Progress;
use super::state::{Effect, Screen, Wizard};
use super::{goals, job};
use crate::app::run::Extent;
use crate::app::{Proposal, propose};
use crate::base::error::{Error, Result};
use crate::catalog::Catalog;
use crate::machine::{Aim, Description, Machine, Request};
use crate::plan::uninstall::Removal;

pub fn choose(wizard: &mut Wizard, choice: Choice) -> Option<Effect> {
    let context = wizard.context.clone();
    let machine = wizard.machine.clone()?;
    match choice {
        Choice::Continue => go_on(wizard, &machine),
        Choice::OtherGpu => wizard.show(Screen::PickGpu),
        Choice::OtherSystem => wizard.show(Screen::PickSystem),
        Choice::Gpu(index) => describe(wizard, machine, with_gpu(&context.catalog, index)),
        Choice::System(index) => {
            let description = with_system(&context.catalog, &machine, index);
            describe(wizard, machine, description);
        }
        Choice::Goal(index) => take_goal(wizard, index),
        Choice::MoreGoals => {
            wizard.request = wizard.base.clone();
            wizard.show(Screen::Goals);
        }
        Choice::Tick(index) => goals::all(&context.catalog)[index].toggle(&mut wizard.request),
        Choice::Versions => {
            wizard.pairings = pairing_rows(&context.catalog, &machine, &wizard.base);
            wizard.show(Screen::Pairing);
        }
        Choice::Add => wizard.show(Screen::Start),
        Choice::Upgrade => return upgrade(wizard),
        Choice::Options => wizard.show(Screen::Options),
        Choice::Detail => {
            wizard.is_showing_detail ^= true;
            wizard.scroll.set(0);
        }
        Choice::Pairing(index) => take_pairing(wizard, index),
        Choice::Setting(setting) => options::change(wizard, setting, Direction::Forwards),
        Choice::Run => return job::start(wizard, Extent::Whole),
        Choice::Resolve => return job::start(wizard, Extent::Resolve),
        Choice::Save => return Some(Effect::SaveScript),
        Choice::Verify => return Some(verify(wizard)),
        Choice::Doctor => {
            wizard.ending = (wizard.diagnosis.report(), wizard.diagnosis.exit());
            wizard.show(Screen::Doctor);
        }
        Choice::Fix => {
            wizard.request = wizard.base.clone();
            let remedies = wizard.diagnosis.remedies();
            let proposal = propose::fix(&context, &machine, &wizard.base, remedies);
            open_review(wizard, proposal);
        }
        Choice::Uninstall => {
            wizard.request = wizard.base.clone();
            let proposal = propose::uninstall(&context, &machine, Removal::AllButTheDriver);
            open_review(wizard, proposal);
        }
        Choice::Back => go_back(wizard),
        Choice::StartOver => return Some(start_over(wizard)),
        Choice::Quit => return wizard.leave(),
    }
    None
}

fn go_on(wizard: &mut Wizard, machine: &Machine) {
    if wizard.screen == Screen::Goals {
        if wizard.request.frameworks.is_empty()
            && wizard.request.goals.is_empty()
            && wizard.request.components.is_empty()
        {
            wizard.notice = Some(Err(Error::usage("nothing is ticked yet")
                .hint("move to one with the arrow keys, and press Enter")));
            return;
        }
        let row = goals::row(&wizard.context.catalog, machine, wizard.request.clone());
        wizard.request = row.request;
    }
    review_install(wizard);
}

fn take_goal(wizard: &mut Wizard, index: usize) {
    wizard.request = wizard.goals[index].request.clone();
    review_install(wizard);
}

fn upgrade(wizard: &mut Wizard) -> Option<Effect> {
    wizard.request = Request {
        aim: Aim::Upgrade,
        ..wizard.base.clone()
    };
    review_install(wizard);
    if !wizard.proposal.as_ref()?.has_steps() {
        return None;
    }
    job::start(wizard, Extent::Resolve)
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
    // A pick that only says what an unknown or absent card is like can be installed here.
    let is_for_this_machine = wizard.lacks_gpu();
    match description.apply(&wizard.context.catalog, machine.clone()) {
        Ok(mut described) => {
            described.is_another_machine |= !is_for_this_machine;
            wizard.found_machine.get_or_insert(machine);
            start_with(wizard, described);
            if wizard.lacks_system() {
                wizard.show(Screen::PickSystem);
            }
        }
        Err(error) => wizard.notice = Some(Err(error)),
    }
}

fn start_with(wizard: &mut Wizard, machine: Machine) {
    wizard.machine = Some(machine);
    wizard.status = None;
    wizard.refresh_goals();
    wizard.history.clear();
    wizard.replace(Screen::Start);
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
    if wizard.proposal.is_none() {
        return;
    }
    // The options may have been opened from the review.
    if wizard
        .history
        .last()
        .is_some_and(|(screen, _)| *screen == Screen::Review)
    {
        wizard.history.pop();
        return wizard.replace(Screen::Review);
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
    wizard.progress.status = "Testing the GPU".into();
    wizard.show(Screen::Progress);
    Effect::Verify
}

fn start_over(wizard: &mut Wizard) -> Effect {
    wizard.machine = None;
    wizard.proposal = None;
    wizard.history.clear();
    wizard.replace(Screen::Start);
    Effect::Detect
}

/// A review must never show a plan that the options have since changed, or have been refused.
pub fn go_back(wizard: &mut Wizard) {
    if wizard.history.is_empty()
        && let Some(found) = wizard.found_machine.take()
    {
        return start_with(wizard, found);
    }
    wizard.back();
    if wizard.screen == Screen::Review {
        wizard.cursor = 0;
        if wizard.proposal.is_none() {
            wizard.back();
        }
    }
}
