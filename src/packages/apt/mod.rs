//! apt and dpkg.

mod bundle;
mod database;
mod driver;
mod holds;
mod lists;
mod manager;
mod network;
mod origin;
pub mod output;
mod own_source;
mod pins;
mod refresh;
mod removal;
pub mod sources;
mod syntax;
mod tool;
mod versions;

pub struct Apt;
