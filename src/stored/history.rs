//! The runs that changed the machine, each with the state before and after it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::journal::Journal;
use crate::base::error::{Exit, Result};
use crate::base::format::Format;
use crate::base::host::Host;
use crate::base::paths;
use crate::machine::{Install, Inventory, Product, Rollback, Wishes};

const FORMAT: Format = Format {
    key: "format",
    newest: 1,
    exit: Exit::Refused,
    remedy: "restore it, or move it away to start a new history",
};
const MOST_RUNS: usize = 100;

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    format: u32,
    /// Oldest first.
    pub runs: Vec<Run>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub number: u32,
    /// In RFC 3339.
    pub started: String,
    pub command: String,
    /// What the run was asked to do, for as long as it has not finished. Its shape is no part of the format: a release
    /// that cannot read it does not offer to continue the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<serde_json::Value>,
    /// For a rollback, the run whose state before it was the aim.
    pub rolls_back: Option<u32>,
    pub ending: Ending,
    pub before: State,
    /// `None` until the run, or the next one after a kill, has read the machine again.
    pub after: Option<State>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Finished,
    Failed,
    Cancelled,
    /// The run was killed, or is still at work.
    Unfinished,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    pub inventory: Inventory,
    pub wishes: Option<Wishes>,
    /// The journal had nothing to undo.
    pub is_untouched: bool,
    /// As the journal had it.
    pub upgraded_driver: bool,
}

impl History {
    pub fn load(host: &Host) -> Result<Self> {
        if !host.exists(paths::HISTORY) {
            return Ok(Self::default());
        }
        FORMAT.load(paths::HISTORY, &host.bytes(paths::HISTORY)?)
    }

    pub fn save(&mut self, host: &Host) -> Result<()> {
        self.format = FORMAT.newest;
        self.runs.drain(..self.runs.len().saturating_sub(MOST_RUNS));
        Ok(host.write(paths::HISTORY, &serde_json::to_vec(self)?)?)
    }

    pub fn unfinished_run(&self) -> Option<&Run> {
        self.runs
            .last()
            .filter(|run| run.ending != Ending::Finished)
    }

    /// The last run that put `version` in the place of another driver, with that driver. What a rollback gave up is no way back.
    pub fn replaced_driver(&self, version: &str) -> Option<(&Run, &Install)> {
        self.runs
            .iter()
            .rev()
            .find_map(|run| {
                let old = run.before.inventory.get(&Product::Driver)?;
                let new = run.after.as_ref()?.inventory.get(&Product::Driver)?;
                (new.version == version && old.version != version).then_some((run, old))
            })
            .filter(|(run, _)| run.rolls_back.is_none())
    }

    /// The last run that installed, replaced or moved the driver.
    pub fn last_run_on_driver(&self, now: &Inventory) -> Option<&Run> {
        self.runs.iter().rev().find(|run| {
            let differences = run
                .before
                .inventory
                .differences_to(run.inventory_after(now));
            let mut differences = differences.iter();
            differences.any(|difference| {
                *difference.product == Product::Driver && difference.moves_files()
            })
        })
    }

    /// The state before run `number`, for each product as the first run that changed it found it.
    pub fn state_before(
        &self,
        number: u32,
        now: &Inventory,
        journal: &Journal,
    ) -> Option<Rollback> {
        let start = self.runs.iter().position(|run| run.number == number)?;
        let before = &self.runs[start].before;
        let mut earlier: BTreeMap<&Product, Option<&Install>> = BTreeMap::new();
        let mut active = None;
        let mut released_marks = Vec::new();
        for run in &self.runs[start..] {
            let (old, new) = (&run.before.inventory, run.inventory_after(now));
            for change in old.differences_to(new) {
                earlier.entry(change.product).or_insert(change.from);
                released_marks.extend(change.released_marks().cloned());
            }
            if old.active_home() != new.active_home() {
                active.get_or_insert(&old.active);
            }
        }
        // One that the owner made after the state that is returned to would hold another version.
        released_marks.retain(|mark| {
            earlier
                .values()
                .flatten()
                .any(|install| install.marks_of_owner.contains(mark))
        });
        let absent = earlier.iter().filter(|(_, install)| install.is_none());
        Some(Rollback {
            run: number,
            present: earlier.values().flatten().copied().cloned().collect(),
            absent: absent.map(|(product, _)| Product::clone(product)).collect(),
            own_packages: journal.packages.keys().cloned().collect(),
            released_marks,
            active: active.cloned().flatten(),
            wishes: before.wishes.clone(),
            was_untouched: before.is_untouched,
            upgraded_driver: before.upgraded_driver,
            takes_nearest: false,
        })
    }

    /// The command that returns to the state before `run`.
    pub fn rollback_command(&self, run: &Run) -> String {
        match self.runs.last() {
            Some(last) if last.number == run.number && last.rolls_back.is_none() => {
                "cuda-wizard rollback".into()
            }
            _ => format!("cuda-wizard rollback {}", run.number),
        }
    }
}

impl Run {
    /// `now` stands in for the state after a run that was killed.
    pub fn inventory_after<'a>(&'a self, now: &'a Inventory) -> &'a Inventory {
        self.after.as_ref().map_or(now, |after| &after.inventory)
    }

    /// What went from what to what, each as a clause.
    pub fn changes(&self, now: &Inventory) -> Vec<String> {
        let (before, after) = (&self.before.inventory, self.inventory_after(now));
        let mut changes: Vec<String> = before
            .differences_to(after)
            .iter()
            .map(ToString::to_string)
            .collect();
        if let Some(active) = &after.active
            && before.active_home().is_some_and(|home| home != active.home)
        {
            changes.push(format!("made CUDA {} the active toolkit", active.version));
        }
        let list = |state: &State| {
            state
                .wishes
                .iter()
                .flat_map(Wishes::list)
                .collect::<Vec<_>>()
        };
        if let Some(after) = self.after.as_ref().filter(|_| changes.is_empty()) {
            let (old, new) = (list(&self.before), list(after));
            changes.extend(
                old.iter()
                    .filter(|wish| !new.contains(wish))
                    .map(|wish| format!("forgot {wish}")),
            );
            changes.extend(
                new.iter()
                    .filter(|wish| !old.contains(wish))
                    .map(|wish| format!("noted {wish}")),
            );
        }
        changes
    }
}
