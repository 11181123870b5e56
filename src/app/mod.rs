//! What the command line and the wizard share.

mod context;
mod outcome;
mod prefix;

pub use context::{Context, Proposal};
pub use outcome::Outcome;
pub use prefix::not_a_prefix;
