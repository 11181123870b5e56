//! Following a run: what its events do to the proposal, and how it ends.

use super::Proposal;
use crate::apply::Work;
use crate::base::error::Error;
use crate::session::Event;

#[derive(Clone, Copy)]
pub enum Extent {
    /// Only ask the live repositories.
    Resolve,
    Whole,
}

/// What an event means, beyond what it says.
pub enum Update {
    Nothing,
    /// The plan was revised, and these notes are new.
    Notes(Vec<String>),
    Ended(Ending),
}

pub enum Ending {
    Finished,
    /// Nothing was changed, and the proposal now has the new plan.
    NeedsConsentAgain(Error),
    Failed(Error),
}

/// What has been heard of one run so far.
#[derive(Default)]
pub struct Follower {
    has_plan_changed: bool,
}

impl Follower {
    pub fn take(&mut self, proposal: &mut Proposal, event: Event) -> Update {
        match event {
            Event::Planned { selection, plan } => {
                let shown = proposal.job.plan.notes_and_risks();
                let mut notes = plan.notes_and_risks();
                notes.retain(|note| !shown.contains(note));
                proposal.revise(*selection, *plan);
                return Update::Notes(notes);
            }
            Event::Resolved(resolved) => proposal.resolved = Some(resolved),
            Event::Changed => self.has_plan_changed = true,
            Event::Finished => return Update::Ended(Ending::Finished),
            Event::Failed(error) if self.has_plan_changed => {
                return Update::Ended(Ending::NeedsConsentAgain(error));
            }
            Event::Failed(error) => return Update::Ended(Ending::Failed(error)),
            _ => {}
        }
        Update::Nothing
    }
}

/// How far an install's next run goes. Any other proposal always runs whole.
pub fn set_extent(proposal: &mut Proposal, extent: Extent) {
    if proposal.selection.is_some() {
        proposal.job.work = match extent {
            Extent::Resolve => Work::Resolve,
            Extent::Whole => Work::Install,
        };
    }
}
