//! All that the wizard knows.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use crossterm::event::KeyEvent;

use super::confirmation::Confirmation;
use super::message::{Effect, Health};
use super::obstacle::Obstacle;
use super::offer::Offer;
use super::progress::Progress;
use crate::app::run::Follower;
use crate::app::{Context, Outcome, Proposal, Verification, consent, overview};
use crate::base::error::{Error, Exit, Result};
use crate::catalog::Cuda;
use crate::detect::monitor::Reading;
use crate::doctor::{Cause, Finding};
use crate::machine::{Machine, Request, Selection};
use crate::stored::history::Run;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Screen {
    /// What the GPU is for.
    Start,
    /// What keeps the wizard from going on, and the ways around it.
    Obstacle,
    /// The first screen of a machine that is set up.
    Dashboard,
    PickGpu,
    PickSystem,
    Pairings,
    Drivers,
    Goals,
    Toolkit(Cuda),
    Removals,
    History,
    Doctor,
    Options,
    Review,
    Progress,
    /// A run has failed or was cancelled, now or earlier.
    Stopped,
    Ending,
}

impl Screen {
    /// Such a screen has text to scroll and a row of buttons, where the others have a list.
    pub fn has_buttons(self) -> bool {
        matches!(
            self,
            Self::Doctor | Self::Review | Self::Progress | Self::Stopped | Self::Ending
        )
    }
}

/// A question on top of a screen. Its cursor starts on the answer that changes nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialog {
    Risks,
    Reboot,
}

/// Where a fresh reading of the machine leads.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    /// To where the owner left off, if they did.
    Opening,
    Home,
    Doctor,
    /// To the screen of the run that has just stopped.
    Aftermath,
    Undo(u32),
    RestartDocker,
}

/// How it stands with asking the repositories about the proposal.
pub enum LookUp {
    Due,
    Running(Follower),
    /// There is an answer, or there is nothing to ask.
    Done,
    Failed(Error),
}

#[derive(Default)]
pub struct Stop {
    /// `None` for a run that stopped before the wizard was opened.
    pub error: Option<Error>,
    /// `None` if the run has left nothing to undo.
    pub run: Option<Run>,
    /// `None` until the machine has been read again.
    pub state: Option<String>,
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

pub struct Wizard {
    pub context: Arc<Context>,
    pub colour: Colour,
    pub symbols: Symbols,
    pub started: Instant,
    /// The time of the last key or frame.
    pub now: Instant,

    pub screen: Screen,
    /// The screens and cursors that Esc goes back through.
    pub trail: Vec<(Screen, usize)>,
    pub cursor: usize,
    /// Drawing clamps it, since only drawing knows the height.
    pub scroll: Cell<usize>,
    pub dialog: Option<Dialog>,
    /// What has been typed since `/`.
    pub filter: Option<String>,
    /// Shown until the next key.
    pub notice: Option<Result<String>>,
    pub is_showing_help: bool,
    /// The commands of a review, or the log of a run.
    pub is_showing_detail: bool,
    /// Typed while the machine was still being read.
    pub typed_ahead: Vec<(KeyEvent, Instant)>,
    pub confirmation: Confirmation,

    /// `None` while it is being read for a screen that is still to be opened.
    pub machine: Option<Machine>,
    /// What Esc returns to, while `machine` is one that was picked from a list.
    pub found_machine: Option<Machine>,
    pub health: Health,
    pub readings: Vec<Reading>,
    pub next: Next,

    /// From the command line.
    pub typed: Request,
    /// `typed`, with the way around an obstacle that was chosen.
    pub base: Request,
    pub goals: Vec<Offer>,
    /// The pairings, or the branches of the driver.
    pub versions: Vec<Offer>,
    pub obstacle: Option<Obstacle>,
    /// The plan of the row under the cursor.
    pub preview: Option<Proposal>,
    /// `base`, with the chosen goals, versions and options.
    pub request: Request,
    pub verification: Verification,
    pub proposal: Option<Proposal>,
    pub look_up: LookUp,
    /// What the proposal's removals free.
    pub freed_bytes: Option<u64>,
    /// The run that is being undone, where that takes two plans.
    pub undoing: Option<u32>,

