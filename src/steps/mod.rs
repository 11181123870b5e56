//! A plan as a value. The script, the exports and the executor all read these same steps.

mod archives;
mod edit;
pub mod hold;
mod step;
mod target;
mod transaction;

pub use archives::{Archives, Manifest, is_protected};
pub use edit::{Edit, apply_edits, disabling};
pub use hold::{Around, BuildHold, DriverHold, DriverHolds, Moment, UpdateHold, VersionHold};
pub use step::{Action, Endpoint, IfBusy, Plan, Scope, SigningKey, Step};
pub use target::{HEADER, Target};
pub use transaction::{DriverSwitch, Operation, Package, SignedPackage, Transaction};
