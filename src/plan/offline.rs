//! Installing from files: the same steps, but against root's checked copy of them and with no source added.

use super::Planner;
use super::audit::audit;
use crate::base::error::{Error, Result};
use crate::base::paths::STAGE;
use crate::catalog::Manager;
use crate::machine::{Offline, Selection};
use crate::steps::{Action, Scope, SigningKey};
use crate::stored::bundle::EPEL_RELEASE;
use crate::words;

impl Planner<'_> {
    pub(super) fn stage(&mut self, offline: &Offline, selection: &Selection) -> Result<()> {
        let directory = self.machine.repository_path();
        if offline.directory != directory || self.machine.platform.is_jetson() {
            return Err(Error::refused(format!(
                "these files are for {}, and this machine is {}",
                offline.directory, self.machine.system.name
            ))
            .hint(format!("get the ones for {directory}")));
        }
        let key = SigningKey {
            url: String::new(),
            armoured: self.request.key.clone(),
            pin: audit(self.catalog, self.machine, self.request, self.repository).pin,
        };
        let reason = match offline.is_bundle {
            true => {
                "Into a folder of root's, against NVIDIA's pinned key and this machine's own keys."
            }
            false => {
                "Each is signed with a key of its own that comes inside it, so only take ones that you fetched from NVIDIA."
            }
        };
        self.plan.notes.extend(
            (!offline.is_bundle)
                .then(|| format!("Local installers cannot be checked against a pin. {reason}")),
        );
        self.plan.push(
            Scope::Repair,
            "Copy and check the files",
            reason,
            Action::Stage {
                offline: offline.clone(),
                key,
            },
        );
        if selection.driver.new_branch().is_some() {
            self.guard_before_source(selection, false);
            self.guard_after_source(selection);
        }
        Ok(())
    }

    /// Points every call of apt or dnf at the copy.
    pub(super) fn use_stage(&mut self, offline: &Offline) {
        let options = match self.manager {
            Manager::Apt => words!["-c", format!("{STAGE}/apt.conf")],
            Manager::Dnf => words![format!("--setopt=reposdir={STAGE}/sources")],
        };
        // The bundle has what it would be enabled for, and a subscription cannot be asked offline.
        self.plan.steps.retain(|step| {
            !(offline.is_bundle && matches!(step.action, Action::SwitchRepository { .. }))
        });
        for step in &mut self.plan.steps {
            match &mut step.action {
                Action::SelectStream { options: own, .. } => own.clone_from(&options),
                Action::Transact(transaction) => {
                    transaction.options.splice(..0, options.clone());
                    if offline.is_bundle {
                        *transaction =
                            transaction.with_copy_at(&format!("{STAGE}/files/{EPEL_RELEASE}"));
                    }
                }
                _ => {}
            }
        }
        self.plan.push(
            Scope::Repair,
            "Remove the copy",
            "",
            Action::run(words!["rm", "-r", STAGE]),
        );
    }
}
