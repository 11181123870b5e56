//! Making a bundle, and opening one or NVIDIA's local installers as repositories on disk.

pub mod bundle;
pub mod copy;
mod installers;
mod unreadable;
