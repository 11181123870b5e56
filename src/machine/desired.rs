//! The state that a command asks for. Every plan is the difference between that and the inventory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DriverChoice, Install, InstalledToolkit, Product};
use crate::catalog::{Cuda, Version};

#[derive(Default)]
pub struct Desired {
    /// A product that is not named here stays as it is.
    pub wants: BTreeMap<Product, Want>,
    /// The versions that packages are to have, where a want leaves them open.
    pub versions: BTreeMap<String, String>,
    /// The toolkit to make the active one again. A toolkit that is wanted `Present` becomes that by itself.
    pub active: Option<InstalledToolkit>,
    /// The distribution's packages that goals need, such as git and CMake.
    pub tools: Vec<String>,
    /// The tools that no goal needs any more.
    pub spare_tools: Vec<String>,
    /// Whatever else the wizard has added goes too.
    pub leaves_no_trace: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Want {
    /// Installed, or completed.
    Present(Spec),
    /// Made of the packages that another machine has of it.
    CopyOf(Box<Install>),
    /// With the packages and the hold that it once had here.
    AsBefore(Box<Earlier>),
    /// The newest fix within its branch, release or build.
    NewestFix,
    Absent,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Spec {
    Driver(DriverChoice),
    Toolkit(Cuda),
    /// `release` is `None` for a library whose releases only the repository knows.
    Library {
        cuda: Cuda,
        release: Option<Version>,
    },
    /// A component with a set-up of its own, such as the Container Toolkit.
    Addon,
}

/// An install that a rollback brings back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Earlier {
    pub install: Install,
    /// The packages that the wizard has added to the product since.
    pub added_since: Vec<String>,
    /// The run that found it so.
    pub run: u32,
    /// The nearest version may take the place of one that has been withdrawn.
    pub takes_nearest: bool,
}

impl Desired {
    pub fn without(products: impl IntoIterator<Item = Product>) -> Self {
        Self {
            wants: products
                .into_iter()
                .map(|product| (product, Want::Absent))
                .collect(),
            ..Self::default()
        }
    }

    pub fn removes(&self, product: &Product) -> bool {
        matches!(self.wants.get(product), Some(Want::Absent))
    }

    pub fn absent(&self) -> impl Iterator<Item = &Product> {
        self.wants.keys().filter(|product| self.removes(product))
    }

    pub fn present(&self) -> impl Iterator<Item = &Product> {
        self.wants.keys().filter(|product| !self.removes(product))
    }

    pub fn cudnn(&self) -> Option<Version> {
        self.wants.iter().find_map(|want| match want {
            (Product::Cudnn(_), Want::Present(Spec::Library { release, .. })) => *release,
            _ => None,
        })
    }
}
