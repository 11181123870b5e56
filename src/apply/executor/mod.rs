//! Running a plan's steps in order.

mod files;
mod module;
mod record;
mod take_back;
mod transact;

use std::ffi::OsString;
use std::sync::Arc;

use take_back::Provisional;

use super::manager::{Resolution, locks};
use super::prefetch::Prefetch;
use super::{Job, archive, offline};
use crate::base::error::{Error, Exit, Result};
use crate::base::{paths, text};
use crate::catalog::{Catalog, Manager};
use crate::download::http::Client;
use crate::machine::Machine;
use crate::packages::installed;
use crate::session::process::OnCancel;
use crate::session::{Event, Session};
use crate::steps::{Action, Plan, Step};
use crate::stored::journal::Journal;

pub struct Executor<'a> {
    pub session: Arc<Session>,
    pub client: Client,
    pub catalog: &'a Catalog,
    pub machine: &'a Machine,
    pub job: &'a Job,
    pub manager: Manager,
    pub is_staged: bool,
    /// The signing key, once it has been checked.
    pub key: Option<String>,
    /// The toolkit's transaction as it was resolved before any change.
    pub main: Option<Resolution>,
    pub prefetch: Prefetch,
    /// Source files that would stop apt from reading any source.
    pub unreadable_sources: Vec<OsString>,
    /// Unrelated sources that do not answer: addresses for apt, ids for dnf.
    broken_sources: Vec<String>,
    journal: Journal,
    provisional: Provisional,
    has_installed: bool,
}

impl<'a> Executor<'a> {
    pub fn new(
        session: &Arc<Session>,
        catalog: &'a Catalog,
        machine: &'a Machine,
        job: &'a Job,
    ) -> Result<Self> {
        let manager = machine.manager(catalog);
        let mut journal = Journal::default();
        if job.needs_root() {
            journal = Journal::load(&session.host)?;
            // It also stops a run on a machine whose packages cannot be read, which would look like one with none.
            journal.catch_up(&installed::versions(&session.host, manager)?);
        }
        Ok(Self {
            session: session.clone(),
            client: Client::new(crate::packages::logins::network_settings(
                &session.host,
                manager,
            )),
            catalog,
            machine,
            manager,
            is_staged: false,
            key: None,
            main: None,
            prefetch: Prefetch::default(),
            unreadable_sources: Vec::new(),
            broken_sources: Vec::new(),
            job,
            journal,
            provisional: Provisional::default(),
            has_installed: false,
        })
    }

    pub fn note_broken(&mut self, sources: Vec<String>) {
        for source in sources {
            if !self.broken_sources.contains(&source) {
                self.session.note(format!(
                    "The unrelated source {source} is broken, and is passed over."
                ));
                self.broken_sources.push(source);
            }
        }
    }

    pub fn start_prefetch(&mut self) {
        self.prefetch
            .start(&self.session, &self.client, self.manager);
    }

    pub fn run(&mut self, plan: &Plan) -> Result<()> {
        for index in 0..plan.steps.len() {
            if let Err(error) = self.run_step(plan, index) {
                let error = match error.exit {
                    Exit::Cancelled => Error {
                        message: format!(
                            "cancelled after {index} of {}",
                            text::count(plan.steps.len(), "step")
                        ),
                        ..error
                    },
                    // A refusal promises that nothing was installed.
                    Exit::Refused if self.has_installed => Error {
                        exit: Exit::Failed,
                        ..error
                    },
                    _ => error,
                };
                return Err(self.recover_from(error));
            }
        }
        if plan.needs_root() && (self.has_installed || plan.archives().is_some()) {
            let _ = std::fs::remove_dir_all(paths::DOWNLOADS);
        }
        Ok(())
    }

