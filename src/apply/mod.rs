//! Carrying out a plan. The work is done by a second process, started through sudo where it needs root,
//! which takes a `Job` on its input and answers with `Event`s. So a closed terminal ends only the display.

mod approval;
mod archive;
mod download;
mod epel;
mod event;
mod folder;
mod http;
mod job;
mod lists;
mod manager;
mod offline;
mod preflight;
mod process;
mod run_lock;
mod session;
mod stall;
mod steps;
mod variables;
pub mod worker;

pub use approval::needs_key_enrolment;
pub use event::{Event, Resolved};
pub use job::{Job, Running, Work, cancel_signal};
pub use run_lock::await_earlier_run;
