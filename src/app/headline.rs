//! What a run did, in one line. It goes by the machine before and after, and not by the request.

use crate::base::text;
use crate::catalog::Cuda;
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
        let changes = changes(self.before, self.after);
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
            (None, false, false) => already_installed(selection),
            (None, false, true) => self.of_install(&changes),
        }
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
            (software, DriverAction::None | DriverAction::Keep) => Some(software.into()),
            (software, _) => Some(format!("{software}, on {driver}")),
        }
    }
}

/// Such as `Removed CUDA 12.6.3 and cuDNN 9.5.0 for CUDA 12. The driver stays.` `None` if no product changed.
pub fn of_removal_or_switch(before: &Inventory, after: &Inventory) -> Option<String> {
    let differences = before.differences_to(after);
    let gone = differences
        .iter()
        .filter(|difference| difference.to.is_none());
    let removed = text::list(gone.filter_map(|difference| difference.from), "and");
    let mut sentences = Vec::new();
    if !removed.is_empty() {
        sentences.push(format!("Removed {removed}."));
    }
    sentences.extend(
        new_active_toolkit(before, after)
            .map(|cuda| format!("CUDA {cuda} is now the active toolkit.")),
    );
    if !removed.is_empty() && after.get(&Product::Driver).is_some() {
        sentences.push("The driver stays.".into());
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// Empty if nothing changed.
fn changes(before: &Inventory, after: &Inventory) -> String {
    let differences = before.differences_to(after);
    let activation = new_active_toolkit(before, after)
        .map(|cuda| format!("made CUDA {cuda} the active toolkit"));
    text::list(
        differences
            .iter()
            .map(ToString::to_string)
            .chain(activation),
        "and",
    )
}

fn new_active_toolkit(before: &Inventory, after: &Inventory) -> Option<Cuda> {
    let active = after.active.as_ref()?;
    (before.active_home() != Some(&active.home)).then_some(active.version)
}

fn already_installed(selection: &Selection) -> String {
    let mut parts = Vec::from_iter(selection.cuda.map(|cuda| format!("CUDA {cuda}")));
    parts.extend(
        selection
            .cudnn
            .map(|cudnn| format!("cuDNN {}", cudnn.truncated(3))),
    );
    parts.extend(selection.components.iter().cloned());
    parts.extend(
        selection
            .driver
            .branch
            .map(|branch| format!("driver {branch}")),
    );
    match parts.len() {
        0 => "Nothing to do.".into(),
        1 => format!("Nothing to do: {} is already installed.", parts[0]),
        _ => format!(
            "Nothing to do: {} are already installed.",
            text::list(parts, "and")
        ),
    }
}
