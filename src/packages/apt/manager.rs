//! apt and dpkg on a machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::super::manager::{ListsFor, OnProgress, PackageSession, Relations};
use super::super::planned_sources::OwnSources;
use super::super::prepared::Prepared;
use super::super::resolution::Resolution;
use super::super::workspace::Workspace;
use super::decoder::Decoder;
use super::origin::Evidence;
use super::sources::AptEntry;
use super::tool::{AptTool, STATUS_SETTING, with_partial};
use super::{Apt, batch, bundle, database, index, network, output, refresh, solver, sources};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::paths;
use crate::catalog::Repository;
use crate::download::{NetworkSettings, Remote};
use crate::machine::{Index, InstalledPackage, Machine, Origin, Reason, Setup, Source};
use crate::packages::PackageSyntax;
use crate::packages::locks::Locks;
use crate::packages::manager::{Lists, PackageManager};
use crate::session::Session;
use crate::session::process::{Ran, ToolBehaviour};
use crate::steps::{Plan, Transaction};
use crate::stored::bundle::Manifest;
use crate::words;
use std::rc::Rc;

const HABITS: ToolBehaviour = ToolBehaviour {
    variables: &[
        ("DEBIAN_FRONTEND", "noninteractive"),
        ("NEEDRESTART_SUSPEND", "1"),
        ("APT_LISTCHANGES_FRONTEND", "none"),
        ("APT_LISTBUGS_FRONTEND", "none"),
    ],
    status_argument: Some(STATUS_SETTING),
    progress_prefixes: &["pmstatus:", "pmerror:", "pmconffile:", "dlstatus:"],
    complaint_signs: &["E: ", "Problem", "Depends:", "Conflicts:", "Breaks:"],
    full_disk_signs: &["enough free space"],
};
/// apt's own time-out covers only the first of these.
const LOCKS: Locks = Locks {
    files: &[
        "/var/lib/dpkg/lock-frontend",
        "/var/lib/dpkg/lock",
        "/var/lib/apt/lists/lock",
        "/var/cache/apt/archives/lock",
    ],
    pid_files: &[],
};

