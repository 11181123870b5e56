//! The wizard, driven by keys and by a run's events. Each screen has a snapshot at 80x24 and at 140x40.

mod choosing;
mod consent;
mod dashboard;
mod driving;
mod journeys;
