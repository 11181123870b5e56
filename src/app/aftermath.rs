//! The state that a run has left the machine in, when it failed or was stopped.

use super::timeline::Timeline;
use super::{Context, Proposal};
use crate::base::error::Error;
use crate::base::{paths, text};
use crate::detect::Depth;
use crate::machine::{Difference, Inventory, Machine, Product};
use crate::packages::inventory;
use crate::stored::history::Run;

/// In a few sentences. `before` is the inventory from before the run.
pub fn state(context: &Context, before: &Inventory, now: &Machine) -> String {
    if now.setup.is_interrupted() {
        return "A change of packages is half done. Continuing or undoing the run repairs that."
            .into();
    }
    let after = inventory(&context.catalog, now);
    let mut moved = before.differences_to(&after);
    moved.retain(Difference::moves_files);
    let has_kept_driver = before.get(&Product::Driver).is_some()
        && moved
            .iter()
            .all(|difference| *difference.product != Product::Driver);
    let mut state = match moved[..] {
        [] => "No driver, toolkit or library was installed or removed.".to_owned(),
        _ => format!("So far the run has {}.", text::list(&moved, "and")),
    };
    if has_kept_driver {
        state.push_str(" Your driver is untouched.");
    }
    state
}

/// For `proposal`'s run, which has just ended. One that is on record may have begun in an earlier try.
pub fn state_after(
    context: &Context,
    proposal: &Proposal,
    stopped: Option<&Run>,
    now: &Machine,
) -> String {
    match stopped {
        Some(run) => state(context, &run.before.inventory, now),
        None => state(
            context,
            &inventory(&context.catalog, &proposal.job.machine),
            now,
        ),
    }
}

pub fn saved_download(timeline: &Timeline) -> Option<String> {
    let download = timeline.download.as_ref()?;
    (1..download.total)
        .contains(&download.done)
        .then(|| format!("The download is saved at {}.", download.amount()))
}

/// For a run that stopped earlier, whose count of bytes is gone.
pub fn has_saved_downloads(context: &Context) -> bool {
    !context.host.list(paths::DOWNLOADS).is_empty()
}

/// The history's entry for `proposal`, if its run has left anything to undo.
pub fn stopped_run(context: &Context, proposal: &Proposal) -> Option<Run> {
    let history = context.history().ok()?;
    let run = history.unfinished_run()?;
    (run.command == proposal.job.command).then(|| run.clone())
}

/// For plain output: `error`, with the state of the machine and the commands that continue and undo the run.
pub fn explained(
    context: &Context,
    proposal: &Proposal,
    timeline: &Timeline,
    error: Error,
) -> Error {
    let job = &proposal.job;
    if !timeline.has_begun() {
        return error;
    }
    let stopped = stopped_run(context, proposal);
    let mut hints = Vec::new();
    if job.needs_root()
        && let Ok(now) = context.machine_at(Depth::Quick)
    {
        hints.push(state_after(context, proposal, stopped.as_ref(), &now));
    }
    hints.extend(saved_download(timeline));
    hints.push(format!("To continue: `{}`", job.command));
    if stopped.is_some_and(|run| run.rolls_back.is_none()) {
        hints.push("To undo: `cuda-wizard rollback`".into());
    }
    error.with_hints(hints)
}
