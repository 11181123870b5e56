//! Taking back what the journal records, and nothing else.
//! Each phase returns its steps, and strikes what it takes back from `left`, the journal that will remain.

mod by_scope;
mod container_toolkit;
mod driver_hold;
mod files;
mod links;
mod one_toolkit;
mod packages;
mod staying;

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::catalog::{Catalog, Version};
use crate::machine::{Machine, Present};
use crate::packages::PackageSyntax;
use crate::steps::{Plan, Scope};
use crate::stored::journal::Journal;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Removal {
    Toolkit(Version),
    AllButTheDriver,
    Everything,
}

#[derive(Clone, Copy)]
pub struct Uninstall<'a> {
    pub catalog: &'a Catalog,
    pub machine: &'a Machine,
    pub journal: &'a Journal,
    pub present: &'a Present,
    pub removal: Removal,
}

impl Uninstall<'_> {
    /// The plan, and the journal that is left after it.
    pub fn plan(self) -> Result<(Plan, Journal)> {
        let mut left = self.journal.clone();
        let mut plan = match self.removal {
            Removal::Toolkit(version) => one_toolkit::plan(self, &mut left, version)?,
            Removal::AllButTheDriver | Removal::Everything => {
                by_scope::plan(self, &mut left, &staying::scopes_that_go(self))
            }
        };
        plan.manager = self.machine.manager(self.catalog);
        Ok((plan, left))
    }

    fn syntax(self) -> &'static dyn PackageSyntax {
        crate::packages::syntax(self.machine.manager(self.catalog))
    }

    fn is_edited(self, path: &str) -> bool {
        self.journal
            .is_edited(path, |path| self.present.files.get(path).cloned())
    }

    /// What earlier runs still owe, unless `earlier` sees to it.
    fn owed_follow_ups(self, earlier: &Plan) -> Plan {
        self.syntax()
            .owed_follow_ups(Scope::Undo, earlier, &self.machine.setup.owed)
    }
}
