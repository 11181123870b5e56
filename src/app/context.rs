//! What every command starts from: the host, the catalog, and the machine that was described, if any.

use std::time::Duration;

use crate::base::error::Result;
use crate::base::host::Host;
use crate::catalog::Catalog;
use crate::detect::{Depth, detect_at};
use crate::machine::{ArchiveContents, Description, Machine};
use crate::python::Environment;
use crate::session::await_earlier_run;
use crate::stored::history::History;
use crate::stored::journal::Journal;
use crate::stored::receipt::Receipt;

pub struct Context {
    pub host: Host,
    pub catalog: Catalog,
    pub description: Description,
    /// From `--machine`.
    pub recorded: Option<Machine>,
    /// From `--python`.
    pub python: Option<Environment>,
    pub lock_timeout_seconds: u64,
}

impl Context {
    pub fn machine(&self) -> Result<Machine> {
        self.machine_at(Depth::Full)
    }

    pub fn machine_at(&self, depth: Depth) -> Result<Machine> {
        let base = match &self.recorded {
            Some(recorded) => recorded.clone(),
            None if self.description.os.is_some() => Machine::default(),
            None => detect_at(&self.host, &self.catalog, depth),
        };
        self.description.apply(&self.catalog, base)
    }

    /// For `check` and `matrix`: once anything is described, nothing of this machine counts.
    pub fn described_or_detected(&self) -> Result<Machine> {
        if self.recorded.is_some() || self.description.is_empty() {
            return self.machine();
        }
        let blank = Machine {
            has_gpu: true,
            ..Machine::default()
        };
        self.description.apply(&self.catalog, blank)
    }

    pub fn python_environment(&self) -> Option<Environment> {
        self.python
            .clone()
            .or_else(|| Environment::active(&self.host))
    }

    /// Whether any fact was given in place of a detected one.
    pub fn is_described(&self) -> bool {
        self.recorded.is_some() || !self.description.is_empty()
    }

    /// Whether the files of this machine say nothing about the one that is meant.
    pub fn is_for_another_system(&self) -> bool {
        self.recorded.is_some() || self.description.os.is_some()
    }

    /// Empty where another system is meant.
    pub fn journal(&self) -> Result<Journal> {
        if self.is_for_another_system() {
            return Ok(Journal::default());
        }
        Journal::load(&self.host)
    }

    /// Empty where another system is meant.
    pub fn history(&self) -> Result<History> {
        if self.is_for_another_system() {
            return Ok(History::default());
        }
        History::load(&self.host)
    }

    /// Calls `announce` if it has to wait.
    pub fn await_earlier_run(&self, announce: impl FnOnce()) -> Result<()> {
        let limit = Duration::from_secs(self.lock_timeout_seconds);
        await_earlier_run(&self.host, limit, announce)
    }

    /// What `prefix` was installed with, which the options default to. A fault in its record is reported when it is used.
    pub fn earlier_choices(&self, prefix: &str) -> Option<ArchiveContents> {
        if self.is_for_another_system() {
            return None;
        }
        Some(Receipt::read(&self.host, prefix).ok()??.contents)
    }
}
