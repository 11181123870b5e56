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
pub use removal::{Parts, Removal, Uninstall};

use crate::base::error::Result;
use crate::steps::Plan;
use crate::stored::journal::Journal;
use going::Going;

impl Uninstall<'_> {
    /// The plan, and the journal that is left after it.
    pub fn plan(self) -> Result<(Plan, Journal)> {
        let mut left = self.journal.clone();
        let mut plan = match self.removal {
            Removal::Everything | Removal::AllButTheDriver => {
                let with_driver = matches!(self.removal, Removal::Everything);
                let mut plan = order::plan(self, &mut left, &Going::everything(self, with_driver))?;
                // Any run of this kind forgets the wishes, but a plan with no step is not run.
                if plan.steps.is_empty() {
                    plan.append(wishes_step(self.machine, None));
                }
                plan
            }
            Removal::Toolkit(version) => match parts::of_toolkit(self, *version)? {
                Some(parts) => order::plan(self, &mut left, &Going::of(self, &parts))?,
                None => Plan::of_note(format!("CUDA {version} is not installed.")),
            },
            Removal::Wishes { goals, components } => {
                let (parts, wishes) = parts::of_wishes(self, goals, components)?;
                let mut plan = order::plan(self, &mut left, &Going::of(self, &parts))?;
                plan.notes
                    .extend(parts::note_on_toolkit(self, goals, &parts));
                plan.append(wishes_step(self.machine, wishes));
                plan
            }
            Removal::Parts(parts) => order::plan(self, &mut left, &Going::of(self, parts))?,
            Removal::Unfinished => order::take_back_unfinished(self, &mut left),
        };
        plan.manager = self.machine.manager(self.catalog);
        Ok((plan, left))
    }
}
