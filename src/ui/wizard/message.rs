//! What goes into `update`, and what it asks the event loop to do.

use std::time::Instant;

use crossterm::event::KeyEvent;

use crate::app::history::ShownRun;
use crate::app::journey::Journey;
use crate::app::status::Status;
use crate::app::{Installed, Outcome};
use crate::base::error::{Error, Result};
use crate::detect::monitor::Reading;
use crate::doctor::Diagnosis;
use crate::machine::Machine;
use crate::session::Event;

pub enum Message {
    /// With when it came.
    Key(KeyEvent, Instant),
    /// A frame has passed with no key.
    Tick(Instant),
    /// A signal came, or the terminal went.
    Interrupted,
    Detected(Result<Box<Found>>),
    Readings(Vec<Reading>),
    /// From the look-up of exact sizes.
    LookedUp(Event),
    Run(Event),
    NotStarted(Error),
    Concluded(Result<Outcome>),
    Tested(Result<Outcome>),
    KeySetUp(Result<()>),
    Saved(Result<String>),
}

pub enum Effect {
    Detect,
    /// Asks the repositories about the proposal, in place of any earlier look-up.
    LookUp,
    /// Starts the proposal's job.
    Start,
    Cancel,
    /// Judges an install whose steps have ended.
    Conclude(Box<Installed>),
    /// The same for any other plan.
    Recap,
    Test,
    SetUpKey,
    SaveScript,
    Quit,
}

/// One reading of the machine.
pub struct Found {
    pub machine: Machine,
    pub health: Health,
    pub journey: Option<Journey>,
}

/// What is known of this machine beyond its `Machine`.
#[derive(Default)]
pub struct Health {
    pub diagnosis: Diagnosis,
    /// `None` unless the machine is set up.
    pub status: Option<Status>,
    /// Newest first.
    pub runs: Vec<ShownRun>,
    /// The run to undo, if the driver did not come up after its reboot.
    pub failed_driver_run: Option<u32>,
    pub running_containers: Option<usize>,
}
