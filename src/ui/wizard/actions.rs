//! What each choice leads to.

use super::choices::Choice;
use super::pairings::pairing_rows;
use super::progress::Progress;
use super::state::{Effect, Screen, Wizard};
use crate::app::Proposal;
use crate::base::error::{Error, Exit, Result};
use crate::machine::{Description, WantedFramework};
use crate::plan::uninstall::Removal;

impl Wizard {
    pub(super) fn choose(&mut self, choice: Choice, forwards: bool) -> Option<Effect> {
        let (context, machine) = (self.context.clone(), self.machine.clone()?);
        let catalog = &context.catalog;
        match choice {
            Choice::Continue if self.screen == Screen::Options => return self.review(),
            Choice::Continue if self.screen == Screen::Frameworks => {
                self.back();
                self.back();
                self.open_pairings();
            }
            Choice::Continue => self.open_pairings(),
            Choice::OtherGpu => self.show(Screen::PickGpu),
            Choice::OtherSystem => self.show(Screen::PickSystem),
            Choice::Gpu(index) => {
                return self.describe(Description {
                    gpus: vec![catalog.reference.common_gpus[index].clone()],
                    ..Description::default()
                });
            }
            Choice::System(index) => {
                let gpus = machine
                    .gpus
                    .iter()
                    .filter_map(|gpu| {
                        gpu.pci_id
                            .clone()
                            .or(gpu.compute_capability.map(String::from))
                    })
                    .collect();
                return self.describe(Description {
                    gpus,
                    os: Some(catalog.repositories[index].directory.clone()),
                    ..Description::default()
                });
            }
            Choice::ByFramework => self.show(Screen::Frameworks),
            Choice::Framework(index) => {
                let name = catalog.frameworks[index].name.clone();
                if self
                    .base
                    .frameworks
                    .extract_if(.., |wanted| wanted.name == name)
                    .count()
                    == 0
                {
                    self.base.frameworks.push(WantedFramework {
                        name,
                        version: None,
                    });
                }
                self.pairings = pairing_rows(catalog, &machine, &self.base);
            }
            Choice::Pairing(index) if self.pairings[index].selection.is_ok() => {
                self.request = self.pairings[index].request.clone();
                self.show(Screen::Options);
                self.propose();
            }
            Choice::Pairing(_) => {}
            Choice::Run | Choice::Resolve => return self.start(choice == Choice::Resolve),
            Choice::Save => return Some(Effect::SaveScript),
            Choice::Verify => {
                (self.proposal, self.progress) = (None, Progress::default());
                self.progress.status = "Verifying".into();
                self.show(Screen::Progress);
                return Some(Effect::Verify);
            }
            Choice::Doctor => {
                self.ending = (
                    self.diagnosis.report(),
                    if self.diagnosis.findings.is_empty() {
                        Exit::Done
                    } else {
                        Exit::Problem
                    },
                );
                self.show(Screen::Doctor);
            }
            Choice::Fix => {
                return self.open_review(context.fix(
                    &machine,
                    &self.base,
                    self.diagnosis.remedies(),
                ));
            }
            Choice::Uninstall => {
                return self.open_review(context.uninstall(&machine, Removal::AllButTheDriver));
            }
            Choice::Back => self.back(),
            Choice::StartOver => {
                (self.machine, self.proposal, self.history) = (None, None, Vec::new());
                self.replace(Screen::Machine);
                return Some(Effect::Detect);
            }
            Choice::Quit => return self.leave(),
            option => self.change_option(option, forwards),
        }
        None
    }

    fn describe(&mut self, description: Description) -> Option<Effect> {
        match description.apply(&self.context.catalog, self.machine.clone()?) {
            Ok(machine) => self.machine = Some(machine),
            Err(error) => return self.notify(Err(error)),
        }
        self.back();
        self.cursor = 0;
        self.open_pairings();
        None
    }

    /// By way of the lists, for whatever the machine does not tell.
    fn open_pairings(&mut self) {
        match &self.machine {
            _ if self.lacks_gpu() => self.show(Screen::PickGpu),
            _ if self.lacks_system() => self.show(Screen::PickSystem),
            Some(machine) => {
                self.pairings = pairing_rows(&self.context.catalog, machine, &self.base);
                self.show(Screen::Pairing);
            }
            None => {}
        }
    }

    fn review(&mut self) -> Option<Effect> {
        self.propose();
        if self.proposal.as_ref()?.job.plan.needs_console && !self.request.accepts_key_enrolment {
            self.cursor = 1;
            return self.notify(Err(Error::refused(
                "Confirm that you can reach the boot console, or set the driver to none.",
            )));
        }
        self.show(Screen::Review);
        None
    }

    fn open_review(&mut self, proposal: Result<Proposal>) -> Option<Effect> {
        match proposal {
            Ok(proposal) => (self.proposal, self.resolved) = (Some(proposal), None),
            Err(error) => return self.notify(Err(error)),
        }
        self.show(Screen::Review);
        None
    }
}
