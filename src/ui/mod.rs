//! The two faces of the product, which share only `app`.

pub mod cli;
pub mod wizard;
