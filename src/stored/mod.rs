//! The files that outlive a run, and that every later release has to open.

pub mod bundle;
pub mod claims;
mod installers;
pub mod journal;
pub mod listing;
pub mod machine_file;
pub mod receipt;
pub mod work_folder;
