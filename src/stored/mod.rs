//! The files that outlive a run, and that every later release has to open.

pub mod bundle;
pub mod bundle_files;
pub mod claims;
pub mod history;
mod installers;
pub mod journal;
pub mod listing;
pub mod machine_file;
pub mod receipt;
pub mod wishes;
pub mod work_folder;
