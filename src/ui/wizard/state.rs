//! All that the wizard knows, and the messages and effects that go in and out of it.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use crossterm::event::KeyEvent;

use super::pairings::PairingRow;
use super::progress::Progress;
use crate::app::{Context, Installed, Outcome, Proposal, Verification, consent};
use crate::base::error::{Error, Exit, Result};
use crate::doctor::{Cause, Diagnosis, Finding};
use crate::machine::{Machine, Request, Selection};
use crate::session::Event;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Screen {
    Machine,
    PickGpu,
    PickSystem,
    Pairing,
    Frameworks,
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

pub enum Message {
    Key(KeyEvent),
    /// A signal came, or the terminal went.
    Interrupted,
    Detected(Result<Box<(Machine, Diagnosis)>>),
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
    pub started: Instant,
    pub screen: Screen,
    /// The screens and cursors that Esc goes back through.
    pub history: Vec<(Screen, usize)>,
    pub cursor: usize,
    /// Drawing clamps it, since only drawing knows the height.
    pub scroll: Cell<usize>,
    /// Typed while the machine was still being read.
    pub typed_ahead: Vec<KeyEvent>,

    pub machine: Option<Machine>,
    pub diagnosis: Diagnosis,
    /// From the command line and the frameworks screen.
    pub base: Request,
    pub pairings: Vec<PairingRow>,
    /// `base`, with the chosen pairing and options.
    pub request: Request,
    pub verification: Verification,
    pub proposal: Option<Proposal>,

    pub progress: Progress,
    pub outcome: Option<Result<Outcome>>,
    /// Shown until the next key.
    pub notice: Option<Result<String>>,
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
            started: Instant::now(),
            screen: Screen::Machine,
            history: Vec::new(),
            cursor: 0,
            scroll: Cell::new(0),
            typed_ahead: Vec::new(),
            machine: None,
            diagnosis: Diagnosis::default(),
            base: request.clone(),
            pairings: Vec::new(),
            request,
            verification,
            proposal: None,

            progress: Progress::default(),
            outcome: None,
            notice: None,
            is_leaving: false,
            ending: (
                "cuda-wizard: cancelled; nothing was changed.".into(),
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
        self.scroll.set(0);
    }

    pub fn back(&mut self) {
        if let Some((screen, cursor)) = self.history.pop() {
            self.replace(screen);
            self.cursor = cursor;
        }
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
            && self
                .machine
                .as_ref()
                .is_some_and(|machine| machine.supported_repository(&self.context.catalog).is_err())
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
