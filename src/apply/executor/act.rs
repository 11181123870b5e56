//! Carrying out one step.

use super::{Executor, docker, files, initramfs, module, transact};
use crate::apply::{archive, offline, record};
use crate::base::error::{Error, Exit, Result};
use crate::base::host::Host;
use crate::base::paths;
use crate::detect::loader;
use crate::machine::FollowUp;
use crate::session::process::OnCancel;
use crate::steps::{Action, Plan, Scope, SigningKey, Step, Transaction};

impl Executor<'_> {
    pub(super) fn step(&mut self, plan: &Plan, step: &Step) -> Result<()> {
        record::step(&mut self.journal, &self.site, step)?;
        self.act(plan, step)?;
        record::follow_ups_paid(&mut self.journal, &self.site, &step.action)
    }

    fn act(&mut self, plan: &Plan, step: &Step) -> Result<()> {
        let scope = step.scope;
        let host = self.site.host().clone();
        match &step.action {
            Action::InstallKey { key, path } => self.install_key(scope, key, path),
            Action::WriteFile { path, contents } | Action::WriteStream { path, contents, .. } => {
                self.write_file(scope, path, contents.as_bytes())
            }
            Action::TellLoader {
                library,
                path,
                contents,
            } if loader::is_hidden(&host, self.site.machine, library) => {
                self.write_file(scope, path, contents.as_bytes())
            }
            Action::TellLoader { .. } => Ok(()),
            Action::EditSource {
                path,
                sha256,
                edits,
            } => self.write_file(scope, path, &files::edited(&host, path, sha256, edits)?),
            Action::SetLines { path, add, remove } => self.set_lines(scope, path, add, remove),
            Action::AddSetting { path, line } => {
                self.write_file(scope, path, &files::with_setting(&host, path, line)?)
            }
            Action::AddDockerRuntime => {
                let settings = docker::settings_with_runtime(&host)?;
                self.write_file(scope, paths::DOCKER_SETTINGS, settings.as_bytes())
            }
            Action::RestartDocker { if_busy } => {
                docker::restart(&self.site.session, &mut self.journal, *if_busy)
            }
            Action::RemoveFile { path } if host.exists(path) => {
                Ok(host.remove_file(host.follow(path))?)
            }
            Action::RemoveFile { .. } => Ok(()),
            Action::RestoreFile { path, backup } => Ok(host.write(path, &host.bytes(backup)?)?),
            Action::Refresh => {
                self.site.wait_for_locks()?;
                let ours = plan.endpoint.as_ref().map(|endpoint| endpoint.url.as_str());
                self.site.manager().refresh(&mut self.site, ours)
            }
            Action::Transact(transaction) => self.transact_or_skip(step, transaction),
            Action::ConfirmModule { branch, kernel } => module::confirm(&host, *branch, kernel),
            Action::CopyOffline { offline, key } => offline::copy::make(self, offline, key),
            Action::Unpack(archives) => {
                archive::install(&self.site.session, &self.site.client, archives)
            }
            Action::SetWishes { wishes } => crate::stored::wishes::save(&host, wishes.clone()),
            Action::RemoveUnpacked { folder } => archive::remove(&self.site.session, folder),
            Action::SelectStream { path, .. } => {
                self.run_commands(&step.action)?;
                record::file(
                    &mut self.journal,
                    &self.site,
                    scope,
                    path,
                    Some(&host.bytes(path)?),
                )
            }
            Action::Activate { home, .. } => {
                self.run_commands(&step.action)?;
                self.activation = Some(step.action.clone());
                confirm_active(&host, home)
            }
            Action::SwitchRepository { .. } | Action::StartService { .. } | Action::Run { .. } => {
                self.run_commands(&step.action)
            }
        }
    }

    fn install_key(&mut self, scope: Scope, key: &SigningKey, path: &str) -> Result<()> {
        let armoured = self.keys.armoured(&self.site, key)?;
        let contents = self
            .site
            .syntax()
            .key_file(&armoured)
            .ok_or_else(|| Error::refused("the signing key cannot be decoded"))?;
        self.write_file(scope, path, &contents)
    }

    fn write_file(&mut self, scope: Scope, path: &str, contents: &[u8]) -> Result<()> {
        record::file(&mut self.journal, &self.site, scope, path, Some(contents))?;
        Ok(self.site.host().write(path, contents)?)
    }

    /// Others write to this file too, so the journal has its lines and not its hash.
    fn set_lines(
        &mut self,
        scope: Scope,
        path: &str,
        add: &[String],
        remove: &[String],
    ) -> Result<()> {
        let contents = files::with_lines(self.site.host(), path, add, remove)?;
        if !remove.is_empty() && scope != Scope::Undo {
            record::file(&mut self.journal, &self.site, Scope::Repair, path, None)?;
        }
        Ok(self.site.host().write(path, &contents)?)
    }

    fn transact_or_skip(&mut self, step: &Step, transaction: &Transaction) -> Result<()> {
        match transact::run(self, step, transaction) {
            Err(refusal) if transaction.is_optional && refusal.exit == Exit::Refused => {
                let session = &self.site.session;
                refusal
                    .message
                    .lines()
                    .for_each(|line| session.output(line));
                session.note(format!(
                    "Skipped: {}. {}",
                    step.title.to_lowercase(),
                    step.reason
                ));
                Ok(())
            }
            result => result,
        }
    }

    pub(super) fn run_commands(&mut self, action: &Action) -> Result<()> {
        let rebuilds_images = self
            .site
            .syntax()
            .performs(action, FollowUp::RebuildInitramfs);
        let fewer = rebuilds_images
            .then(|| initramfs::commands(&self.site))
            .flatten();
        let commands = fewer.unwrap_or_else(|| self.site.syntax().commands(action));
        let tools = self.site.syntax().conventions().tools;
        for (index, command) in commands.iter().enumerate() {
            if tools.contains(&command[0].as_str()) {
                self.site.wait_for_locks()?;
            }
            let command = self.site.manager().adapt(&self.site, command.clone());
            let ran = self.site.session.run(&command, OnCancel::Finish)?;
            if !(action.may_fail() && index + 1 == commands.len()) {
                ran.or_fail()?;
            }
        }
        Ok(())
    }
}

fn confirm_active(host: &Host, home: &str) -> Result<()> {
    if host.follow(paths::ACTIVE_TOOLKIT) == home && host.exists(home) {
        return Ok(());
    }
    Err(
        Error::failed(format!("{} does not lead to {home}", paths::ACTIVE_TOOLKIT))
            .hint("move what is there out of the way, then run this again"),
    )
}
