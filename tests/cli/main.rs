//! The binary's behaviour, with no root, GPU or network. Real apt and dnf are in `tests/lab`.
#![allow(clippy::unwrap_used)]

mod answers;
mod bad_input;
mod choosing;
mod detection;
mod docs;
mod downloads;
mod failures;
mod hints;
mod machines;
mod plans;
mod properties;
mod screens;
mod server;
mod support;
mod terminal;
mod uninstall;
mod verify;
