//! detect → `Machine` → choose → `Selection` → plan → `Plan` → render or apply → check.

pub mod app;
pub mod apply;
pub mod base;
pub mod catalog;
pub mod check;
pub mod choose;
pub mod cli;
pub mod detect;
pub mod machine;
pub mod packages;
pub mod plan;
pub mod render;
pub mod sources;
pub mod stored;
pub mod wizard;