    fn run_step(&mut self, plan: &Plan, index: usize) -> Result<()> {
        let step = &plan.steps[index];
        // A driver whose packages are in is seen through to its module.
        if !self.provisional.has_packages {
            self.session.check_cancelled()?;
        }
        self.session.emit(Event::StepStarted {
            index,
            title: step.title.clone(),
        });
        self.remember_hold(plan, index);
        self.step(plan, step)?;
        self.settle(plan, index)?;
        self.session.emit(Event::StepFinished { index });
        Ok(())
    }

    fn step(&mut self, plan: &Plan, step: &Step) -> Result<()> {
        self.record_step(step)?;
        self.act(plan, step)?;
        self.record_follow_ups_paid(&step.action)
    }

    fn act(&mut self, plan: &Plan, step: &Step) -> Result<()> {
        let (scope, host) = (step.scope, self.session.host.clone());
        match &step.action {
            Action::InstallKey { key, path } => self.install_key(scope, key, path),
            Action::WriteFile { path, contents } => {
                self.write_file(scope, path, contents.as_bytes())
            }
            Action::EditSource {
                path,
                sha256,
                edits,
            } => self.edit_source(scope, path, sha256, edits),
            Action::SetLines { path, add, remove } => self.set_lines(scope, path, add, remove),
            Action::RemoveFile { path } if host.exists(path) => {
                Ok(fs_err::remove_file(host.follow(path))?)
            }
            Action::RemoveFile { .. } => Ok(()),
            Action::RestoreFile { path, backup } => Ok(host.write(path, &host.bytes(backup)?)?),
            Action::Refresh => {
                locks::wait(&self.session)?;
                let (apt, _workspace) = self.apt()?;
                let broken = apt.update(
                    &self.session,
                    plan.endpoint.as_ref().map(|endpoint| endpoint.url.as_str()),
                )?;
                self.note_broken(broken);
                Ok(())
            }
            Action::Transact(transaction) => match self.transact(scope, transaction) {
                Err(error) if transaction.is_optional && error.exit == Exit::Refused => {
                    error
                        .message
                        .lines()
                        .for_each(|line| self.session.output(line));
                    self.session.note(format!(
                        "Passed over: {}. {}",
                        step.title.to_lowercase(),
                        step.reason
                    ));
                    Ok(())
                }
                result => result,
            },
            Action::ConfirmModule { branch, kernel } => module::confirm(&host, *branch, kernel),
            Action::Stage { offline, key } => offline::stage::stage(self, offline, key),
            Action::Unpack(archives) => archive::install(&self.session, &self.client, archives),
            Action::RemoveUnpacked { folder } => archive::remove(&self.session, folder),
            Action::SelectStream { .. } => {
                self.run_commands(&step.action)?;
                self.record_file(
                    scope,
                    paths::MODULE_STREAM,
                    Some(&host.bytes(paths::MODULE_STREAM)?),
                )
            }
            Action::Activate { home, .. } => {
                self.run_commands(&step.action)?;
                let is_active = host.follow(paths::ACTIVE_TOOLKIT) == *home && host.exists(home);
                is_active.then_some(()).ok_or_else(|| {
                    Error::failed(format!("{} does not lead to {home}", paths::ACTIVE_TOOLKIT))
                        .hint("move what is there out of the way, then run this again")
                })
            }
            Action::SwitchRepository { .. } | Action::StartService { .. } | Action::Run { .. } => {
                self.run_commands(&step.action)
            }
        }
    }

    fn run_commands(&mut self, action: &Action) -> Result<()> {
        let commands = action.commands(self.manager);
        for (index, command) in commands.iter().enumerate() {
            if ["dpkg", "apt-mark", "dnf", "rpm"].contains(&command[0].as_str()) {
                locks::wait(&self.session)?;
            }
            let ran = self.session.run(
                &self.sparing_broken(command.clone()),
                OnCancel::Finish,
                |_| false,
            )?;
            if !(action.may_fail() && index + 1 == commands.len()) {
                ran.or_fail()?;
            }
        }
        Ok(())
    }
}
