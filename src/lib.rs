//! detect → `Machine` → choose → `Selection` → plan → `Plan` → export or apply → verify.
//! Each module imports only from those in the groups above it. docs/architecture.md has the map.

pub mod base;

pub mod catalog;

pub mod machine;
pub mod probe;
pub mod python;

pub mod steps;

pub mod stored;

pub mod session;

pub mod download;

pub mod packages;

pub mod choose;
pub mod detect;

pub mod plan;

pub mod apply;
pub mod doctor;
pub mod export;
pub mod report;
pub mod verify;

pub mod app;

pub mod ui;
