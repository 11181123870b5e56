//! `history`, and finding the state that `rollback` returns to.

use super::context::Context;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::machine::{Inventory, Machine, Rollback};
use crate::packages::inventory;
use crate::stored::history::{Ending, History, Run};

/// One run, as it is shown.
pub struct ShownRun {
    pub run: Run,
    pub after: Inventory,
    pub changes: Vec<String>,
}

impl ShownRun {
    /// When it started, in UTC.
    pub fn minute(&self) -> String {
        let minute = self.run.started.get(.."2026-01-31T12:00".len());
        text::printable(&minute.unwrap_or_default().replace('T', " "))
    }

    pub fn result(&self) -> &'static str {
        match self.run.ending {
            Ending::Finished => "finished",
            Ending::Failed => "failed",
            Ending::Cancelled => "cancelled",
            Ending::Unfinished => "unfinished",
        }
    }
}

/// Oldest first.
pub fn entries(context: &Context, machine: &Machine) -> Result<Vec<ShownRun>> {
    let now = inventory(&context.catalog, machine);
    let runs = context.history()?.runs.into_iter();
    Ok(runs
        .map(|run| ShownRun {
            after: run.inventory_after(&now).clone(),
            changes: run.changes(&now),
            run,
        })
        .collect())
}

/// The run that a rollback goes back before. With none named, a rollback that stopped goes on to where it was going.
pub fn run_to_undo(history: &History, named: Option<u32>) -> Result<u32> {
    let Some(last) = history.runs.last() else {
        return Err(Error::refused("no run of cuda-wizard is on record here, so there is no state to go back to")
            .hint("`cuda-wizard status` shows what is installed, and `cuda-wizard uninstall` removes what cuda-wizard added"));
    };
    let stopped_rollback = history.unfinished_run().and_then(|run| run.rolls_back);
    let number = named.or(stopped_rollback).unwrap_or(last.number);
    if history.runs.iter().all(|run| run.number != number) {
        return Err(no_such_run(history, number));
    }
    Ok(number)
}

pub fn state_before(context: &Context, machine: &Machine, number: u32) -> Result<Rollback> {
    let now = inventory(&context.catalog, machine);
    let history = context.history()?;
    let rollback = history.state_before(number, &now, &context.journal()?);
    rollback.ok_or_else(|| no_such_run(&history, number))
}

fn no_such_run(history: &History, number: u32) -> Error {
    let count = text::count(history.runs.len(), "run");
    let last = history.runs.last().map_or(0, |run| run.number);
    Error::usage(format!("the history has no run {number}")).hint(format!(
        "`cuda-wizard history` lists its {count}, up to run {last}"
    ))
}
