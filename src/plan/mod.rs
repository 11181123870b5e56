//! From what is desired to the steps that are still missing. Pure, so running again is how a run recovers.
//! `diff` compares each product with the inventory, and each other file returns the steps of one phase.

mod activate;
mod archives;
mod components;
mod containers;
mod copy;
mod diff;
mod driver;
mod driver_release;
mod earlier;
pub mod environment;
mod fabric_manager;
mod fixes;
mod groundwork;
mod holds;
mod inputs;
mod install;
mod jetpack;
mod kernel;
mod library;
mod library_release;
mod missing_files;
mod owners_holds;
mod persistence;
mod repair;
mod repository;
pub mod rollback;
pub mod source_check;
mod source_edits;
mod stakes;
mod switch;
mod syntax;
mod target;
mod toolkit;
mod tools;
mod unfinished;
pub mod uninstall;
mod update;

pub use activate::link_to;
pub use inputs::{Inputs, advice_to_leave_branch, advice_to_run, note_on_lost_source};
pub use repair::{Remedy, repair};
pub use stakes::{Surprise, surprises};
pub use switch::switch_to;
pub(crate) use syntax::syntax;
pub(crate) use target::target;
pub use unfinished::take_back;
