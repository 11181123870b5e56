//! How much of a machine is read.

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// For printing a plan: a large compressed module is taken to have the version of the driver's library.
    Quick,
    Full,
}