impl PackageManager for Apt {
    fn database(&self) -> &'static str {
        database::STATUS
    }

    fn has_database(&self, host: &Host) -> bool {
        host.size(database::STATUS).is_some_and(|size| size > 0)
    }

    fn installed(&self, host: &Host, relations: Relations) -> Result<Vec<InstalledPackage>> {
        database::read(host, relations)
    }

    fn is_blocked(&self, host: &Host) -> bool {
        !database::pending_changes(host).is_empty()
    }

    fn files_of(&self, host: &Host, names: &[String]) -> Vec<(String, String)> {
        database::files_of(host, names)
    }

    fn installed_bytes(&self, host: &Host, names: &[&str]) -> Option<u64> {
        database::installed_bytes(host, names)
    }

    fn owner_of(&self, host: &Host, path: &str) -> Option<String> {
        database::owner_of(host, path)
    }

    fn asked_for(&self, host: &Host, names: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        Ok(names - &database::automatic(host))
    }

    /// apt also marks the dependencies of some meta packages as asked for.
    fn marked_as_asked_for(
        &self,
        host: &Host,
        transaction: &Transaction,
        resolution: &Resolution,
    ) -> BTreeSet<String> {
        let named = transaction
            .install
            .iter()
            .map(|package| package.name.clone());
        let incoming = resolution
            .incoming
            .iter()
            .map(|package| package.name.clone());
        &named.chain(incoming).collect() - &database::automatic(host)
    }

    fn edited_configuration(
        &self,
        host: &Host,
        wanted: &dyn Fn(&str) -> bool,
    ) -> BTreeMap<String, String> {
        database::edited_configuration(host, wanted)
    }

    fn origin_of(
        &self,
        host: &Host,
        package: &InstalledPackage,
        driver: &[&InstalledPackage],
    ) -> Origin {
        Evidence::new(host, driver).origin_of(package)
    }

    fn nvidias_driver_packages(&self, host: &Host, driver: &[&InstalledPackage]) -> Vec<String> {
        let evidence = Evidence::new(host, driver);
        driver
            .iter()
            .filter(|package| evidence.is_nvidias(package))
            .map(|package| package.name.clone())
            .collect()
    }

    fn nvidias_packages(&self, host: &Host, all: &[InstalledPackage]) -> BTreeSet<String> {
        let evidence = Evidence::new(host, &[]);
        all.iter()
            .filter(|package| evidence.is_nvidias(package))
            .map(|package| package.name.clone())
            .collect()
    }

    fn source_files(&self, host: &Host) -> Vec<String> {
        sources::files(host)
    }

    fn nvidias_sources(&self, path: &str, text: &str) -> Vec<Source> {
        sources::entries(path, text)
            .iter()
            .filter_map(AptEntry::as_cuda_source)
            .collect()
    }

    fn read_sources(
        &self,
        host: &Host,
        _: &Repository,
        path: &str,
        text: &str,
        machine: &mut Machine,
    ) -> Vec<Source> {
        sources::read(host, path, text, machine)
    }

    fn read_holds(&self, host: &Host, packages: &[&InstalledPackage], setup: &mut Setup) {
        super::preferences::read(host, packages, setup);
    }

    fn network_settings(&self, host: &Host) -> NetworkSettings {
        network::settings(host)
    }

    fn load_lists(
        &self,
        site: &mut PackageSession,
        plan: &Plan,
        workspace: &Workspace,
        indexed: Vec<String>,
        _: ListsFor,
    ) -> Result<(Index, Box<dyn Lists>)> {
        let session = site.session.clone();
        let apt = AptTool::private(&session.host, workspace)?;
        while let Some((file, complaint)) = refresh::unreadable_source(&apt, &session, workspace)? {
            session.note(format!(
                "A source file that apt cannot read is skipped: {complaint}"
            ));
            session.host.remove_file(&file)?;
            site.unreadable_sources
                .extend(file.file_name().map(Into::into));
        }
        let ours = plan.endpoint.as_ref().map(|endpoint| endpoint.url.as_str());
        site.note_broken(refresh::update(&apt, &session, ours)?);
        let mut index = index::read(&apt, &session, &indexed)?;
        index.branches_for_new_cards =
            index::branches_that_list(&apt, &session, &index, &site.machine.new_cards())?;
        Ok((index, Box::new(apt)))
    }

    fn load_offline_lists(
        &self,
        site: &mut PackageSession,
        _: &Plan,
        indexed: Vec<String>,
    ) -> Result<(Index, Box<dyn Lists>)> {
        let at_the_copy = AptTool::default().with(self.offline_options());
        let index = index::read(&at_the_copy, &site.session, &indexed)?;
        Ok((index, Box::new(AptTool::default())))
    }

    fn versions(&self, site: &PackageSession, names: Vec<String>) -> Result<Index> {
        let (apt, _workspace) = machines_own(site)?;
        index::read(&apt, &site.session, &names)
    }

    fn behaviour(&self) -> ToolBehaviour {
        HABITS
    }

    fn locks(&self) -> Locks {
        LOCKS
    }

    fn refresh(&self, site: &mut PackageSession, ours: Option<&str>) -> Result<()> {
        let (apt, _workspace) = machines_own(site)?;
        let broken = refresh::update(&apt, &site.session, ours)?;
        site.note_broken(broken);
        Ok(())
    }

    fn prepare(
        &self,
        site: &mut PackageSession,
        transaction: &Transaction,
        _: Option<Resolution>,
        known: &Resolution,
    ) -> Result<Prepared> {
        let (apt, workspace) = machines_own(site)?;
        let (apt, transaction) = solver::prepare(&apt, &site.session, transaction)?;
        let resolution = solver::resolve_again(&apt, &site.session, &transaction, known)?;
        let command = apt.unattended(&transaction);
        let download_command = [command.clone(), words!["--download-only"]].concat();
        Ok(Prepared {
            transaction,
            resolution,
            command,
            download_command,
            _temporary_files: Rc::new((apt, workspace)),
        })
    }

    fn records_each_transaction(&self, host: &Host) -> bool {
        batch::has_recording_hook(host)
    }

    fn batch_command(
        &self,
        _: &PackageSession,
        _: &Transaction,
        batch: &Resolution,
    ) -> Vec<String> {
        batch::command(batch)
    }

    fn mark(&self, site: &PackageSession, reasons: &BTreeMap<String, Reason>) -> Result<()> {
        batch::mark_as_automatic(&site.session, reasons.keys().cloned().collect())
    }

    /// Left until the install, apt's check of every file would add a tenth to its time.
    /// `apt-get download` is no way to do this: it, too, looks only at the size of a file that is there.
    fn check_downloads(&self, session: &Session, files: &[Remote]) -> bool {
        let mut command = words!["/usr/lib/apt/apt-helper", "download-file"];
        for file in files {
            let path = file.cached_in(Path::new(paths::DOWNLOADS));
            command.extend(words![
                format!("file:{}", path.display()),
                path.with_extension("checked").display(),
                format!("SHA256:{}", file.sha256)
            ]);
        }
        session.ask(&command).is_ok_and(|ran| ran.succeeded)
    }

    /// Only what apt has checked may skip `partial/`: beyond it, apt looks at nothing but the size.
    fn place_downloads(
        &self,
        host: &Host,
        files: &mut [Remote],
        is_checked: &dyn Fn(&Remote) -> bool,
    ) {
        let archives = AptTool::archives(host);
        for file in files {
            let is_in_cache = host.size(archives.join(&file.target)) == Some(file.size);
            let folder = if is_in_cache || is_checked(file) {
                ""
            } else {
                "partial"
            };
            file.target = archives.join(folder).join(&file.target);
        }
    }

    fn download(&self, site: &PackageSession, prepared: &Prepared) -> Result<Ran> {
        site.session.download(
            &prepared.download_command,
            &with_partial(&AptTool::archives(site.host())),
        )
    }

    fn run(&self, site: &PackageSession, prepared: &Prepared, report: OnProgress) -> Result<Ran> {
        let decoder = Decoder::for_packages(site.host(), &prepared.resolution);
        let mut command = prepared.command.clone();
        command.extend(decoder.iter().flat_map(|decoder| decoder.options.clone()));
        let total = prepared.resolution.incoming.len() + prepared.resolution.removals.len();
        let mut phases: BTreeMap<String, usize> = BTreeMap::new();
        site.session.follow(&command, |line| {
            if let Some((name, phase, message)) = output::progress(line) {
                let reached = phases.entry(name).or_default();
                *reached = phase.max(*reached);
                let done = (phases.values().sum::<usize>() / 2).min(total);
                report(done, total, message);
            }
        })
    }

    fn open_bundle(
        &self,
        site: &PackageSession,
        manifest: &Manifest,
        armoured_key: &str,
    ) -> Result<Vec<String>> {
        bundle::open(site, manifest, armoured_key)
    }

    fn extract_command(&self, installer: &str, root: &str) -> Vec<String> {
        words!["dpkg-deb", "--extract", installer, root]
    }

    fn add_installer(&self, host: &Host, number: usize, folder: &str, key: &str) -> Result<()> {
        let path = format!("{}/sources/installer-{number}.list", paths::OFFLINE_COPY);
        host.write_in_place(
            path,
            format!("deb [signed-by={folder}/{key}] file:{folder} /\n"),
        )?;
        Ok(())
    }

    fn open_installers(&self, site: &PackageSession) -> Result<()> {
        let apt = AptTool::in_folder(site.host(), paths::OFFLINE_COPY.as_ref())?;
        AptTool::copy_lists(site.host(), paths::OFFLINE_COPY.as_ref())?;
        refresh::update(&apt, &site.session, Some(paths::OFFLINE_COPY))?;
        Ok(())
    }
}

/// The machine's own apt, less any source file that would stop it. The workspace must outlive it.
fn machines_own(site: &PackageSession) -> Result<(AptTool, Option<Workspace>)> {
    if site.unreadable_sources.is_empty() {
        return Ok((AptTool::default(), None));
    }
    let workspace = Workspace::new(site, &Plan::default(), None, OwnSources::All)?;
    for name in &site.unreadable_sources {
        site.host().remove_file(workspace.sources().join(name))?;
    }
    let parts = format!("Dir::Etc::SourceParts={}", workspace.sources().display());
    let apt = AptTool::default().with(words!["-o", "Dir::Etc::SourceList=/dev/null", "-o", parts]);
    Ok((apt, Some(workspace)))
}
