//! All that the wizard knows, and the messages and effects that go in and out of it.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use crossterm::event::KeyEvent;

use super::confirmation::Confirmation;
use super::goals::{self, PurposeRow};
use super::pairings::PairingRow;
use super::progress::Progress;
use crate::app::overview::{self, Risk};
use crate::app::status::Status;
use crate::app::{Context, Installed, Outcome, Proposal, Verification, consent};
use crate::base::error::{Error, Exit, Result};
use crate::doctor::{Cause, Diagnosis, Finding};
use crate::machine::{Machine, Request, Selection};
use crate::session::Event;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Screen {
    /// What the GPU is for.
    Start,
    /// The first screen of a machine that is set up.
    Status,
    PickGpu,
    PickSystem,
    Pairing,
    Goals,
    Options,
    Review,
    Doctor,
    Progress,
    Result,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Colour {
    On,
    Off,
}

/// The fonts of the Linux console have few symbols.
#[derive(Clone, Copy, PartialEq)]
pub enum Symbols {
    All,
    Basic,
}

/// All that the first screen needs.
pub struct Found {
    pub machine: Machine,
    pub diagnosis: Diagnosis,
    pub status: Option<Status>,
}

pub enum Message {
    /// With when it came.
    Key(KeyEvent, Instant),
    /// A frame has passed with no key.
    Tick(Instant),
    /// A signal came, or the terminal went.
    Interrupted,
    Detected(Result<Box<Found>>),
    Run(Event),
    NotStarted(Error),
    Concluded(Result<Outcome>),
    Saved(Result<String>),
}

pub enum Effect {
    Detect,
    /// Starts the proposal's job.
    Start,
    Cancel,
    Verify,
    Conclude(Box<Installed>),
    SaveScript,
    Quit,
}

pub struct Wizard {
    pub context: Arc<Context>,
    pub colour: Colour,
    pub symbols: Symbols,
    pub started: Instant,
    pub screen: Screen,
    /// The screens and cursors that Esc goes back through.
    pub history: Vec<(Screen, usize)>,
    pub cursor: usize,
    /// Drawing clamps it, since only drawing knows the height.
    pub scroll: Cell<usize>,
    /// Typed while the machine was still being read.
    pub typed_ahead: Vec<(KeyEvent, Instant)>,
    pub confirmation: Confirmation,

    pub machine: Option<Machine>,
    /// What Esc returns to, while `machine` is one that was picked from a list.
    pub found_machine: Option<Machine>,
    pub diagnosis: Diagnosis,
    /// `None` unless the machine is set up.
    pub status: Option<Status>,
    /// From the command line.
    pub base: Request,
    pub goals: Vec<PurposeRow>,
    pub pairings: Vec<PairingRow>,
    /// `base`, with the chosen pairing and options.
    pub request: Request,
    pub verification: Verification,
    pub proposal: Option<Proposal>,

    pub progress: Progress,
    pub outcome: Option<Result<Outcome>>,
    /// Shown until the next key.
    pub notice: Option<Result<String>>,
    pub is_showing_help: bool,
    /// The commands of a review, or the log of a run.
    pub is_showing_detail: bool,
    pub is_leaving: bool,
    /// What to leave in the scrollback, and the exit code, if the wizard ended now.
    pub ending: (String, Exit),
}

impl Wizard {
    pub fn new(
        context: Arc<Context>,
        request: Request,
        verification: Verification,
        colour: Colour,
    ) -> Self {
        Self {
            context,
            colour,
            symbols: Symbols::All,
            started: Instant::now(),
            screen: Screen::Start,
            history: Vec::new(),
            cursor: 0,
            scroll: Cell::new(0),
            typed_ahead: Vec::new(),
            confirmation: Confirmation::default(),
            machine: None,
            found_machine: None,
            diagnosis: Diagnosis::default(),
            status: None,
            base: request.clone(),
            goals: Vec::new(),
            pairings: Vec::new(),
            request,
            verification,
            proposal: None,
            progress: Progress::default(),
            outcome: None,
            notice: None,
            is_showing_help: false,
            is_showing_detail: false,
            is_leaving: false,
            ending: (
                "You left cuda-wizard, and nothing was changed.".into(),
                Exit::Cancelled,
            ),
        }
    }

    pub fn show(&mut self, screen: Screen) {
        self.history.push((self.screen, self.cursor));
        self.replace(screen);
    }

    pub fn replace(&mut self, screen: Screen) {
        self.screen = screen;
        self.cursor = 0;
        self.confirmation.forget_plan();
        self.is_showing_detail = false;
        self.scroll.set(0);
    }

    pub fn back(&mut self) {
        if let Some((screen, cursor)) = self.history.pop() {
            self.replace(screen);
            self.cursor = cursor;
        }
    }

    /// Whether the plan may be run on this machine, and not only saved.
    pub fn can_run(&self) -> bool {
        self.proposal
            .as_ref()
            .is_some_and(|proposal| consent::check_may_run(&self.context.catalog, proposal).is_ok())
    }

    pub fn risks(&self) -> Vec<Risk> {
        let proposal = self.proposal.as_ref().filter(|_| self.can_run());
        proposal.map(overview::risks).unwrap_or_default()
    }

    /// Judges the rows of the first screen again.
    pub fn refresh_goals(&mut self) {
        self.goals = match &self.machine {
            Some(machine) if !self.lacks_gpu() && !self.lacks_system() => {
                goals::rows(&self.context.catalog, machine, &self.base)
            }
            _ => Vec::new(),
        };
    }

    pub fn selection(&self) -> Option<&Selection> {
        self.proposal.as_ref()?.selection.as_ref()
    }

    /// Having no driver yet is what the wizard is for, not news.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        let findings = self.diagnosis.problems().into_iter();
        findings.filter(|finding| !matches!(finding.cause, Cause::NoDriver))
    }

    pub fn lacks_gpu(&self) -> bool {
        let Some(machine) = &self.machine else {
            return false;
        };
        let has_unknown_gpu = machine
            .gpus
            .iter()
            .any(|gpu| gpu.compute_capability.is_none());
        has_unknown_gpu || consent::has_no_gpu(machine)
    }

    pub fn lacks_system(&self) -> bool {
        self.base.prefix.is_none()
            && self.machine.as_ref().is_some_and(|machine| {
                machine
                    .repository_to_plan_for(&self.context.catalog)
                    .is_err()
            })
    }

    pub fn notify(&mut self, notice: Result<String>) -> Option<Effect> {
        self.notice = Some(notice);
        None
    }

    /// A run is asked to stop, and the wizard stays until it has.
    pub fn leave(&mut self) -> Option<Effect> {
        self.is_leaving = true;
        self.progress.is_cancelling = self.progress.is_running;
        Some(if self.progress.is_running {
            Effect::Cancel
        } else {
            Effect::Quit
        })
    }
}
