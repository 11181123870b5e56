//! apt and dpkg.

pub mod database;
pub mod origin;
pub mod pins;
