//! The side of a package manager that reads and changes a machine: used to detect and to apply.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use super::locks::{self, Locks};
use super::prepared::Prepared;
use super::resolution::Resolution;
use super::syntax::PackageSyntax;
use super::workspace::Workspace;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::catalog::{Catalog, Repository};
use crate::download::http::Client;
use crate::download::{NetworkSettings, Remote};
use crate::machine::{
    Index, InstalledPackage, Machine, Origin, PackageChange, Progress, Reason, Setup, Source,
    Versions, versions_of,
};
use crate::session::Session;
use crate::session::process::{Ran, ToolBehaviour};
use crate::steps::{Action, Plan, Transaction};
use crate::stored::bundle::{BundledRepository, Manifest};
use crate::stored::journal::Journal;

pub trait PackageManager: Sync {
    // The database

    /// What messages call it.
    fn database(&self) -> &'static str;
    fn has_database(&self, host: &Host) -> bool;
    /// Every package with files on the machine.
    fn installed(&self, host: &Host, relations: Relations) -> Result<Vec<InstalledPackage>>;
    /// Whether the manager refuses all work until an interrupted run has been finished. `doctor` words this as dpkg's case.
    fn is_blocked(&self, _host: &Host) -> bool {
        false
    }
    /// Whether the manager's last transaction was cut off, although its database may look complete.
    fn was_cut_off(&self, _host: &Host) -> bool {
        false
    }
    /// Each file of the installed packages `names`, after its package.
    fn files_of(&self, host: &Host, names: &[String]) -> Vec<(String, String)>;
    /// The disk space that the installed packages `names` take, by their own account.
    fn installed_bytes(&self, host: &Host, names: &[&str]) -> Option<u64>;
    fn owner_of(&self, host: &Host, path: &str) -> Option<String>;
    /// The packages in `names` that the manager holds to be installed on purpose, and not as a dependency.
    fn asked_for(&self, host: &Host, names: &BTreeSet<String>) -> Result<BTreeSet<String>>;
    /// The packages of a finished transaction that the manager now holds to be installed on purpose.
    fn marked_as_asked_for(
        &self,
        host: &Host,
        transaction: &Transaction,
        resolution: &Resolution,
    ) -> BTreeSet<String>;
    /// The configuration files of `wanted` packages that differ from the package's, each with its package.
    fn edited_configuration(
        &self,
        _host: &Host,
        _wanted: &dyn Fn(&str) -> bool,
    ) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
    /// Adds whatever else the packages in `names` provide to others.
    fn add_provided_files(
        &self,
        _host: &Host,
        _names: &BTreeSet<String>,
        _packages: &mut [InstalledPackage],
    ) {
    }
    /// The name under which the database has NVIDIA's key, once a transaction has imported it.
    fn imported_key(&self, _host: &Host) -> Option<String> {
        None
    }

    // Origins

    /// A driver package of someone else's, which NVIDIA's repository has no name for.
    fn is_of_another_driver(&self, _name: &str) -> bool {
        false
    }
    /// `driver` has all of the installed driver's packages.
    fn origin_of(
        &self,
        host: &Host,
        package: &InstalledPackage,
        driver: &[&InstalledPackage],
    ) -> Origin;
    fn nvidias_driver_packages(&self, host: &Host, driver: &[&InstalledPackage]) -> Vec<String>;
    fn nvidias_packages(&self, host: &Host, all: &[InstalledPackage]) -> BTreeSet<String>;

    // Sources

    fn source_files(&self, host: &Host) -> Vec<String>;
    /// NVIDIA's entries in one file, as they are written.
    fn nvidias_sources(&self, path: &str, text: &str) -> Vec<Source>;
    /// The same with all that this machine adds to them. What else the file shows goes into `machine`.
    fn read_sources(
        &self,
        host: &Host,
        repository: &Repository,
        path: &str,
        text: &str,
        machine: &mut Machine,
    ) -> Vec<Source>;
    /// `packages` are those of NVIDIA's products. A rule on any other is of no interest.
    fn read_holds(&self, host: &Host, packages: &[&InstalledPackage], setup: &mut Setup);
    fn network_settings(&self, host: &Host) -> NetworkSettings;

