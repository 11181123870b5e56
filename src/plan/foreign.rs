//! Files at the wizard's paths that are no longer the wizard's to write.

use super::Planner;
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::steps::{Action, Plan, Scope, Step};

impl Planner<'_> {
    /// The plan, less the writes that the machine's owner has taken over, or a refusal if it cannot do without one.
    pub(super) fn finish(mut self) -> Result<Plan> {
        let setup = &self.machine.setup;
        let activates = self
            .plan
            .steps
            .iter()
            .any(|step| matches!(step.action, Action::Activate { .. }));
        if activates && setup.toolkit_link_is_blocked {
            let link = paths::ACTIVE_TOOLKIT;
            return Err(Error::refused(format!(
                "{link} has to be a link to the toolkit, and something else is there"
            ))
            .hint(format!(
                "move it aside with `sudo mv {link} {link}.old`, then run this again"
            )));
        }
        for step in std::mem::take(&mut self.plan.steps) {
            match written_path(&step).filter(|path| setup.foreign_files.contains(path)) {
                None => self.plan.steps.push(step),
                Some(path) if can_do_without(&step, path) => {
                    self.plan.notes.push(format!(
                        "{path} was edited or masked, so it is left as it is. Remove it to have it written again."
                    ));
                }
                // A key that no longer verifies the repository is replaced, with a backup.
                Some(path)
                    if setup.files.contains_key(path)
                        && matches!(step.action, Action::InstallKey { .. }) =>
                {
                    self.plan.steps.push(step);
                }
                Some(path) => {
                    return Err(Error::refused(format!(
                        "{path} was edited or masked, and this plan has to write it"
                    ))
                    .hint("move it to another folder, then run this again"));
                }
            }
        }
        self.plan.push_owed(Scope::Repair, &setup.owed);
        Ok(self.plan)
    }
}

fn written_path(step: &Step) -> Option<&String> {
    match &step.action {
        Action::WriteFile { path, .. } | Action::InstallKey { path, .. } => Some(path),
        _ => None,
    }
}

/// All but NVIDIA's repository, its key, and the pin that a new driver moves.
fn can_do_without(step: &Step, path: &str) -> bool {
    let is_source = path.ends_with(".list")
        || path.ends_with(".repo")
        || matches!(step.action, Action::InstallKey { .. });
    !is_source && (path != paths::DRIVER_PIN || step.scope != Scope::Driver)
}
