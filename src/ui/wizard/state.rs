//! All that the wizard knows, and the messages and effects that go in and out of it.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use crossterm::event::KeyEvent;

use super::pairings::PairingRow;
use super::progress::Progress;
use crate::app::{Context, Outcome, Proposal};
use crate::base::error::{Error, Exit, Result};
use crate::doctor::Diagnosis;
use crate::machine::{Machine, Request, Selection};
use crate::session::{Event, Resolved};
use crate::steps::Plan;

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
    Conclude {
        request: Box<Request>,
        selection: Box<Selection>,
        plan: Box<Plan>,
        verifies: bool,
    },
    SaveScript,
    Quit,
}

pub struct Wizard {
    pub context: Arc<Context>,
    pub has_colour: bool,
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
    pub verifies: bool,
    pub proposal: Option<Proposal>,
    pub resolved: Option<Resolved>,
    pub progress: Progress,
    pub outcome: Option<Result<Outcome>>,
    /// Shown until the next key.
    pub notice: Option<Result<String>>,
    pub is_leaving: bool,
    /// What to leave in the scrollback, and the exit code, if the wizard ended now.
    pub ending: (String, Exit),
}

impl Wizard {
    pub fn new(context: Arc<Context>, request: Request, verifies: bool, has_colour: bool) -> Self {
        Self {
            context,
            has_colour,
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
            verifies,
            proposal: None,
            resolved: None,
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
        (self.screen, self.cursor) = (screen, 0);
        self.scroll.set(0);
    }

    pub fn back(&mut self) {
        if let Some((screen, cursor)) = self.history.pop() {
            self.replace(screen);
            self.cursor = cursor;
        }
    }

    pub fn is_installing(&self) -> bool {
        self.proposal
            .as_ref()
            .is_some_and(|proposal| proposal.selection.is_some())
    }
}
