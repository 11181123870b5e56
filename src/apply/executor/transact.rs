//! One transaction: simulate it, fetch its files, run it, and confirm it from the package database.

use std::path::Path;

use super::{Executor, module, take_back};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::{paths, text};
use crate::detect::dkms;
use crate::download;
use crate::download::Remote;
use crate::download::http::unreachable;
use crate::machine::Versions;
use crate::packages::{Incoming, Prepared, Site, locks, require_space};
use crate::session::process::Ran;
use crate::session::stall;
use crate::steps::{Scope, Transaction};

impl Executor<'_> {
    pub(super) fn transact(&mut self, scope: Scope, transaction: &Transaction) -> Result<()> {
        let session = self.site.session.clone();
        let host = &session.host;
        let manager = self.site.manager();
        locks::wait(&session)?;
        let prepared = self.prepare(transaction)?;
        fetch(&self.site, &prepared)?;
        session.check_cancelled()?;

        locks::wait(&session)?;
        let before = manager.installed_versions(host)?;
        self.record_transaction(scope, &prepared.transaction, &prepared.resolution, &before)?;
        // dnf imports the key in the middle of a transaction, as a package named after it.
        let key_scope = if scope == Scope::Undo {
            scope
        } else {
            Scope::Source
        };
        let key = manager
            .imported_key(host)
            .filter(|name| !before.contains_key(name));
        self.record_packages(key_scope, key.into_iter().collect())?;
        self.has_installed = true;
        if scope != Scope::Undo {
            take_back::reserve_room(host);
        }
        let ran = manager.run(&self.site, &prepared)?;

        let after = manager.installed_versions(host)?;
        let new_keys = after
            .keys()
            .filter(|name| name.starts_with("gpg-pubkey") && !before.contains_key(*name));
        let keys_recorded = self.record_packages(key_scope, new_keys.cloned().collect());
        judge(&self.site, &ran, &prepared, &after)?;
        self.record_dependencies(&prepared.transaction, &prepared.resolution);
        keys_recorded
    }

    fn prepare(&mut self, transaction: &Transaction) -> Result<Prepared> {
        let resolved = if transaction.is_main {
            self.main.take()
        } else {
            None
        };
        let mut prepared = self
            .site
            .manager()
            .prepare(&mut self.site, transaction, resolved)?;
        let site = &self.site;
        let resolution = &mut prepared.resolution;
        // The toolkit's resolution stays good only while nothing but the package manager's own plugin is installed.
        if resolution
            .incoming
            .iter()
            .any(|package| !package.name.contains("plugin"))
        {
            self.main = None;
        }
        resolution.check(
            site.catalog,
            site.machine.manager(site.catalog),
            &prepared.transaction,
        )?;
        resolution.drop_local_files(site.host())?;
        self.prefetch.wait_for(&site.session, &resolution.files)?;
        site.manager()
            .place_downloads(site.host(), &mut resolution.files, &|file| {
                self.prefetch.is_checked(site.host(), file)
            });
        require_space(&resolution.disk_needs(site.host()))?;
        Ok(prepared)
    }
}

/// Puts the files where the package manager will check them again, and has it fetch what we could not.
fn fetch(site: &Site, prepared: &Prepared) -> Result<()> {
    let session = &site.session;
    let program = site.syntax().conventions().program;
    let cache = Path::new(paths::DOWNLOADS);
    let files = &prepared.resolution.files;
    let wanted: Vec<Remote> = files
        .iter()
        .filter(|file| file.is_fetchable() && !file.is_in_place())
        .cloned()
        .collect();
    for (url, cause) in download::fetch(session, &site.client, &wanted, cache, |_| {})? {
        session.output(&format!("{program} will download {url} itself: {cause}"));
    }
    wanted.iter().try_for_each(|file| file.deliver(cache))?;
    if files.iter().all(Remote::is_in_place) {
        return Ok(());
    }
    // On its own, because unlike the install it may be interrupted.
    session.status(format!("{program} is fetching the remaining packages"));
    let ran = site.manager().download(site, prepared)?;
    match files.iter().find(|file| !file.is_in_place()) {
        Some(file) if ran.has_stalled => Err(unreachable(&file.url, stall::CAUSE)),
        _ => ran.or_fail().map(drop),
    }
}

/// Goes by the package database, since some failures of apt and dnf exit 0.
fn judge(site: &Site, ran: &Ran, prepared: &Prepared, installed: &Versions) -> Result<()> {
    if !ran.succeeded {
        return Err(failed_build(site.host(), installed).unwrap_or_else(|| ran.failure()));
    }
    // A module that did not build is reported by a later step, with its cause.
    let builds_module = prepared
        .resolution
        .incoming
        .iter()
        .any(|package| is_dkms_package(&package.name));
    if site.manager().hides_failed_script(ran) && !builds_module {
        return Err(Error::failed(format!(
            "a package's install script failed:{}",
            ran.complaint()
        ))
        .hint("fix the cause, then run the same command again"));
    }
    let faults = differences(prepared, installed);
    if faults.is_empty() {
        return Ok(());
    }
    if ran.mentions(&["Error"]) {
        return Err(ran.failure());
    }
    Err(Error::failed(format!(
        "the package manager reported success, but {}",
        text::list(faults.iter().take(4), "and")
    ))
    .hint("run the same command again"))
}

/// DKMS builds for every kernel that has headers, and any of those builds can fail a transaction.
fn failed_build(host: &Host, installed: &Versions) -> Option<Error> {
    if !installed
        .iter()
        .any(|(name, version)| is_dkms_package(name) && version.is_none())
    {
        return None;
    }
    host.list("/lib/modules").iter().find_map(|kernel| {
        Some(module::not_built(
            host,
            kernel,
            Some(dkms::build_error(host, kernel)?),
        ))
    })
}

fn is_dkms_package(name: &str) -> bool {
    name.contains("nvidia") && name.contains("dkms")
}

fn differences(prepared: &Prepared, installed: &Versions) -> Vec<String> {
    let mut faults = Vec::new();
    for Incoming { name, version, .. } in &prepared.resolution.incoming {
        // Several versions of a kernel's packages are installed side by side.
        let found = installed.get(name).and_then(Option::as_deref);
        if !found.is_some_and(|found| found == version || name.starts_with("kernel")) {
            faults.push(format!("{name} {version} is not installed"));
        }
    }
    let lingering = prepared
        .transaction
        .remove
        .iter()
        .filter(|name| installed.contains_key(*name));
    faults.extend(lingering.map(|name| format!("{name} is still installed")));
    faults
}
