//! dnf and rpm on a machine.

use std::collections::{BTreeMap, BTreeSet};

use super::super::locks::Locks;
use super::super::manager::{ListsFor, OnProgress, PackageSession, Relations};
use super::super::prepared::Prepared;
use super::super::resolution::Resolution;
use super::super::sections::ini_sections;
use super::super::workspace::Workspace;
use super::lists::{self, DnfLists};
use super::query::Query;
use super::{
    Dnf, batch, bundle, database, epel, files, network, origin, output, removal, sources, syntax,
};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::{openpgp, paths};
use crate::catalog::Repository;
use crate::download::NetworkSettings;
use crate::machine::{Index, InstalledPackage, Machine, Origin, Reason, Setup, Source};
use crate::packages::PackageSyntax;
use crate::packages::manager::{Lists, PackageManager};
use crate::session::process::{OnCancel, Ran, ToolBehaviour};
use crate::steps::{Plan, Transaction};
use crate::stored::bundle::Manifest;
use crate::words;
use std::rc::Rc;

/// The owner's settings that would make dnf do nothing, or print what it does another way.
const OVERRIDES: [&str; 3] = [
    "--setopt=assumeno=False",
    "--setopt=cacheonly=False",
    "--color=never",
];

const HABITS: ToolBehaviour = ToolBehaviour {
    variables: &[],
    status_argument: None,
    progress_prefixes: &[],
    complaint_signs: &["Problem", "No match"],
    full_disk_signs: &["enough free space", "more space needed"],
};
const TRANSACTION_LOCK: &str = "/var/lib/dnf/rpmdb_lock.pid";
const LOCKS: Locks = Locks {
    files: &["/var/lib/rpm/.rpm.lock"],
    // dnf would wait on these for ever.
    pid_files: &[
        TRANSACTION_LOCK,
        "/var/cache/dnf/metadata_lock.pid",
        "/var/cache/dnf/download_lock.pid",
    ],
};

