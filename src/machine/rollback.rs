//! What the history knows of the state that a rollback returns to.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Install, InstalledToolkit, Product, Wishes};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rollback {
    /// The run that this is the state before.
    pub run: u32,
    /// Only the products that the runs since then have changed are in these two. Any other stays as it is.
    pub present: Vec<Install>,
    pub absent: Vec<Product>,
    /// The packages that the wizard has added. No other is removed from a product that comes back.
    pub own_packages: BTreeSet<String>,
    /// The owner's holds or locks that those runs released.
    pub released_marks: Vec<String>,
    /// `None` where those runs left the choice alone, or none was active.
    pub active: Option<InstalledToolkit>,
    pub wishes: Option<Wishes>,
    /// The wizard had added nothing, so its source goes too.
    pub was_untouched: bool,
    pub upgraded_driver: bool,
    /// The nearest version may take the place of one that has been withdrawn.
    pub takes_nearest: bool,
}
