//! What a run did, in one line. It goes by the machine before and after, and not by the request.

use crate::base::text;
use crate::machine::{DriverAction, Inventory, Product, Request, Selection};
use crate::steps::Plan;

pub struct FinishedRun<'a> {
    pub request: &'a Request,
    pub selection: &'a Selection,
    pub plan: &'a Plan,
    pub before: &'a Inventory,
    pub after: &'a Inventory,
}

impl FinishedRun<'_> {
    pub fn headline(&self) -> String {
        let Self {
            request,
            selection,
            plan,
            ..
        } = self;
        let changes = self.changes();
        let has_steps = !plan.steps.is_empty();
        match (request.rollback(), request.is_upgrade(), has_steps) {
            (Some(rollback), _, false) => format!(
                "Nothing to do. All is as it was before run {}.",
                rollback.run
            ),
            (Some(rollback), _, true) if changes.is_empty() => format!(
                "Went back to before run {}: no version changed.",
                rollback.run
            ),
            (Some(rollback), _, true) => {
                format!("Went back to before run {}: {changes}.", rollback.run)
            }
            (None, true, false) if !plan.notes.is_empty() => {
                "Nothing to do. Nothing was upgraded.".into()
            }
            (None, true, false) => "Nothing to do. No newer fixes were found.".into(),
            (None, true, true) if changes.is_empty() => "Done. Nothing was upgraded.".into(),
            (None, true, true) => format!("Installed the newest fixes: {changes}."),
            (None, false, false) => format!("Nothing to do. Already installed: {selection}."),
            (None, false, true) => self.of_install(&changes),
        }
    }

    /// Empty if nothing changed.
    fn changes(&self) -> String {
        let changes = self.before.differences_to(self.after);
        let mut clauses: Vec<String> = changes.iter().map(ToString::to_string).collect();
        if let Some(active) = self
            .after
            .active
            .as_ref()
            .filter(|active| self.before.active_home() != Some(&active.home))
        {
            clauses.push(format!("made CUDA {} the active toolkit", active.version));
        }
        text::list(clauses, "and")
    }

    fn of_install(&self, changes: &str) -> String {
        let selection = self.selection;
        let installed = match self.request.prefix {
            Some(_) => Some(selection.to_string()),
            None => self.installed(),
        };
        match installed {
            Some(installed) if self.request.names_a_goal() => {
                format!("Installed {installed}, {}.", selection.reason)
            }
            Some(installed) => format!("Installed {installed}."),
            None if changes.is_empty() => {
                format!("Done, and no version changed. In place: {selection}.")
            }
            None => format!("Done: {changes}."),
        }
    }

    /// The parts of the selection whose files arrived or moved, if any did.
    fn installed(&self) -> Option<String> {
        let selection = self.selection;
        let changes = self.before.differences_to(self.after).into_iter();
        let moved: Vec<_> = changes
            .filter(|change| change.moves_files())
            .filter_map(|change| change.to)
            .collect();
        let has_moved = |product: Product| moved.iter().any(|install| install.product == product);
        let mut software = Vec::new();
        let cudnn = selection
            .cudnn
            .filter(|cudnn| has_moved(Product::Cudnn(cudnn.major())));
        if selection
            .cuda
            .is_some_and(|cuda| has_moved(Product::Toolkit(cuda)))
        {
            software.extend(
                Selection {
                    cudnn,
                    ..selection.clone()
                }
                .toolkit(),
            );
        } else {
            software.extend(cudnn.map(|cudnn| format!("cuDNN {}", cudnn.truncated(3))));
        }
        let components = moved
            .iter()
            .filter(|install| selection.components.contains(&install.title));
        software.extend(components.map(|install| install.title.clone()));

        let driver = selection.driver;
        match (text::list(software, "and").as_str(), driver.action) {
            ("", DriverAction::Keep) => self
                .after
                .get(&Product::Driver)
                .filter(|_| has_moved(Product::Driver) && driver.release.is_some())
                .map(ToString::to_string),
            ("", DriverAction::None) => None,
            ("", _) => Some(driver.to_string()),
            (software, DriverAction::None) => Some(software.into()),
            (software, _) => Some(format!("{software}, on {driver}")),
        }
    }
}
