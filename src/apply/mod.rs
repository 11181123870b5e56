//! Carrying out a plan. The work is done by a second process, started through sudo where it needs root,
//! which takes a `Job` on its input and answers with `Event`s. So a closed terminal ends only the display.

mod approval;
mod archive;
mod downloads;
mod executor;
mod folder;
mod job;
mod keys;
mod offline;
mod prefetch;
mod preflight;
mod record;
mod variables;
mod work;
pub mod worker;

pub use approval::needs_key_enrolment;
pub use job::{Job, Running, Work, cancel_signal};