    // Resolving

    /// Checks whatever the plan names by its address, while nothing has been changed yet.
    fn check_signed_packages(&self, _site: &PackageSession, _plan: &Plan) -> Result<()> {
        Ok(())
    }
    /// The lists as they will be once the plan's sources are in place, with the versions of the `indexed` packages.
    fn load_lists(
        &self,
        site: &mut PackageSession,
        plan: &Plan,
        workspace: &Workspace,
        indexed: Vec<String>,
        purpose: ListsFor,
    ) -> Result<(Index, Box<dyn Lists>)>;
    /// The same for root's copy of what `--from` names.
    fn load_offline_lists(
        &self,
        site: &mut PackageSession,
        plan: &Plan,
        indexed: Vec<String>,
    ) -> Result<(Index, Box<dyn Lists>)>;
    /// What the machine's own sources offer of `names`.
    fn versions(&self, site: &PackageSession, names: Vec<String>) -> Result<Index>;

    // Running

    fn behaviour(&self) -> ToolBehaviour;
    fn locks(&self) -> Locks;
    /// Only the source at `ours` has to answer.
    fn refresh(&self, _site: &mut PackageSession, _ours: Option<&str>) -> Result<()> {
        Ok(())
    }
    /// `resolved` is an earlier answer for the same transaction, if nothing has changed since.
    /// `known` has all that any earlier answer said of a package.
    fn prepare(
        &self,
        site: &mut PackageSession,
        transaction: &Transaction,
        resolved: Option<Resolution>,
        known: &Resolution,
    ) -> Result<Prepared>;
    /// Whether the owner has it take a snapshot, or make a commit, for every transaction.
    fn records_each_transaction(&self, host: &Host) -> bool;
    /// A command that installs `batch`, whose files are in place, and can reach no other package.
    fn batch_command(
        &self,
        site: &PackageSession,
        whole: &Transaction,
        batch: &Resolution,
    ) -> Vec<String>;
    /// Marks installed packages as having come for the sake of others.
    fn mark(&self, site: &PackageSession, reasons: &BTreeMap<String, Reason>) -> Result<()>;
    /// Whether a resolution from before `installed` is still good afterwards.
    fn keeps_resolutions(&self, _installed: &Resolution) -> bool {
        false
    }
    /// Makes one of its commands ignore the owner's settings and the sources that are skipped.
    fn adapt(&self, _site: &PackageSession, command: Vec<String>) -> Vec<String> {
        command
    }
    /// Has it check downloads ahead of their transaction, if that saves time. Returns false if they failed.
    fn check_downloads(&self, _session: &Session, _files: &[Remote]) -> bool {
        true
    }
    /// Points each file's target at where it will look for that file.
    fn place_downloads(
        &self,
        _host: &Host,
        _files: &mut [Remote],
        _is_checked: &dyn Fn(&Remote) -> bool,
    ) {
    }
    fn download(&self, site: &PackageSession, prepared: &Prepared) -> Result<Ran>;
    /// A failure of the command is not an error here.
    fn run(&self, site: &PackageSession, prepared: &Prepared, report: OnProgress) -> Result<Ran>;
    /// Whether a package's script failed in a run that reported success.
    fn hides_failed_script(&self, _ran: &Ran) -> bool {
        false
    }

    // Offline copies

    /// Makes sources of a copied bundle. Returns the packages that no trusted signature covers.
    fn open_bundle(
        &self,
        site: &PackageSession,
        manifest: &Manifest,
        armoured_key: &str,
    ) -> Result<Vec<String>>;
    /// Unpacks one of NVIDIA's local installers, without installing it.
    fn extract_command(&self, installer: &str, root: &str) -> Vec<String>;
    /// Makes a source of an installer's repository. `key` is a file in `folder`.
    fn add_installer(&self, host: &Host, number: usize, folder: &str, key: &str) -> Result<()>;
    fn open_installers(&self, _site: &PackageSession) -> Result<()> {
        Ok(())
    }
}

