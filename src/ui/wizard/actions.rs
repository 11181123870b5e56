//! What each choice leads to.

use super::item::Choice;
use super::message::Effect;
use super::obstacle::{Obstacle, lacks_known_gpu};
use super::offer::Offer;
use super::options::{self, Direction};
use super::state::{Dialog, Next, Screen, Wizard};
use super::{goals, job, menus, opening, removals, review, versions};
use crate::app::{journey, propose};
use crate::base::error::Error;
use crate::catalog::Catalog;
use crate::machine::{Aim, Description, Machine, Request};

pub fn choose(wizard: &mut Wizard, choice: Choice) -> Option<Effect> {
    match choice {
        Choice::Run => return job::agree(wizard),
        Choice::Retry => return job::start(wizard),
        Choice::Stop => return wizard.progress.cancel().then_some(Effect::Cancel),
        Choice::Test => return job::test(wizard),
        Choice::Save => return Some(Effect::SaveScript),
        Choice::SetUpKey => return Some(Effect::SetUpKey),
        Choice::Quit => return wizard.leave(),
        Choice::Reboot => {
            wizard.wants_reboot = true;
            return wizard.leave();
        }
        Choice::LookAgain => return wizard.read_again(Next::Opening),
        Choice::Home => {
            wizard.base = wizard.bare_request();
            return wizard.read_again(Next::Home);
        }
        Choice::RestartDocker => return wizard.read_again(Next::RestartDocker),
        // A run has changed the machine since it was read.
        Choice::Doctor if wizard.screen == Screen::Ending => {
            return wizard.read_again(Next::Doctor);
        }
        Choice::Back => go_back(wizard),
        Choice::AskToReboot => wizard.set_dialog(Some(Dialog::Reboot)),
        Choice::Detail => {
            wizard.is_showing_detail ^= true;
            wizard.scroll.set(0);
        }
        _ => {
            let machine = wizard.machine.clone()?;
            choose_what_to_install(wizard, &machine, choice);
            choose_a_change(wizard, &machine, choice);
        }
    }
    None
}

fn choose_what_to_install(wizard: &mut Wizard, machine: &Machine, choice: Choice) {
    let catalog = &wizard.context.clone().catalog;
    if let Some(offer) = menus::offer_of(wizard, choice) {
        let is_for_all_goals = matches!(choice, Choice::Remedy(_))
            && wizard
                .obstacle
                .as_ref()
                .is_some_and(Obstacle::is_of_machine);
        return take_offer(wizard, offer.request.clone(), is_for_all_goals);
    }
    match choice {
        Choice::Add => {
            let screen = opening::prepare_goals(wizard);
            wizard.show(screen);
        }
        Choice::MoreGoals => {
            wizard.request = wizard.base.clone();
            wizard.show(Screen::Goals);
        }
        Choice::Tick(index) => goals::all(catalog)[index].toggle(&mut wizard.request),
        Choice::Continue if wizard.screen == Screen::Goals => {
            let offer = Offer::with_any_driver(catalog, machine, wizard.request.clone());
            review::open_install(wizard, offer.request);
        }
        Choice::Continue if wizard.proposal.is_some() => go_back(wizard),
        Choice::Continue => review::plan_again(wizard),
        Choice::Pairings => {
            wizard.versions = versions::pairings(catalog, machine, &wizard.base);
            wizard.show(Screen::Pairings);
        }
        Choice::Drivers => {
            wizard.versions = versions::drivers(catalog, machine, &wizard.base);
            wizard.show(Screen::Drivers);
        }
        Choice::OtherGpu => wizard.show(Screen::PickGpu),
        Choice::OtherSystem => wizard.show(Screen::PickSystem),
        Choice::Gpu(index) => describe(wizard, machine, with_gpu(catalog, index)),
        Choice::System(index) => describe(wizard, machine, with_system(catalog, machine, index)),
        Choice::Options => open_options(wizard),
        Choice::Setting(setting) => options::change(wizard, setting, Direction::Forwards),
        Choice::Profilers => review::toggle_profilers(wizard),
        _ => {}
    }
}

