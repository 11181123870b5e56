//! The screens that a run leads through, from its start to its ending.

use super::message::Effect;
use super::opening;
use super::progress::Progress;
use super::state::{Dialog, LookUp, Next, Screen, Stop, Wizard};
use crate::app::run::{Ending, Update};
use crate::app::{Installed, Outcome, Task, consent, remember};
use crate::apply::Work;
use crate::base::error::{Error, Exit, Result};
use crate::plan::uninstall::Removal;
use crate::session::Event;

/// For a deliberate choice of the review's first button. A plan with risks is asked about once more.
pub fn agree(wizard: &mut Wizard) -> Option<Effect> {
    if wizard.dialog.is_none() && !wizard.risks().is_empty() {
        wizard.set_dialog(Some(Dialog::Risks));
        return None;
    }
    consent::include_key_enrolment(wizard.proposal.as_mut()?);
    start(wizard)
}

/// The worker plans again, and asks again if that brings more than was agreed to.
pub fn start(wizard: &mut Wizard) -> Option<Effect> {
    let proposal = wizard.proposal.as_mut()?;
    if !proposal.has_steps() && remember::is_needed(&wizard.context, proposal) {
        proposal.job.work = Work::Remember;
    }
    let has_work = proposal.has_steps() || matches!(proposal.job.work, Work::Remember);
    wizard.look_up = LookUp::Done;
    wizard.progress = Progress::starting(wizard.now);
    wizard.replace(Screen::Progress);
    if has_work {
        Some(Effect::Start)
    } else {
        follow(wizard, Event::Finished)
    }
}

pub fn not_started(wizard: &mut Wizard, error: Error) -> Option<Effect> {
    wizard.progress = Progress::default();
    wizard.replace(Screen::Review);
    wizard.notify(Err(error))
}

pub fn follow(wizard: &mut Wizard, event: Event) -> Option<Effect> {
    wizard.progress.take(&event, wizard.now);
    let proposal = wizard.proposal.as_mut()?;
    match wizard.progress.follower.take(proposal, event) {
        // The dialog has said the plan's risks, and the ending has its tasks.
        Update::Notes(mut notes) => {
            notes.retain(|note| proposal.job.plan.notes.contains(note));
            wizard.progress.notes.extend(notes);
            None
        }
        Update::Nothing => None,
        Update::Ended(Ending::Finished) => finish(wizard),
        Update::Ended(Ending::NeedsConsentAgain(refusal)) if !wizard.is_leaving => {
            ask_again(wizard, refusal)
        }
        Update::Ended(Ending::NeedsConsentAgain(error) | Ending::Failed(error)) => {
            stop(wizard, error)
        }
    }
}

fn finish(wizard: &mut Wizard) -> Option<Effect> {
    let proposal = wizard.proposal.as_ref()?;
    wizard.progress.checking_since = Some(wizard.now);
    let (untested, effect) = match &proposal.selection {
        Some(_) => (
            " The result was not tested: `cuda-wizard verify` does that.",
            Effect::Conclude(Installed::of(proposal).into()),
        ),
        None => ("", Effect::Recap),
    };
    wizard.farewell = (
        format!("Every step has finished.{untested}"),
        Exit::Cancelled,
    );
    match (&proposal.job.work, wizard.undoing) {
        _ if wizard.is_leaving => Some(Effect::Quit),
        (Work::Uninstall(Removal::Unfinished), Some(run)) => wizard.read_again(Next::Undo(run)),
        _ => Some(effect),
    }
}

fn ask_again(wizard: &mut Wizard, refusal: Error) -> Option<Effect> {
    wizard.farewell = (refusal.to_string(), refusal.exit);
    wizard.replace(Screen::Review);
    wizard.notify(Err(
        refusal.hint("read the new plan, and run it if you agree")
    ))
}

/// The state of the machine follows, once it has been read again.
pub fn stop(wizard: &mut Wizard, error: Error) -> Option<Effect> {
    wizard.farewell = (error.to_string(), error.exit);
    wizard.stop = Stop {
        error: Some(error),
        ..Stop::default()
    };
    wizard.next = Next::Aftermath;
    wizard.start_at(Screen::Stopped);
    Some(Effect::Detect)
}

pub fn conclude(wizard: &mut Wizard, outcome: Result<Outcome>) -> Option<Effect> {
    let mut outcome = match outcome {
        Ok(outcome) => outcome,
        Err(error) => return stop(wizard, error),
    };
    outcome.notes.append(&mut wizard.progress.notes);
    wizard.health.failed_driver_run = None;
    opening::show_ending(wizard, outcome);
    wizard.is_leaving.then_some(Effect::Quit)
}

pub fn test(wizard: &mut Wizard) -> Option<Effect> {
    if wizard.screen != Screen::Ending {
        (wizard.outcome, wizard.request) = (None, wizard.base.clone());
    }
    wizard.proposal = None;
    wizard.progress = Progress::default();
    wizard.progress.checking_since = Some(wizard.now);
    wizard.start_at(Screen::Progress);
    Some(Effect::Test)
}

/// What the ending before the test had still to say is kept.
pub fn conclude_test(wizard: &mut Wizard, mut outcome: Result<Outcome>) -> Option<Effect> {
    if let (Ok(outcome), Some(mut earlier)) = (&mut outcome, wizard.outcome.take()) {
        earlier
            .tasks
            .retain(|task| !matches!(task, Task::TestGpu(_)));
        (outcome.tasks, outcome.commands, outcome.notes) =
            (earlier.tasks, earlier.commands, earlier.notes);
    }
    conclude(wizard, outcome)
}

/// What is left of the enrolment happens during the reboot.
pub fn note_key(wizard: &mut Wizard) -> Option<Effect> {
    let mut outcome = wizard.outcome.take()?;
    outcome
        .tasks
        .retain(|task| !matches!(task, Task::EnrolKey(_) | Task::TestGpu(_)));
    outcome
        .tasks
        .extend([Task::RebootToEnrol, Task::TestGpu(None)]);
    outcome.exit = Exit::Reboot;
    opening::show_ending(wizard, outcome);
    None
}
