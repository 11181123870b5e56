//! A plan as a value. The script, the exports and the executor all read these same steps.

mod action;
mod archives;
mod change;
mod edit;
pub mod hold;
mod key;
mod plan;
mod risk;
mod target;
mod transaction;

pub use action::{Action, CommandEffect, IfBusy};
pub use archives::{Archives, Manifest, is_protected};
pub use change::Change;
pub use edit::{Edit, apply_edits, disabling};
pub use hold::{BuildHold, DriverHold, DriverHolds, HoldSteps, Moment, UpdateHold, VersionHold};
pub use key::SigningKey;
pub use plan::{Endpoint, Plan, Scope, Step};
pub use risk::Risk;
pub use target::{HEADER, Target};
pub use transaction::{DriverSwitch, Operation, Package, SignedPackage, Transaction};
