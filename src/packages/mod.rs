//! What apt and dnf keep on disk, and what they are told.

pub mod apt;
pub mod dnf;
pub mod installed;
pub mod logins;
pub mod source_files;
pub mod source_syntax;