impl dyn PackageManager {
    pub fn installed_versions(&self, host: &Host) -> Result<Versions> {
        Ok(versions_of(&self.installed(host, Relations::Skip)?))
    }

    pub fn progress_of(
        &self,
        host: &Host,
        change: &PackageChange,
        installed: &Versions,
    ) -> Progress {
        match change.progress(installed) {
            Progress::Done if self.was_cut_off(host) => Progress::HalfWay,
            progress => progress,
        }
    }

    /// Closes the journal's unfinished transaction, unless the machine shows it to be half-way.
    pub fn catch_up(&self, host: &Host, journal: &mut Journal, installed: &Versions) {
        journal.leave_to_owner(installed);
        if let Some(change) = &journal.unfinished {
            journal.catch_up(self.progress_of(host, change, installed), installed);
        }
    }
}

/// Package lists that can be asked without changing the machine.
pub trait Lists {
    /// From now on, answers as if the pins, stream and repositories that `plan` sets up for the driver were in place.
    fn assume_holds(
        &mut self,
        site: &PackageSession,
        workspace: &Workspace,
        plan: &Plan,
    ) -> Result<()>;
    /// The plan's transactions by title, joined where that saves asking.
    fn questions<'p>(&self, plan: &'p Plan) -> Vec<(&'p str, Transaction)> {
        titled_transactions(plan)
    }
    fn simulate(&self, site: &PackageSession, transaction: &Transaction) -> Result<Resolution>;
    /// Copies the signed indexes into `folder`, and returns every file that `everything` could need on a bare machine.
    fn collect(
        &self,
        site: &PackageSession,
        workspace: &Workspace,
        plan: &Plan,
        everything: &Transaction,
        folder: &Path,
    ) -> Result<(Vec<BundledRepository>, Vec<Remote>)>;
}

pub fn titled_transactions(plan: &Plan) -> Vec<(&str, Transaction)> {
    let titled = plan.steps.iter().filter_map(|step| match &step.action {
        Action::Transact(transaction) => Some((step.title.as_str(), transaction.clone())),
        _ => None,
    });
    titled.collect()
}

/// Gets the count of packages that are done, their total, and what is being done.
pub type OnProgress<'a> = &'a dyn Fn(usize, usize, String);

#[derive(Clone, Copy, PartialEq)]
pub enum Relations {
    Skip,
    Read,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ListsFor {
    /// The machine's own cache may be filled, so that the install need not.
    Install,
    Ask,
}

/// Where a run works: the machine, the way to the outside, and the sources that it has learnt to skip.
pub struct PackageSession<'a> {
    pub session: Arc<Session>,
    pub client: Client,
    pub catalog: &'a Catalog,
    pub machine: &'a Machine,
    pub(super) manager: &'static dyn PackageManager,
    pub(super) syntax: &'static dyn PackageSyntax,
    /// Source files that would stop apt from reading any source.
    pub(super) unreadable_sources: Vec<OsString>,
    /// Unrelated sources that do not answer: addresses for apt, ids for dnf.
    pub(super) broken_sources: Vec<String>,
}

impl<'a> PackageSession<'a> {
    pub fn host(&self) -> &Host {
        &self.session.host
    }

    pub fn manager(&self) -> &'static dyn PackageManager {
        self.manager
    }

    pub fn syntax(&self) -> &'static dyn PackageSyntax {
        self.syntax
    }

    pub fn wait_for_locks(&self) -> Result<()> {
        locks::wait(&self.session, self.manager().locks())
    }

    /// A system that gets archives need not have a database that we can read.
    pub fn installed_versions(&self) -> Result<Versions> {
        if self.machine.system.package_manager.is_none() && self.machine.repository.is_none() {
            return Ok(Versions::new());
        }
        self.manager().installed_versions(self.host())
    }

    pub(super) fn note_broken(&mut self, sources: Vec<String>) {
        for source in sources {
            if !self.broken_sources.contains(&source) {
                self.session.note(format!(
                    "The unrelated source {source} is broken, so it is skipped."
                ));
                self.broken_sources.push(source);
            }
        }
    }
}
