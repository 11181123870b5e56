//! The screens that a run leads through, from its start to its outcome.

use super::progress::Progress;
use super::state::{Effect, Screen, Wizard};
use crate::app::run::{Ending, Extent, Update, set_extent};
use crate::app::{Installed, Outcome, Recap, Verification, consent};
use crate::base::error::{Error, Exit, Result};
use crate::session::Event;

pub fn start(wizard: &mut Wizard, extent: Extent) -> Option<Effect> {
    let proposal = wizard.proposal.as_mut()?;
    set_extent(proposal, extent);
    // The review has named the risk, and this is the deliberate choice.
    if let Extent::Whole = extent {
        consent::include_key_enrolment(proposal);
    }
    let has_steps = proposal.has_steps();
    wizard.progress = Progress::starting("Starting");
    wizard.replace(Screen::Progress);
    if !has_steps {
        return follow(wizard, Event::Finished);
    }
    Some(Effect::Start)
}

pub fn follow(wizard: &mut Wizard, event: Event) -> Option<Effect> {
    wizard.progress.take(&event);
    let proposal = wizard.proposal.as_mut()?;
    match wizard.progress.follower.take(proposal, event) {
        Update::Nothing => None,
        Update::Notes(notes) => {
            wizard.progress.notes.extend(notes);
            None
        }
        Update::Ended(ending) => end(wizard, ending),
    }
}

fn end(wizard: &mut Wizard, ending: Ending) -> Option<Effect> {
    let only_resolved = !wizard.proposal.as_ref()?.job.changes_machine();
    if only_resolved && wizard.is_leaving {
        return Some(Effect::Quit);
    }
    match ending {
        Ending::Finished if only_resolved => {
            wizard.replace(Screen::Review);
            None
        }
        Ending::Finished => finish(wizard),
        Ending::NeedsConsentAgain(error) | Ending::Failed(error) if wizard.is_leaving => {
            conclude(wizard, Err(error))
        }
        Ending::NeedsConsentAgain(refusal) => ask_again(wizard, refusal),
        Ending::Failed(error) => {
            let has_changed_nothing = wizard.progress.current.is_none();
            // An upgrade has no plan to go back to until it is resolved.
            if has_changed_nothing
                && !wizard.request.is_upgrade()
                && (only_resolved || error.exit == Exit::Refused)
            {
                return offer_another_choice(wizard, error);
            }
            conclude(wizard, Err(error))
        }
    }
}

fn finish(wizard: &mut Wizard) -> Option<Effect> {
    let proposal = wizard.proposal.as_ref()?;
    if proposal.selection.is_none() {
        let outcome = Outcome::of_steps(proposal, Recap::NotesAndAdvice);
        return conclude(wizard, Ok(outcome));
    }
    let installed = Installed::of(proposal);
    let selection = &installed.selection;
    wizard.ending = (
        format!("Installed {selection}. It was not tested yet: run `cuda-wizard verify`."),
        Exit::Cancelled,
    );
    wizard.progress.status = match wizard.verification {
        Verification::Run => "Testing the GPU".into(),
        Verification::Skip => "Checking what was installed".into(),
    };
    if wizard.is_leaving {
        return Some(Effect::Quit);
    }
    Some(Effect::Conclude(Box::new(installed)))
}

fn ask_again(wizard: &mut Wizard, refusal: Error) -> Option<Effect> {
    wizard.ending = (refusal.to_string(), refusal.exit);
    wizard.replace(Screen::Review);
    wizard.notify(Err(
        refusal.hint("read the new plan, and run it if you agree")
    ))
}

/// Back to the pairings after a refusal, if the way led through them; otherwise to the review.
fn offer_another_choice(wizard: &mut Wizard, error: Error) -> Option<Effect> {
    wizard.ending = (error.to_string(), error.exit);
    wizard.replace(Screen::Review);
    let came_by_pairings = wizard
        .history
        .iter()
        .any(|(screen, _)| *screen == Screen::Pairing);
    if error.exit == Exit::Refused && came_by_pairings {
        while wizard.screen != Screen::Pairing {
            wizard.back();
        }
    }
    wizard.notify(Err(error))
}

pub fn conclude(wizard: &mut Wizard, mut outcome: Result<Outcome>) -> Option<Effect> {
    wizard.ending = match &mut outcome {
        Ok(outcome) => {
            outcome.next_steps.append(&mut wizard.progress.notes);
            (outcome.summary(), outcome.exit)
        }
        Err(error) => (error.to_string(), error.exit),
    };
    wizard.outcome = Some(outcome);
    wizard.replace(Screen::Result);
    wizard.is_leaving.then_some(Effect::Quit)
}
