//! The facts that every phase of planning reads, and the steps that several phases make.

use super::transaction::{Package, Transaction};
use super::{Action, Change, Plan, Scope};
use crate::base::host::sha256;
use crate::base::shell::KERNEL;
use crate::catalog::{Catalog, Cuda, Repository, Version};
use crate::machine::{Desired, Index, Inventory, Machine, Product, Request, names};

/// The first line of every file that the wizard writes whole.
pub const HEADER: &str = "# Written by cuda-wizard; `cuda-wizard uninstall` removes it.";

pub struct Target<'a> {
    pub catalog: &'a Catalog,
    pub machine: &'a Machine,
    pub inventory: Inventory,
    pub desired: Desired,
    pub request: &'a Request,
    /// `None` until the repositories have been asked.
    pub index: Option<&'a Index>,
    pub repository: &'a Repository,
    /// For every transaction: they point it at an offline copy, or at the checked key.
    pub options: Vec<String>,
}

impl<'a> Target<'a> {
    /// Nothing, if the transaction is empty.
    pub fn install(
        &self,
        scope: Scope,
        title: &str,
        reason: &str,
        transaction: Transaction,
    ) -> Plan {
        if transaction.is_empty() {
            return Plan::default();
        }
        Plan::of_step(scope, title, reason, self.transact(transaction))
    }

    /// Records that `steps` change `product`, if there are any.
    pub fn change(&self, product: &Product, mut steps: Plan) -> Plan {
        if !steps.steps.is_empty() {
            self.record_change(product, &mut steps);
        }
        steps
    }

    pub fn record_change(&self, product: &Product, plan: &mut Plan) {
        if let Some(want) = self.desired.wants.get(product) {
            plan.add_change(Change::of(&self.inventory, product, want.clone()));
        }
    }

    pub fn transact(&self, mut transaction: Transaction) -> Action {
        transaction.may_add_kernel |= self.request.upgrade_system;
        transaction.options = [self.options.clone(), transaction.options].concat();
        Action::Transact(transaction)
    }

    /// Nothing, if the file is as it should be. A note, if its owner has taken it over.
    pub fn write_file(
        &self,
        scope: Scope,
        title: &str,
        reason: &str,
        path: &str,
        contents: String,
    ) -> Plan {
        if self.has_file(path, &contents) {
            return Plan::default();
        }
        if self
            .machine
            .setup
            .foreign_files
            .iter()
            .any(|foreign| foreign == path)
        {
            return Plan::of_note(format!(
                "{path} was edited or masked, so it is left as it is. Remove it to have it written again."
            ));
        }
        Plan::of_step(
            scope,
            title,
            reason,
            Action::WriteFile {
                path: path.into(),
                contents,
            },
        )
    }

    pub fn has_file(&self, path: &str, contents: &str) -> bool {
        self.machine.setup.files.get(path) == Some(&sha256(contents))
    }

    pub fn missing(&self, names: impl IntoIterator<Item = String>) -> Vec<Package> {
        names
            .into_iter()
            .filter(|name| !self.machine.has(name))
            .map(Package::named)
            .collect()
    }

    /// The installed packages of one toolkit, with their versions.
    pub fn packages_of(&self, cuda: Cuda) -> impl Iterator<Item = (&String, &String)> + Clone {
        self.inventory.packages_of(&Product::Toolkit(cuda))
    }

    /// The update that a toolkit is to be held at, if any.
    pub fn held_update(&self, cuda: Cuda) -> Option<Version> {
        let named = self
            .request
            .cuda_update()
            .filter(|update| cuda.agrees_with(*update));
        named.or(self.machine.setup.held_update(cuda))
    }

    /// At the version that is desired, or else at any.
    pub fn as_desired(&self, name: &str) -> Package {
        Package {
            name: name.into(),
            version: self.desired.versions.get(name).cloned(),
        }
    }

    pub fn is_offered(&self, name: &str) -> bool {
        self.index.is_none_or(|index| index.has(name))
    }

    pub fn offers_version(&self, name: &str, wanted: impl Fn(&str) -> bool) -> bool {
        self.index
            .is_none_or(|index| index.has_version(name, wanted))
    }

    pub fn uses_bundle(&self) -> bool {
        self.request
            .offline
            .as_ref()
            .is_some_and(|offline| offline.is_bundle)
    }

    pub fn running_kernel(&self) -> &'a str {
        self.machine
            .kernel
            .as_ref()
            .map_or(KERNEL, |kernel| &kernel.release)
    }

    /// The kernel that boots next, if that is not the running one.
    pub fn next_kernel(&self) -> Option<&'a str> {
        self.machine.kernel.as_ref()?.next_release.as_deref()
    }

    pub fn newest_kernel(&self) -> &'a str {
        self.next_kernel().unwrap_or(self.running_kernel())
    }

    pub fn kernel_flavour(&self) -> Option<&'a str> {
        match &self.machine.kernel {
            Some(kernel) => kernel.flavour.as_deref(),
            None => self
                .repository
                .distribution
                .kernel_flavour
                .get(self.machine.system.arch.uname())
                .map(String::as_str),
        }
    }

    /// The compiler that built the kernel, where that is newer than the default.
    pub fn kernel_gcc(&self) -> Option<u32> {
        self.machine
            .kernel
            .as_ref()?
            .gcc
            .filter(|gcc| *gcc > self.repository.gcc)
    }

    /// Ubuntu's Fabric Manager goes only with its server driver.
    pub fn wants_server_driver(&self) -> bool {
        !self.machine.has_desktop || self.machine.switch.is_some()
    }

    /// The installed packages that carry a driver's version, and Ubuntu's modules, which carry a kernel's.
    pub fn old_driver_packages(&self) -> Vec<(&'a String, &'a String)> {
        let is_numbered =
            |version: &str| Version::leading(version).is_some_and(Version::is_of_driver);
        let mut packages = self.machine.driver_packages(self.catalog);
        packages.retain(|(name, version)| is_numbered(version) || names::follows_a_kernel(name));
        packages
    }
}
