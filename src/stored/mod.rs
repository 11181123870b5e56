//! The files that outlive a run, and that every later release has to open.

pub mod bundle;
pub mod journal;
pub mod receipt;
