//! Starting a run, following it, and how it ends.

use super::progress::Progress;
use super::state::{Effect, Screen, Wizard};
use crate::app::Outcome;
use crate::apply::Work;
use crate::base::error::{Exit, Result};
use crate::machine::Request;
use crate::session::Event;

impl Wizard {
    pub(super) fn start(&mut self, only_resolves: bool) -> Option<Effect> {
        let proposal = self.proposal.as_mut()?;
        if proposal.selection.is_some() {
            proposal.job.work = if only_resolves {
                Work::Resolve
            } else {
                Work::Install
            };
        }
        let is_empty = proposal.job.plan.steps.is_empty();
        self.progress = Progress::starting("Starting");
        self.replace(Screen::Progress);
        if is_empty {
            self.follow(Event::Finished)
        } else {
            Some(Effect::Start)
        }
    }

    pub(super) fn follow(&mut self, event: Event) -> Option<Effect> {
        self.progress.take(&event);
        let proposal = self.proposal.as_mut()?;
        let only_resolves = !proposal.job.changes_machine();
        match event {
            Event::Planned { selection, plan } => {
                self.progress.notes.extend(
                    plan.notes
                        .iter()
                        .filter(|note| !proposal.job.plan.notes.contains(note))
                        .cloned(),
                );
                proposal.revise(*selection, *plan);
            }
            Event::Resolved(resolved) => self.resolved = Some(resolved),
            Event::Finished | Event::Failed(_) if only_resolves && self.is_leaving => {
                return Some(Effect::Quit);
            }
            Event::Finished if only_resolves => self.replace(Screen::Review),
            Event::Finished => {
                let Some(selection) = proposal.selection.clone().map(Box::new) else {
                    let plan = &proposal.job.plan;
                    let outcome =
                        Outcome::done(proposal.ending(), [&plan.notes[..], &plan.advice].concat());
                    return self.conclude(Ok(outcome));
                };
                self.ending = (
                    format!(
                        "Installed {selection}. It was not verified: run `cuda-wizard verify`."
                    ),
                    Exit::Cancelled,
                );
                self.progress.status = if self.verifies {
                    "Verifying"
                } else {
                    "Confirming"
                }
                .into();
                let (request, plan): (Box<Request>, _) = (
                    proposal.job.request.clone().into(),
                    proposal.job.plan.clone().into(),
                );
                return Some(if self.is_leaving {
                    Effect::Quit
                } else {
                    Effect::Conclude {
                        request,
                        selection,
                        plan,
                        verifies: self.verifies,
                    }
                });
            }
            Event::Failed(error) if self.progress.needs_consent_again && !self.is_leaving => {
                // The review now shows the key enrolment, so to run it again is to agree to that.
                proposal.job.request.accepts_key_enrolment |= proposal.job.plan.needs_console;
                self.ending = (error.to_string(), error.exit);
                self.replace(Screen::Review);
                return self.notify(Err(error.hint("read the new plan, and run it if you agree")));
            }
            // Nothing has changed yet, so another choice may still do.
            Event::Failed(error)
                if self.progress.current.is_none()
                    && !self.is_leaving
                    && (only_resolves || error.exit == Exit::Refused) =>
            {
                self.ending = (error.to_string(), error.exit);
                self.replace(Screen::Review);
                while error.exit == Exit::Refused
                    && self.screen != Screen::Pairing
                    && self
                        .history
                        .iter()
                        .any(|(screen, _)| *screen == Screen::Pairing)
                {
                    self.back();
                }
                return self.notify(Err(error));
            }
            Event::Failed(error) => return self.conclude(Err(error)),
            _ => {}
        }
        None
    }

    pub(super) fn conclude(&mut self, mut outcome: Result<Outcome>) -> Option<Effect> {
        outcome
            .iter_mut()
            .for_each(|outcome| outcome.next_steps.append(&mut self.progress.notes));
        self.ending = outcome.as_ref().map_or_else(
            |error| (error.to_string(), error.exit),
            |outcome| (outcome.summary(), outcome.exit),
        );
        self.outcome = Some(outcome);
        self.replace(Screen::Result);
        self.is_leaving.then_some(Effect::Quit)
    }
}
