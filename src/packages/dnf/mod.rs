//! dnf 4 and rpm.

mod arguments;
mod batch;
mod bundle;
mod cccl;
mod database;
mod driver;
mod driver_locks;
mod epel;
mod files;
mod holds;
mod lists;
mod lock_list;
mod manager;
mod network;
mod origin;
pub mod output;
mod own_source;
mod query;
mod removal;
mod repositories;
mod rules;
mod signatures;
mod signed_driver;
mod signed_index;
mod sources;
mod streams;
mod switch;
mod syntax;
mod versions;

pub struct Dnf;
