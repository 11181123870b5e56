//! Putting a proposal under review, and taking in what the repositories say of it meanwhile.

use super::message::Effect;
use super::obstacle::Obstacle;
use super::state::{LookUp, Screen, Wizard};
use crate::app::run::{Ending, Follower, Update};
use crate::app::{Proposal, command_line, journey, overview, propose};
use crate::base::error::{Error, Result};
use crate::machine::{Profile, Request};
use crate::plan::surprises;
use crate::session::Event;

/// Opens the review of an install, or else the ways around its refusal.
pub fn open_install(wizard: &mut Wizard, request: Request) {
    let Some(machine) = &wizard.machine else {
        return;
    };
    let proposal = propose::install(&wizard.context, machine, &request);
    if let Err(refusal) = proposal {
        wizard.obstacle = Some(Obstacle::of_refusal(
            &wizard.context,
            machine,
            &request,
            refusal,
        ));
        return wizard.show(Screen::Obstacle);
    }
    wizard.request = request;
    open(wizard, proposal);
}

pub fn open_undo(wizard: &mut Wizard, run: u32, takes_nearest: bool) {
    let Some(machine) = &wizard.machine else {
        return;
    };
    let proposal = journey::undo(
        &wizard.context,
        machine,
        &wizard.bare_request(),
        run,
        takes_nearest,
    );
    wizard.undoing = Some(run);
    open(wizard, proposal);
}

pub fn open(wizard: &mut Wizard, proposal: Result<Proposal>) {
    take(wizard, proposal);
    if wizard.proposal.is_some() && wizard.screen != Screen::Review {
        wizard.show(Screen::Review);
    }
}

/// Plans the wizard's request again, after a change to it.
pub fn plan_again(wizard: &mut Wizard) {
    if let Some(machine) = &wizard.machine {
        take(
            wizard,
            propose::install(&wizard.context, machine, &wizard.request),
        );
    }
}

fn take(wizard: &mut Wizard, proposal: Result<Proposal>) {
    wizard.notice = proposal.as_ref().err().cloned().map(Err);
    wizard.proposal = proposal.ok();
    wizard.confirmation.forget_plan();
    let Some(proposal) = &mut wizard.proposal else {
        return;
    };
    proposal.job.command = command_line::for_job(
        &wizard.context,
        &proposal.job,
        &wizard.typed,
        &wizard.request,
    );
    wizard.freed_bytes = overview::freed_bytes(&wizard.context, proposal);
    // Offline files are copied before they are read, which needs root.
    let can_ask = proposal.selection.is_some() && proposal.job.request.offline.is_none();
    wizard.look_up = if can_ask && wizard.has_steps() && wizard.can_run() {
        LookUp::Due
    } else {
        LookUp::Done
    };
}

/// Leaves the graphical profilers out, or takes them in again.
pub fn toggle_profilers(wizard: &mut Wizard) {
    let proposal = wizard.proposal.as_ref();
    if proposal
        .and_then(|proposal| overview::profiler_bytes(&wizard.context.catalog, proposal))
        .is_none()
    {
        return;
    }
    let before = wizard.request.clone();
    let has_profilers =
        proposal.is_some_and(|proposal| proposal.job.request.profile == Profile::Full);
    wizard.request.profile = if has_profilers {
        Profile::Develop
    } else {
        Profile::Full
    };
    wizard.request.names_profile = true;
    plan_again(wizard);
    if let Some(refusal) = wizard.notice.take() {
        wizard.request = before;
        plan_again(wizard);
        wizard.notice = Some(refusal);
    }
}

/// Called in a frame with no key, so that a held key starts no row of look-ups.
pub fn start_look_up(wizard: &mut Wizard) -> Option<Effect> {
    if wizard.screen != Screen::Review || !matches!(wizard.look_up, LookUp::Due) {
        return None;
    }
    wizard.look_up = LookUp::Running(Follower::default());
    Some(Effect::LookUp)
}

/// Consent is to what was on the screen, so the wait for a deliberate key starts again if that changes in earnest.
pub fn follow_look_up(wizard: &mut Wizard, event: Event) {
    if !matches!(
        event,
        Event::Planned { .. } | Event::Resolved(_) | Event::Finished | Event::Failed(_)
    ) {
        return;
    }
    let (risks, had_steps) = (wizard.risks(), wizard.has_steps());
    let (LookUp::Running(follower), Some(proposal)) = (&mut wizard.look_up, &mut wizard.proposal)
    else {
        return;
    };
    let shown = proposal.job.plan.clone();
    let update = follower.take(proposal, event);
    let is_surprising = !surprises(&proposal.job.plan, &shown).is_empty();
    match update {
        Update::Ended(Ending::Finished) => wizard.look_up = LookUp::Done,
        Update::Ended(Ending::Failed(error) | Ending::NeedsConsentAgain(error)) => {
            wizard.look_up = LookUp::Failed(error)
        }
        Update::Nothing | Update::Notes(_) => {}
    }
    if wizard.screen != Screen::Review {
        return;
    }
    let now = wizard.risks();
    let has_grown = is_surprising
        || now.iter().any(|risk| !risks.contains(risk))
        || wizard.has_steps() != had_steps;
    let was_starting = wizard.confirmation.is_waiting();
    if has_grown || (now.is_empty() && wizard.dialog.is_some() && !was_starting) {
        wizard.set_dialog(wizard.dialog.filter(|_| !now.is_empty()));
    }
    if has_grown && was_starting {
        wizard.notice = Some(Err(Error::usage(
            "nothing was started, because the plan has just changed",
        )));
    }
}