/// On a machine that is set up.
fn choose_a_change(wizard: &mut Wizard, machine: &Machine, choice: Choice) {
    let context = wizard.context.clone();
    match choice {
        Choice::Doctor => wizard.show(Screen::Doctor),
        Choice::History => wizard.show(Screen::History),
        Choice::Removals => wizard.show(Screen::Removals),
        Choice::Toolkit(cuda) => wizard.show(Screen::Toolkit(cuda)),
        Choice::Upgrade => review::open_install(
            wizard,
            Request {
                aim: Aim::Upgrade,
                ..wizard.base.clone()
            },
        ),
        Choice::Activate(cuda) => {
            review::open(wizard, propose::switch_to(&context, machine, cuda.into()))
        }
        Choice::Fix => {
            let remedies = wizard.health.diagnosis.remedies();
            review::open(
                wizard,
                propose::fix(&context, machine, &wizard.base, remedies),
            );
        }
        Choice::Removal(index) => {
            let rows = wizard.health.status.as_ref().map(removals::rows);
            if let Some(row) = rows.into_iter().flatten().nth(index) {
                review::open(wizard, propose::uninstall(&context, machine, row.removal));
            }
        }
        Choice::Undo(run) => review::open_undo(wizard, run, false),
        Choice::TakeNearest => {
            if let Some(run) = wizard.undoing {
                review::open_undo(wizard, run, true);
            }
        }
        Choice::Resume => resume(wizard, machine),
        _ => {}
    }
}

fn take_offer(wizard: &mut Wizard, request: Request, is_for_all_goals: bool) {
    if !is_for_all_goals {
        return review::open_install(wizard, request);
    }
    wizard.base = request;
    let screen = opening::prepare_goals(wizard);
    wizard.start_at(screen);
}

/// After a failure, the options lead to the review of a new plan.
fn open_options(wizard: &mut Wizard) {
    if wizard.screen == Screen::Stopped {
        review::plan_again(wizard);
        wizard.show(Screen::Review);
    }
    wizard.show(Screen::Options);
}

fn resume(wizard: &mut Wizard, machine: &Machine) {
    let Some(run) = wizard.stop.run.clone() else {
        return;
    };
    let proposal = journey::continuation(&wizard.context, machine, &run);
    if let Ok(proposal) = &proposal {
        wizard.request = proposal.job.request.clone();
    }
    wizard.undoing = run.rolls_back;
    review::open(wizard, proposal);
    // With the same command, the history keeps the two runs as one.
    if let Some(proposal) = &mut wizard.proposal {
        proposal.job.command = run.command;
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

fn describe(wizard: &mut Wizard, machine: &Machine, description: Description) {
    match description.apply(&wizard.context.catalog, machine.clone()) {
        Ok(mut described) => {
            // A pick that only says what an unknown or absent card is like can be installed here.
            described.is_another_machine |= !lacks_known_gpu(machine);
            wizard.found_machine.get_or_insert(machine.clone());
            start_with(wizard, described);
        }
        Err(error) => wizard.notice = Some(Err(error)),
    }
}

fn start_with(wizard: &mut Wizard, machine: Machine) {
    wizard.machine = Some(machine);
    let screen = opening::prepare_goals(wizard);
    wizard.start_at(screen);
}

fn go_back(wizard: &mut Wizard) {
    if wizard.dialog.is_some() {
        return wizard.set_dialog(None);
    }
    // A review must never show a plan that the options have since changed.
    if wizard.screen == Screen::Options && wizard.proposal.is_none() {
        wizard.back();
        wizard.notice = Some(Err(Error::usage(
            "those options do not go together, so there is no plan",
        )));
    }
    match wizard.found_machine.take_if(|_| wizard.trail.is_empty()) {
        Some(found) => start_with(wizard, found),
        None => wizard.back(),
    }
    if wizard.screen == Screen::Stopped {
        return_to_stopped_run(wizard);
    }
}

/// The plan that failed has made way for another, so Retry would run what nobody has agreed to.
fn return_to_stopped_run(wizard: &mut Wizard) {
    wizard.stop.error = None;
    match wizard.stop.run.as_ref().zip(wizard.machine.as_ref()) {
        Some((run, machine)) => {
            wizard.proposal = journey::continuation(&wizard.context, machine, run).ok()
        }
        None => {
            let screen = opening::prepare_goals(wizard);
            wizard.start_at(screen);
        }
    }
}