impl PackageManager for Dnf {
    fn database(&self) -> &'static str {
        database::NAME
    }

    fn has_database(&self, host: &Host) -> bool {
        database::exists(host)
    }

    fn installed(&self, host: &Host, relations: Relations) -> Result<Vec<InstalledPackage>> {
        database::read(host, relations)
    }

    /// dnf removes this file at the end of every transaction.
    fn was_cut_off(&self, host: &Host) -> bool {
        host.exists(TRANSACTION_LOCK)
    }

    fn files_of(&self, host: &Host, names: &[String]) -> Vec<(String, String)> {
        database::files_of(host, names.iter())
    }

    fn installed_bytes(&self, host: &Host, names: &[&str]) -> Option<u64> {
        database::installed_bytes(host, names)
    }

    fn owner_of(&self, host: &Host, path: &str) -> Option<String> {
        database::owner_of(host, path)
    }

    fn asked_for(&self, host: &Host, names: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        if names.is_empty() {
            return Ok(BTreeSet::new());
        }
        Ok(names & &database::installed_by_user(host)?)
    }

    fn marked_as_asked_for(
        &self,
        _: &Host,
        transaction: &Transaction,
        resolution: &Resolution,
    ) -> BTreeSet<String> {
        let named: BTreeSet<String> = transaction
            .install
            .iter()
            .map(|package| package.name.clone())
            .collect();
        let is_named_by_its_file =
            |name: &&String| named.iter().any(|path| path.contains(&format!("/{name}")));
        let from_files = resolution
            .incoming
            .iter()
            .map(|package| &package.name)
            .filter(is_named_by_its_file);
        from_files.chain(&named).cloned().collect()
    }

    fn add_provided_files(
        &self,
        host: &Host,
        names: &BTreeSet<String>,
        packages: &mut [InstalledPackage],
    ) {
        database::add_programs(host, names, packages);
    }

    fn imported_key(&self, host: &Host) -> Option<String> {
        openpgp::rpm_name(&host.bytes(files::KEY).ok()?)
    }

    /// RPM Fusion's, ELRepo's, negativo17's and SUSE's.
    fn is_of_another_driver(&self, name: &str) -> bool {
        name.contains("nvidia")
            && ["mod-", "drv", "dkms-", "-kmp-"]
                .iter()
                .any(|part| name.contains(part))
    }

    fn origin_of(
        &self,
        _: &Host,
        package: &InstalledPackage,
        driver: &[&InstalledPackage],
    ) -> Origin {
        origin::origin_of(package, driver)
    }

    fn nvidias_driver_packages(&self, _: &Host, driver: &[&InstalledPackage]) -> Vec<String> {
        driver
            .iter()
            .filter(|package| origin::origin_of(package, driver) == Origin::Nvidia)
            .map(|package| package.name.clone())
            .collect()
    }

    fn nvidias_packages(&self, _: &Host, all: &[InstalledPackage]) -> BTreeSet<String> {
        all.iter()
            .filter(|package| origin::is_from_nvidias_repository(package))
            .map(|package| package.name.clone())
            .collect()
    }

    fn source_files(&self, host: &Host) -> Vec<String> {
        sources::files(host)
    }

    fn nvidias_sources(&self, _: &str, text: &str) -> Vec<Source> {
        ini_sections(text)
            .iter()
            .filter_map(|section| section.as_cuda_source(str::to_owned))
            .collect()
    }

    fn read_sources(
        &self,
        host: &Host,
        repository: &Repository,
        _: &str,
        text: &str,
        machine: &mut Machine,
    ) -> Vec<Source> {
        sources::read(host, text, repository.release.major(), machine)
    }

    fn read_holds(&self, host: &Host, _: &[&InstalledPackage], setup: &mut Setup) {
        setup.version_locks = sources::version_locks(host);
        setup.module_stream = sources::module_stream(host);
        setup.excludes = sources::excludes(host);
        super::rules::read_exact_holds(setup);
    }

    fn network_settings(&self, host: &Host) -> NetworkSettings {
        network::settings(host)
    }

    fn check_signed_packages(&self, site: &PackageSession, plan: &Plan) -> Result<()> {
        epel::check(&site.session, &site.client, plan)
    }

    fn load_lists(
        &self,
        site: &mut PackageSession,
        plan: &Plan,
        workspace: &Workspace,
        indexed: Vec<String>,
        purpose: ListsFor,
    ) -> Result<(Index, Box<dyn Lists>)> {
        if purpose == ListsFor::Install {
            site.wait_for_locks()?;
        }
        let query = Query {
            reposdir: vec![workspace.sources()],
            cachedir: (purpose == ListsFor::Ask).then(|| workspace.path("cache")),
            required: plan
                .endpoint
                .as_ref()
                .map(|endpoint| endpoint.id.clone())
                .unwrap_or_default(),
            ignores_locks: plan.releases_locks(),
            ..Query::default()
        };
        let main = plan.main_transaction().cloned().unwrap_or_default();
        let mut answer = Query {
            indexed: indexed.clone(),
            ..query.clone()
        }
        .of(&main)
        .ask(&site.session)?;
        site.note_broken(answer.broken.clone());
        if plan.new_driver().is_some_and(|driver| driver.is_signed()) {
            let query = Query {
                indexed,
                disable: answer.broken.clone(),
                ..query.clone()
            };
            lists::add_signed_driver(site, query, plan, &mut answer.index)?;
        }
        let answered = Some((main, answer.resolution()));
        let lists = DnfLists {
            query: Query {
                disable: answer.broken,
                ..query
            },
            driver_query: None,
            answered,
        };
        Ok((answer.index, Box::new(lists)))
    }

    fn load_offline_lists(
        &self,
        site: &mut PackageSession,
        plan: &Plan,
        indexed: Vec<String>,
    ) -> Result<(Index, Box<dyn Lists>)> {
        let at_the_copy = Transaction {
            options: self.offline_options(),
            ..Transaction::default()
        };
        let query = Query {
            ignores_locks: plan.releases_locks(),
            ..Query::default()
        }
        .of(&at_the_copy);
        let answer = Query {
            indexed,
            ..query.clone()
        }
        .ask(&site.session)?;
        site.note_broken(answer.broken);
        Ok((
            answer.index,
            Box::new(DnfLists {
                query,
                driver_query: None,
                answered: None,
            }),
        ))
    }

    fn versions(&self, site: &PackageSession, indexed: Vec<String>) -> Result<Index> {
        let query = Query {
            indexed,
            disable: site.broken_sources.clone(),
            ..Query::default()
        };
        Ok(query.ask(&site.session)?.index)
    }

    fn behaviour(&self) -> ToolBehaviour {
        HABITS
    }

    fn locks(&self) -> Locks {
        LOCKS
    }

    fn prepare(
        &self,
        site: &mut PackageSession,
        transaction: &Transaction,
        resolved: Option<Resolution>,
        _: &Resolution,
    ) -> Result<Prepared> {
        let (transaction, checked_copy) =
            epel::with_checked_copy(&site.session, &site.client, transaction)?;
        let resolution = match resolved {
            Some(resolution) => resolution,
            None => resolve(site, &transaction)?,
        };
        let mut command = self.adapt(site, self.command(&transaction));
        let script = syntax::shell_script(&transaction)
            .map(|script| site.host().temp_file_in("/run", script))
            .transpose()?;
        command.extend(
            script
                .as_ref()
                .map(|file| file.path().display().to_string()),
        );
        let download_command = self.adapt(site, syntax::download_command(&transaction));
        Ok(Prepared {
            transaction,
            resolution,
            command,
            download_command,
            _temporary_files: Rc::new((checked_copy, script)),
        })
    }

    fn records_each_transaction(&self, host: &Host) -> bool {
        batch::has_recording_plugin(host)
    }

    fn batch_command(
        &self,
        site: &PackageSession,
        whole: &Transaction,
        batch: &Resolution,
    ) -> Vec<String> {
        self.adapt(site, batch::command(whole, batch))
    }

    fn mark(&self, site: &PackageSession, reasons: &BTreeMap<String, Reason>) -> Result<()> {
        batch::mark(&site.session, reasons)
    }

    /// dnf is slow to ask, and its own plugins change no answer.
    fn keeps_resolutions(&self, installed: &Resolution) -> bool {
        installed
            .incoming
            .iter()
            .all(|package| removal::is_plugin(&package.name))
    }

    fn adapt(&self, site: &PackageSession, mut command: Vec<String>) -> Vec<String> {
        if command.first().is_some_and(|program| program == "dnf") {
            command.extend(OVERRIDES.map(String::from));
            command.extend(
                site.broken_sources
                    .iter()
                    .map(|id| format!("--disablerepo={id}")),
            );
        }
        command
    }

    /// dnf gives up on a slow server by itself.
    fn download(&self, site: &PackageSession, prepared: &Prepared) -> Result<Ran> {
        site.session.run(&prepared.download_command, OnCancel::Stop)
    }

    fn run(&self, site: &PackageSession, prepared: &Prepared, report: OnProgress) -> Result<Ran> {
        site.session.follow(&prepared.command, |line| {
            if let Some((done, total, message)) = output::progress(line) {
                report(done, total, message);
            }
        })
    }

    fn hides_failed_script(&self, ran: &Ran) -> bool {
        ran.mentions(&["Error in POSTIN scriptlet", "Error in POSTTRANS scriptlet"])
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
        words![
            "rpm",
            "--root",
            root,
            "--install",
            "--nodeps",
            "--noscripts",
            "--noplugins",
            "--nosignature",
            installer
        ]
    }

    fn add_installer(&self, host: &Host, number: usize, folder: &str, key: &str) -> Result<()> {
        let path = format!("{}/sources/installer-{number}.repo", paths::OFFLINE_COPY);
        host.write_in_place(
            path,
            bundle::section(number, folder, &[format!("file://{folder}/{key}")]),
        )?;
        Ok(())
    }
}

fn resolve(site: &mut PackageSession, transaction: &Transaction) -> Result<Resolution> {
    // A removal needs no repository, and must work when none answers.
    let reposdir = if transaction.only_removes() {
        vec!["/dev/null".into()]
    } else {
        Vec::new()
    };
    let query = Query {
        disable: site.broken_sources.clone(),
        reposdir,
        ..Query::default()
    };
    let answer = query.of(transaction).ask(&site.session)?;
    site.note_broken(answer.broken.clone());
    answer.resolution()
}
