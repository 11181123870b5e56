//! dnf 4 and rpm.

mod bundle;
mod database;
mod driver;
mod epel;
mod files;
mod holds;
mod lists;
mod manager;
mod network;
mod origin;
pub mod output;
mod own_source;
mod query;
mod removal;
mod repositories;
mod signatures;
mod sources;
mod syntax;
mod toolkit_holds;
mod versions;

pub struct Dnf;
