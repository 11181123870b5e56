//! What the command line and the wizard share.

mod context;
mod prefix;

pub use context::{Context, Proposal};
pub use prefix::not_a_prefix;
