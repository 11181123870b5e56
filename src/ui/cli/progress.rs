//! Watching a run from the command line, until it ends.

use std::sync::atomic::Ordering;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use super::Invocation;
use super::display::Display;
use crate::app::run::{Ending, Follower, Update};
use crate::app::timeline::Timeline;
use crate::app::{Proposal, aftermath};
use crate::apply::{Work, cancel_signal};
use crate::base::error::{Error, Result};
use crate::ui::json;

const POLL: Duration = Duration::from_millis(50);

pub fn watch(invocation: &Invocation, proposal: &mut Proposal) -> Result<Ending> {
    let Invocation { args, context, .. } = invocation;
    let cancelled = cancel_signal()?;
    let is_cancelled = || cancelled.load(Ordering::Relaxed);
    // sudo takes Ctrl-C at its prompt for a refusal.
    let mut running = proposal.job.start(&context.host).map_err(|error| {
        if is_cancelled() {
            Error::cancelled()
        } else {
            error
        }
    })?;
    let is_installing = !matches!(proposal.job.work, Work::Resolve);
    let mut display =
        (!args.json || !is_installing).then(|| Display::new(args.verbose, is_installing));
    let (mut follower, mut timeline) = (Follower::default(), Timeline::default());
    loop {
        if is_cancelled() {
            running.cancel();
        }
        let event = match running.events.recv_timeout(POLL) {
            Ok(event) => event,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::failed("the run ended without giving a result"));
            }
        };
        timeline.take(&event, Instant::now());
        match &mut display {
            Some(display) => display.show(&event, &proposal.job.plan, &timeline),
            None => drop(json::print_event(&(&event).into())),
        }
        match (follower.take(proposal, event), &mut display) {
            (Update::Notes(notes), Some(display)) => display.notes(&notes),
            (Update::Ended(Ending::Failed(error)), _) => {
                return Ok(Ending::Failed(aftermath::explained(
                    context, proposal, &timeline, error,
                )));
            }
            (Update::Ended(ending), _) => return Ok(ending),
            _ => {}
        }
    }
}
