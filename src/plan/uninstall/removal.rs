//! What is to be removed, and the facts that every phase of an uninstall reads.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Version};
use crate::machine::{JournalStatus, Machine, Product, Products, Rollback};
use crate::packages::PackageSyntax;
use crate::steps::{Plan, Scope};
use crate::stored::journal::Journal;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Removal {
    Toolkit(Version),
    /// By their names in the catalog.
    Wishes {
        goals: Vec<String>,
        components: Vec<String>,
    },
    /// What the runs that a rollback undoes have added.
    Rollback(Box<Rollback>),
    /// Only the transaction that a run left half-way.
    Unfinished,
    AllButTheDriver,
    Everything,
}

#[derive(Clone, Copy)]
pub struct Uninstall<'a> {
    pub catalog: &'a Catalog,
    pub machine: &'a Machine,
    pub journal: &'a Journal,
    pub present: &'a JournalStatus,
    pub removal: &'a Removal,
}

impl<'a> Uninstall<'a> {
    pub(super) fn syntax(self) -> &'static dyn PackageSyntax {
        crate::packages::syntax(self.machine.manager(self.catalog))
    }

    pub(super) fn products(self) -> Products<'a> {
        crate::packages::products(self.catalog, self.machine)
    }

    /// The packages of `product` that the wizard added, and that are still there.
    pub(super) fn own_packages_of(self, product: &Product) -> BTreeSet<String> {
        let products = self.products();
        let is_ours = |name: &String| self.journal.packages.contains_key(name);
        let packages = self
            .present
            .packages
            .iter()
            .filter(|package| is_ours(&package.name));
        packages
            .filter(|package| {
                products.part_of(&package.name, &package.version).as_ref() == Some(product)
            })
            .map(|package| package.name.clone())
            .collect()
    }

    pub(super) fn is_edited(self, path: &str) -> bool {
        self.journal
            .is_edited(path, |path| self.present.files.get(path).cloned())
    }

    /// What earlier runs still owe, unless `earlier` sees to it.
    pub(super) fn owed_follow_ups(self, earlier: &Plan) -> Plan {
        self.syntax()
            .owed_follow_ups(Scope::Undo, earlier, &self.machine.setup.owed)
    }
}