    pub progress: Progress,
    pub stop: Stop,
    pub outcome: Option<Outcome>,
    pub wants_reboot: bool,
    pub is_leaving: bool,
    /// What to leave in the scrollback, and the exit code, if the wizard ended now.
    pub farewell: (String, Exit),
}

impl Wizard {
    pub fn new(
        context: Arc<Context>,
        request: Request,
        verification: Verification,
        colour: Colour,
    ) -> Self {
        let now = Instant::now();
        Self {
            context,
            colour,
            symbols: Symbols::All,
            started: now,
            now,
            screen: Screen::Start,
            trail: Vec::new(),
            cursor: 0,
            scroll: Cell::new(0),
            dialog: None,
            filter: None,
            notice: None,
            is_showing_help: false,
            is_showing_detail: false,
            typed_ahead: Vec::new(),
            confirmation: Confirmation::default(),
            machine: None,
            found_machine: None,
            health: Health::default(),
            readings: Vec::new(),
            next: Next::Opening,
            typed: request.clone(),
            base: request.clone(),
            goals: Vec::new(),
            versions: Vec::new(),
            obstacle: None,
            preview: None,
            request,
            verification,
            proposal: None,
            look_up: LookUp::Done,
            freed_bytes: None,
            undoing: None,
            progress: Progress::default(),
            stop: Stop::default(),
            outcome: None,

            wants_reboot: false,
            is_leaving: false,
            farewell: (
                "You left cuda-wizard, and nothing was changed.".into(),
                Exit::Cancelled,
            ),
        }
    }

    pub fn show(&mut self, screen: Screen) {
        // A row's place in a filtered list says nothing of its place in the whole one.
        let cursor = if self.filter.is_some() {
            0
        } else {
            self.cursor
        };
        self.trail.push((self.screen, cursor));
        self.replace(screen);
    }

    pub fn replace(&mut self, screen: Screen) {
        self.screen = screen;
        self.filter = None;
        self.is_showing_detail = false;
        self.scroll.set(0);
        self.set_dialog(None);
    }

    /// For a screen that Esc does not lead back from.
    pub fn start_at(&mut self, screen: Screen) {
        self.trail.clear();
        self.replace(screen);
    }

    pub fn back(&mut self) {
        if let Some((screen, cursor)) = self.trail.pop() {
            self.replace(screen);
            self.cursor = cursor;
        }
    }

    pub fn set_dialog(&mut self, dialog: Option<Dialog>) {
        self.dialog = dialog;
        self.cursor = 0;
        self.confirmation.forget_plan();
    }

    /// Reads the machine again, behind a spinner.
    pub fn read_again(&mut self, next: Next) -> Option<Effect> {
        (self.machine, self.next) = (None, next);
        self.start_at(Screen::Start);
        Some(Effect::Detect)
    }

    /// The command line without what it asks for. Files for an offline install are all that such a machine can have.
    pub fn bare_request(&self) -> Request {
        if self.typed.offline.is_some() {
            return self.typed.clone();
        }
        Request {
            mirror: self.typed.mirror.clone(),
            key: self.typed.key.clone(),
            ..Request::default()
        }
    }

    /// Whether the plan may be run on this machine, and not only saved.
    pub fn can_run(&self) -> bool {
        let proposal = self.proposal.as_ref();
        proposal
            .is_some_and(|proposal| consent::check_may_run(&self.context.catalog, proposal).is_ok())
    }

    pub fn has_steps(&self) -> bool {
        self.proposal.as_ref().is_some_and(Proposal::has_steps)
    }

    /// Until the repositories have answered, an upgrade's plan is only a question.
    pub fn awaits_fixes(&self) -> bool {
        let is_upgrade = self
            .proposal
            .as_ref()
            .is_some_and(|proposal| proposal.job.request.is_upgrade());
        is_upgrade && !matches!(self.look_up, LookUp::Done)
    }

    pub fn risks(&self) -> Vec<String> {
        let proposal = self
            .proposal
            .as_ref()
            .filter(|_| self.can_run() && self.has_steps());
        let risks = |proposal| {
            overview::risks(
                &self.context.catalog,
                proposal,
                self.health.running_containers,
            )
        };
        proposal.map(risks).unwrap_or_default()
    }

    pub fn selection(&self) -> Option<&Selection> {
        self.proposal.as_ref()?.selection.as_ref()
    }

    /// Having no driver yet is what the wizard is for, and waiting for a reboot is no fault.
    pub fn problems(&self) -> impl Iterator<Item = &Finding> {
        let findings = self.health.diagnosis.problems().into_iter();
        findings.filter(|finding| {
            !matches!(finding.cause, Cause::NoDriver) && !self.only_waits_for_reboot(finding)
        })
    }

    pub fn only_waits_for_reboot(&self, finding: &Finding) -> bool {
        self.machine.as_ref().is_some_and(Machine::is_reboot_due)
            && matches!(
                finding.cause,
                Cause::DriverNotLoaded | Cause::DriverMismatch | Cause::SecureBoot
            )
    }

    pub fn notify(&mut self, notice: Result<String>) -> Option<Effect> {
        self.notice = Some(notice);
        None
    }

    /// A run is asked to stop, and the wizard stays until it has.
    pub fn leave(&mut self) -> Option<Effect> {
        self.is_leaving = true;
        self.progress
            .cancel()
            .then_some(Effect::Cancel)
            .or(Some(Effect::Quit))
    }
}
