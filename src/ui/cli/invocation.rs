//! What a command is given, and what it leaves to do.

use super::args::Args;
use crate::app::{Context, Verification};
use crate::base::error::Exit;
use crate::machine::Request;

/// What is left to do once the command line has been dealt with.
pub enum Next {
    Exit(Exit),
    Wizard(Box<WizardStart>),
}

pub struct WizardStart {
    pub context: Context,
    pub request: Request,
    pub verification: Verification,
    pub may_reboot: bool,
}

/// What every command is given.
pub struct Invocation {
    pub args: Args,
    pub context: Context,
    pub request: Request,
}
