//! What a plan does to one product. That is what the user agrees to, and what a failure takes back.

use serde::{Deserialize, Serialize};

use crate::machine::{Inventory, Product, Want};

/// The steps that stand or fall together name its product in `Step::part_of`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub product: Product,
    /// The installed version. `None` is not installed.
    pub from: Option<String>,
    pub to: Want,
}

impl Change {
    pub fn of(inventory: &Inventory, product: &Product, to: Want) -> Self {
        Self {
            product: product.clone(),
            from: inventory
                .get(product)
                .map(|install| install.version.clone()),
            to,
        }
    }
}
