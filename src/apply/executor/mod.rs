//! Running a plan's steps in order.

mod act;
mod batches;
mod docker;
mod fetch;
mod files;
mod initramfs;
mod judge;
mod marks;
mod module;
mod provisional;
mod reserve;
mod state;
mod take_back;
mod transact;
mod underway;

pub use state::Executor;

use super::downloads::clear_downloads;
use crate::base::error::{Error, Exit, Result};
use crate::machine::Restart;
use crate::session::Event;
use crate::steps::{Action, Plan};

impl Executor<'_> {
    pub fn run(&mut self, plan: &Plan) -> Result<()> {
        if plan
            .steps
            .iter()
            .any(|step| matches!(step.action, Action::RestartDocker { .. }))
        {
            docker::note_owed_restart(self.site.host(), Restart::NotTried)?;
        }
        for index in 0..plan.steps.len() {
            if let Err(error) = self.run_step(plan, index) {
                let error = self.as_of_step(error, index, plan);
                let error = take_back::recover(self, error);
                return Err(take_back::keep_active_toolkit(self, error));
            }
        }
        if self.has_installed {
            reserve::release_room(self.site.host());
        }
        if plan.needs_root() && (self.has_installed || plan.archives().next().is_some()) {
            clear_downloads(self.site.host());
        }
        Ok(())
    }

    fn as_of_step(&self, error: Error, index: usize, plan: &Plan) -> Error {
        match error.exit {
            Exit::Cancelled => {
                let steps = plan.steps.len();
                Error {
                    message: format!("stopped at step {} of {steps}", index + 1),
                    ..error
                }
            }
            // A refusal promises that nothing was installed.
            Exit::Refused if self.has_installed => Error {
                exit: Exit::Failed,
                ..error
            },
            _ => error,
        }
    }

    fn run_step(&mut self, plan: &Plan, index: usize) -> Result<()> {
        let step = &plan.steps[index];
        // A driver whose packages are in is seen through to its module.
        if !self.provisional.has_packages {
            self.site.session.check_cancelled()?;
        }
        self.site.session.emit(Event::StepStarted {
            index,
            title: step.title.clone(),
        });
        self.provisional
            .remember_hold(&self.journal, self.site.host(), step);
        self.step(plan, step)?;
        if self.provisional.settle(step, &plan.steps[index + 1..]) {
            self.journal.settle();
            self.journal.save(self.site.host())?;
        }
        self.site.session.emit(Event::StepFinished { index });
        Ok(())
    }
}
