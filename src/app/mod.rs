//! The way from a request to an outcome, for the command line and the wizard alike:
//! `propose` a plan, get `consent`, follow the `run`, and judge the `outcome`.
//! The other files hold what single commands decide.

pub mod bundle;
mod checks;
pub mod consent;
mod context;
pub mod diagnose;
pub mod dockerfile;
pub mod end_state;
pub mod goals;
mod headline;
pub mod history;
mod outcome;
pub mod overview;
mod prefix;
pub mod propose;
pub mod reboot;
pub mod remember;
pub mod run;
pub mod shell_environment;
pub mod status;
pub mod status_notes;
pub mod verification;

pub use context::Context;
pub use outcome::{Installed, Outcome, Recap, Verification};
pub use propose::Proposal;
