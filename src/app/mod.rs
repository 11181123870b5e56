//! What the command line and the wizard share.

mod context;

pub use context::{Context, Proposal, not_a_prefix};
