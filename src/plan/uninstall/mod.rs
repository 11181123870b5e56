//! Taking back what the journal records, and nothing else.
//! Each phase returns its steps, and strikes what it takes back from `left`, the journal that will remain.

mod container_toolkit;
mod driver_hold;
mod files;
mod going;
mod links;
mod order;
mod packages;
mod parts;
mod removal;
mod staying;

pub use parts::wishes_step;
pub use removal::{Removal, Uninstall};

use crate::base::error::Result;
use crate::choose::desired;
use crate::machine::Want;
use crate::steps::{Change, Plan};
use crate::stored::journal::Journal;
use going::Going;

impl Uninstall<'_> {
    /// The plan, and the journal that is left after it.
    pub fn plan(self) -> Result<(Plan, Journal)> {
        let mut left = self.journal.clone();
        let inventory = crate::packages::inventory(self.catalog, self.machine);
        let mut remove = |going: Going| -> Result<Plan> {
            let mut plan = order::plan(self, &mut left, &going)?;
            for install in &inventory.installs {
                if going.has_product(&install.product)
                    && self.journal.has_added(self.catalog, install)
                {
                    plan.add_change(Change::of(&inventory, &install.product, Want::Absent));
                }
            }
            Ok(plan)
        };
        let mut plan = match self.removal {
            Removal::Everything | Removal::AllButTheDriver => {
                let with_driver = matches!(self.removal, Removal::Everything);
                let mut plan = remove(Going::everything(self, with_driver))?;
                // Any run of this kind forgets the wishes, but a plan with no step is not run.
                if plan.steps.is_empty() {
                    plan.append(wishes_step(self.machine, None));
                }
                plan
            }
            Removal::Toolkit(version) => match parts::of_toolkit(self, &inventory, *version)? {
                Some(desired) => remove(Going::of(self, &desired))?,
                None => Plan::of_note(format!("CUDA {version} is not installed.")),
            },
            Removal::Wishes { goals, components } => {
                let (desired, wishes) = parts::of_wishes(self, goals, components)?;
                let mut plan = remove(Going::of(self, &desired))?;
                plan.notes
                    .extend(parts::note_on_toolkit(self, goals, &desired));
                plan.append(wishes_step(self.machine, wishes));
                plan
            }
            Removal::Rollback(rollback) => {
                let desired =
                    desired::for_rollback(self.catalog, self.machine, &inventory, rollback);
                remove(Going::of(self, &desired))?
            }
            Removal::Unfinished => order::take_back_unfinished(self, &mut left),
        };
        plan.manager = self.machine.manager(self.catalog);
        Ok((plan, left))
    }
}
