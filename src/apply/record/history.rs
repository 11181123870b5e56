//! Writing a run into the history: before its first step, and again once the machine has been read afterwards.

use std::time::SystemTime;

use crate::apply::job::Job;
use crate::base::error::{Exit, Result};
use crate::base::host::Host;
use crate::catalog::Catalog;
use crate::machine::{Machine, Product};
use crate::stored::history::{Ending, History, Run, State};
use crate::stored::journal::Journal;

pub struct Recording {
    /// Without this run.
    history: History,
    run: Run,
    journal_before: Journal,
    /// This run takes up one that did not finish.
    is_resumed: bool,
}

pub fn state_of(catalog: &Catalog, machine: &Machine, journal: &Journal) -> State {
    State {
        inventory: crate::packages::inventory(catalog, machine),
        wishes: machine.setup.wishes.clone(),
        is_untouched: journal.is_empty(),
        upgraded_driver: journal.upgraded_driver,
    }
}

impl Recording {
    /// Half a change is no state to return to, so the run that completes one has the state before that change.
    pub fn begin(host: &Host, job: &Job, now: State, journal: &Journal) -> Result<Self> {
        let command = &job.command;
        let rolls_back = job.request.rollback().map(|rollback| rollback.run);
        let mut history = History::load(host)?;
        let is_continued = |last: &mut Run| {
            let is_same = last.command == *command && last.rolls_back == rolls_back;
            let is_completed = last.ending == Ending::Unfinished && journal.unfinished.is_some();
            last.ending != Ending::Finished && (is_same || is_completed)
        };
        let resumed = history.runs.pop_if(is_continued);
        if let Some(last) = history.runs.last_mut() {
            last.after.get_or_insert(now.clone());
        }
        let next_number = history.runs.last().map_or(1, |last| last.number + 1);
        let run = Run {
            number: resumed.as_ref().map_or(next_number, |run| run.number),
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            command: command.clone(),
            task: Some(serde_json::to_value((&job.work, &job.request))?),
            rolls_back,
            ending: Ending::Unfinished,
            before: resumed.as_ref().map_or(now, |run| run.before.clone()),
            after: None,
        };
        history.runs.push(run.clone());
        history.save(host)?;
        history.runs.pop();
        Ok(Self {
            history,
            run,
            journal_before: journal.clone(),
            is_resumed: resumed.is_some(),
        })
    }

    /// The products that were not there before the run.
    pub fn arrivals(&self, now: &State) -> Vec<Product> {
        let changes = self
            .run
            .before
            .inventory
            .differences_to(&now.inventory)
            .into_iter();
        changes
            .filter(|change| change.from.is_none())
            .map(|change| change.product.clone())
            .collect()
    }

    /// A run that stopped without a trace is not kept.
    pub fn end(
        mut self,
        host: &Host,
        result: &Result<()>,
        after: State,
        journal: &Journal,
    ) -> Result<()> {
        self.run.ending = match result {
            Ok(()) => Ending::Finished,
            Err(error) if error.exit == Exit::Cancelled => Ending::Cancelled,
            Err(_) => Ending::Failed,
        };
        self.run.task.take_if(|_| result.is_ok());
        self.run.after = Some(after.clone());
        let has_left_a_trace =
            *journal != self.journal_before || !self.run.changes(&after.inventory).is_empty();
        if result.is_ok() || has_left_a_trace || self.is_resumed {
            self.history.runs.push(self.run);
        }
        self.history.save(host)
    }
}
