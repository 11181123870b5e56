//! What every other part builds on: errors, text, shell words, paths, OpenPGP and the door to the machine.

pub mod error;
pub mod format;
pub mod host;
pub mod lists;
pub mod openpgp;
pub mod paths;
pub mod patterns;
pub mod shell;
pub mod text;
