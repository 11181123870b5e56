//! apt and dpkg.

mod batch;
mod bundle;
mod database;
pub mod decoder;
mod details;
mod driver;
mod files;
mod holds;
mod index;
mod lists;
mod manager;
mod network;
mod origin;
pub mod output;
mod own_source;
mod pins;
mod preferences;
mod refresh;
mod removal;
mod solver;
pub mod sources;
mod switch;
mod syntax;
mod tool;
mod versions;

pub struct Apt;
