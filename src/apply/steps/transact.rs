//! One transaction: simulate it, fetch its files, run it, and confirm it from the package database.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Executor, module};
use crate::apply::Event;
use crate::apply::download::{self, Remote};
use crate::apply::http::unreachable;
use crate::apply::manager::apt::{self, Apt};
use crate::apply::manager::dnf::{self, Query};
use crate::apply::manager::{OwnSources, Resolution, Workspace, locks, require_space};
use crate::apply::process::{OnCancel, Ran};
use crate::apply::{epel, stall};
use crate::base::error::{Error, Result};
use crate::base::{paths, text};
use crate::catalog::Manager;
use crate::detect::dkms;
use crate::packages::installed;
use crate::packages::installed::Versions;
use crate::plan::{Plan, Scope, Transaction};
use crate::words;
use std::io::Write;
use tempfile::NamedTempFile;

/// The owner's settings that would make dnf do nothing, or print what it does another way.
const DNF_OVERRIDES: [&str; 3] = ["--setopt=assumeno=False", "--setopt=cacheonly=False", "--color=never"];

impl Executor<'_> {
    pub(super) fn transact(&mut self, scope: Scope, transaction: &Transaction) -> Result<()> {
        let session = self.session.clone();
        let (transaction, _copy) = &epel::with_checked_copy(&session, &self.client, transaction)?;
        locks::wait(&session)?;
        let (apt, _workspace) = self.apt()?;
        let (apt, transaction) = &apt.prepare(&session, transaction)?;
        let mut resolution = self.simulate(apt, transaction)?;
        resolution.check(self.catalog, self.manager, transaction)?;
        resolution.drop_local_files()?;
        self.prefetch.wait_for(&session, &resolution.files)?;
        if self.manager == Manager::Apt {
            let archives = Apt::archives(&session.host);
            for file in &mut resolution.files {
                // Only what apt has checked may skip `partial/`: beyond it, apt looks at nothing but the size.
                let folder = if self.prefetch.is_checked_by_apt(file) { "" } else { "partial" };
                file.target = archives.join(folder).join(&file.target);
            }
        }
        require_space(&resolution.disk_needs(&session.host))?;
        let (command, download, _script) = self.commands_for(apt, transaction)?;
        if !resolution.files.is_empty() {
            self.fetch(&resolution.files, &download)?;
        }
        session.check_cancelled()?;

        locks::wait(&session)?;
        let before = installed::versions(&session.host, self.manager)?;
        self.record_transaction(scope, transaction, &resolution, &before)?;
        let key_scope = if scope == Scope::Undo { scope } else { Scope::Source };
        self.record_nvidia_key(key_scope, &before)?;
        self.has_installed = true;
        if scope != Scope::Undo {
            super::take_back::reserve_room();
        }
        let ran = self.run_with_progress(&command, &resolution);
        let installed = installed::versions(&session.host, self.manager)?;
        let is_new_key = |name: &&String| name.starts_with("gpg-pubkey") && !before.contains_key(*name);
        let keys_recorded = self.record_packages(key_scope, installed.keys().filter(is_new_key).cloned().collect());
        confirm(&ran?, &resolution, transaction, &installed)?;
        self.record_dependencies(transaction, &resolution);
        keys_recorded
    }

    /// The command, the one that only downloads, and a file that has to last as long as they do.
    fn commands_for(
        &self,
        apt: &Apt,
        transaction: &Transaction,
    ) -> Result<(Vec<String>, Vec<String>, Option<NamedTempFile>)> {
        if self.manager == Manager::Apt {
            let command = apt.unattended(transaction);
            return Ok((command.clone(), [command, words!["--download-only"]].concat(), None));
        }
        let mut command = self.sparing_broken(transaction.dnf_command());
        let Some(script) = transaction.dnf_script() else {
            return Ok((command.clone(), [command, words!["--downloadonly"]].concat(), None));
        };
        let mut file = tempfile::Builder::new().prefix("cuda-wizard-").tempfile_in("/run")?;
        file.write_all(script.as_bytes())?;
        command.push(file.path().display().to_string());
        Ok((command, self.sparing_broken(transaction.dnf_download_command()), Some(file)))
    }

    /// The machine's own apt, less any source file that would stop it. The workspace must outlive it.
    pub(super) fn apt(&self) -> Result<(Apt, Option<Workspace>)> {
        if self.unreadable_sources.is_empty() {
            return Ok((Apt::default(), None));
        }
        let workspace = Workspace::new(&self.session.host, &Plan::default(), None, OwnSources::All)?;
        self.unreadable_sources.iter().try_for_each(|name| fs_err::remove_file(workspace.sources().join(name)))?;
        let options = words![
            "-o",
            "Dir::Etc::SourceList=/dev/null",
            "-o",
            format!("Dir::Etc::SourceParts={}", workspace.sources().display())
        ];
        Ok((Apt::default().with(options), Some(workspace)))
    }

    pub(super) fn sparing_broken(&self, mut command: Vec<String>) -> Vec<String> {
        if command.first().is_some_and(|program| program == "dnf") {
            command.extend(DNF_OVERRIDES.map(String::from));
            command.extend(self.broken_sources.iter().map(|id| format!("--disablerepo={id}")));
        }
        command
    }

    fn simulate(&mut self, apt: &Apt, transaction: &Transaction) -> Result<Resolution> {
        match self.main.clone().filter(|_| transaction.is_main && !self.has_installed) {
            _ if self.manager == Manager::Apt => apt.simulate(&self.session, transaction),
            // Nothing that bears on it has changed since it was resolved, and dnf is slow to ask.
            Some(resolution) => Ok(resolution),
            None => {
                let is_removal = transaction.install.is_empty() && !transaction.remove.is_empty();
                let query = Query {
                    disable: self.broken_sources.clone(),
                    reposdir: is_removal.then(|| "/dev/null".into()).into_iter().collect(),
                    ..Query::default()
                };
                let answer = query.of(transaction).ask(&self.session)?;
                self.note_broken(answer.broken.clone());
                answer.resolution()
            }
        }
    }

    /// Puts the files where the package manager will check them again, and has it fetch what we could not.
    fn fetch(&self, files: &[Remote], download: &[String]) -> Result<()> {
        let (session, cache) = (self.session.clone(), Path::new(paths::DOWNLOADS));
        let wanted: Vec<Remote> =
            files.iter().filter(|file| file.is_fetchable() && !file.is_in_place()).cloned().collect();
        for (url, cause) in download::fetch(&session, &self.client, &wanted, cache, |_| {})? {
            session.output(&format!("Leaving {url} to {}: {cause}", self.manager.program()));
        }
        wanted.iter().try_for_each(|file| file.deliver(cache))?;
        // On its own, because unlike the install it may be interrupted.
        if !files.iter().all(Remote::is_in_place) {
            session.status(format!("{} is fetching the remaining packages", self.manager.program()));
            let ran = match self.manager {
                Manager::Apt => session.download(download, &Apt::archives(&session.host))?,
                // dnf gives up on a slow server by itself.
                Manager::Dnf => session.run(download, OnCancel::Stop, |_| false)?,
            };
            if let Some(file) = files.iter().find(|file| ran.has_stalled && !file.is_in_place()) {
                return Err(unreachable(&file.url, stall::CAUSE));
            }
            ran.or_fail()?;
        }
        Ok(())
    }

    /// dnf imports the key in the middle of a transaction, as a package named after it.
    fn record_nvidia_key(&mut self, scope: Scope, installed: &Versions) -> Result<()> {
        let name = self.session.host.bytes(paths::RPM_KEY).ok().and_then(|key| crate::base::openpgp::rpm_name(&key));
        self.record_packages(scope, name.filter(|name| !installed.contains_key(name)).into_iter().collect())
    }

    fn run_with_progress(&self, command: &[String], resolution: &Resolution) -> Result<Ran> {
        let total = resolution.incoming.len() + resolution.removals.len();
        let mut phases: BTreeMap<String, usize> = BTreeMap::new();
        let ran = self.session.run(command, OnCancel::Finish, |line| {
            if let Some((name, phase, message)) = apt::progress(line) {
                let reached = phases.entry(name).or_default();
                *reached = phase.max(*reached);
                self.session.emit(Event::Packages {
                    done: (phases.values().sum::<usize>() / 2).min(total),
                    total,
                    message,
                });
            } else if let Some((done, total, message)) = dnf::progress(line) {
                self.session.emit(Event::Packages { done, total, message });
            }
            line.starts_with("pmstatus:") || line.starts_with("dlstatus:")
        })?;
        // dnf exits 0 when a package's script fails.
        if ran.succeeded
            && ran.mentions(&["Error in POSTIN scriptlet", "Error in POSTTRANS scriptlet"])
            && !self.is_installing_driver(resolution)
        {
            return Err(Error::failed(format!("a package's install script failed:{}", ran.complaint()))
                .hint("fix the cause, then run the same command again"));
        }
        if !ran.succeeded
            && let Some(error) = self.failed_build()
        {
            return Err(error);
        }
        ran.or_fail()
    }

    /// DKMS builds for every kernel that has headers, and any of those builds can fail a transaction.
    fn failed_build(&self) -> Option<Error> {
        let host = &self.session.host;
        let is_unfinished = |(name, version): (&String, &Option<String>)| {
            name.contains("nvidia") && name.contains("dkms") && version.is_none()
        };
        if !installed::versions(host, self.manager).ok()?.iter().any(is_unfinished) {
            return None;
        }
        host.list("/lib/modules")
            .iter()
            .find_map(|kernel| Some(module::not_built(host, kernel, Some(dkms::build_error(host, kernel)?))))
    }

    fn is_installing_driver(&self, resolution: &Resolution) -> bool {
        resolution.incoming.iter().any(|package| package.name.contains("nvidia") && package.name.contains("dkms"))
    }
}

fn confirm(ran: &Ran, resolution: &Resolution, transaction: &Transaction, installed: &Versions) -> Result<()> {
    // Several versions of a kernel's packages are installed side by side.
    let is_there = |name: &str, version: &str| {
        installed
            .get(name)
            .and_then(Option::as_deref)
            .is_some_and(|found| found == version || name.starts_with("kernel"))
    };
    let absent = resolution
        .incoming
        .iter()
        .filter(|package| !is_there(&package.name, &package.version))
        .map(|package| format!("{} {} is not installed", package.name, package.version));
    let lingering = transaction
        .remove
        .iter()
        .filter(|name| installed.contains_key(*name))
        .map(|name| format!("{name} is still installed"));
    let faults: Vec<String> = absent.chain(lingering).take(4).collect();
    if faults.is_empty() {
        Ok(())
    } else if ran.mentions(&["Error"]) {
        // `dnf shell` exits 0 whatever happens.
        Err(ran.failure())
    } else {
        Err(Error::failed(format!("the package manager reported success, but {}", text::list(faults, "and")))
            .hint("run the same command again"))
    }
}
