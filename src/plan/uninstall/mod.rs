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

use super::{owners_holds, target};
use crate::base::error::Result;
use crate::choose::desired;
use crate::machine::{Desired, Holder, Install, Request, Want};
use crate::steps::{Change, Plan};
use crate::stored::journal::Journal;
use going::Going;

impl Uninstall<'_> {
    /// The plan, and the journal that is left after it.
    pub fn plan(self) -> Result<(Plan, Journal)> {
        let mut left = self.journal.clone();
        let inventory = crate::packages::inventory(self.catalog, self.machine);
        let mut remove = |mut going: Going| -> Result<Plan> {
            going.successor = going
                .successor
                .clone()
                .filter(|_| !packages::keeps_active_compiler(self, &going));
            let mut plan = order::plan(self, &mut left, &going)?;
            for install in &inventory.installs {
                if self.journal.has_added(self.catalog, install)
                    && is_removed(&plan, &going, install)
                {
                    plan.add_change(Change::of(&inventory, &install.product, Want::Absent));
                    plan.notes.extend(note_on_owners_hold(install));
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
                self.require_no_hold_on(&desired)?;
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

    fn require_no_hold_on(self, desired: &Desired) -> Result<()> {
        let request = Request::default();
        // A system with no repository has no packages of ours, and so no hold on any.
        let Ok(target) = target(self.catalog, self.machine, &request, None) else {
            return Ok(());
        };
        desired
            .absent()
            .try_for_each(|product| owners_holds::require_none_on(&target, product))
    }
}

/// A product that was named may keep all its packages, because the owner has come to need them.
/// One that was not named may go whole with the last toolkit.
fn is_removed(plan: &Plan, going: &Going, install: &Install) -> bool {
    let goes = |name: &String| plan.removed_packages().any(|removed| removed == name);
    let mut packages = install.packages.keys();
    match (
        going.has_product(&install.product),
        install.packages.is_empty(),
    ) {
        (is_named, true) => is_named,
        (true, false) => packages.any(goes),
        (false, false) => packages.all(goes),
    }
}

fn note_on_owners_hold(install: &Install) -> Option<String> {
    let Holder::Owner(place) = &install.hold.as_ref()?.holder else {
        return None;
    };
    Some(format!(
        "This removes {install}, although a hold of your own keeps its version: {place}."
    ))
}
