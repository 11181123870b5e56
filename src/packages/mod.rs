//! What apt and dnf keep on disk, and what they are told.

pub mod logins;
