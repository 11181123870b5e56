//! What `--json` prints. Scripts rely on these keys and values, so they have types of their own.
//! What a stored file also holds, such as the machine or a key's pin, keeps that form, which is as fixed.

mod actions;
mod choices;
mod events;
mod health;
mod history;
mod plans;
mod status;
mod transactions;
mod values;

pub use choices::{Check, Matrix};
pub use events::{DoctorResult, Event, RunResult};
pub use health::{Doctor, Explain, Verify};
pub use history::History;
pub use plans::{Detect, DryRun};
use serde::Serialize;
pub use status::Status;
use values::{string, strings};

use super::output::print;
use crate::base::error::Result;
use crate::stored::machine_file::SCHEMA;

/// A whole document: indented, with its keys sorted and the schema number among them.
pub fn print_document(document: &impl Serialize) -> Result<()> {
    let mut fields = serde_json::to_value(document)?;
    fields["schema"] = SCHEMA.into();
    print(serde_json::to_string_pretty(&fields)?)
}

pub fn print_event(event: &Event) -> Result<()> {
    print(serde_json::to_string(event)?)
}

/// The last line of a run's events, with its keys sorted.
pub fn print_result(result: &impl Serialize) -> Result<()> {
    let mut fields = serde_json::to_value(result)?;
    fields["event"] = "result".into();
    print(fields.to_string())
}
