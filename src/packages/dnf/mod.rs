//! dnf and rpm.

pub mod database;
pub mod origin;
