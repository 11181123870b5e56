//! One transaction: simulate it, fetch its files, run it, and confirm it from the package database.

use std::path::Path;

use super::{Executor, module, reserve};
use crate::apply::record;
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::{paths, text};
use crate::detect::dkms;
use crate::download;
use crate::download::Remote;
use crate::download::http::unreachable;
use crate::machine::{Versions, is_signing_key, names};
use crate::packages::{Incoming, PackageSession, Prepared, require_space};
use crate::session::process::Ran;
use crate::session::stall;
use crate::steps::{Operation, Scope, Step, Transaction};

pub fn run(executor: &mut Executor, step: &Step, transaction: &Transaction) -> Result<()> {
    let scope = step.scope;
    executor.site.wait_for_locks()?;
    let prepared = prepare(executor, transaction)?;
    fetch(&executor.site, &prepared)?;
    executor.site.session.check_cancelled()?;

    executor.site.wait_for_locks()?;
    let before = executor
        .site
        .manager()
        .installed_versions(executor.site.host())?;
    record_ahead(executor, step, &prepared, &before)?;
    executor.has_installed = true;
    let Executor { site, journal, .. } = executor;
    if scope != Scope::Undo {
        reserve::reserve_room(site.host());
    }
    let ran = site.manager().run(site, &prepared)?;

    let after = site.manager().installed_versions(site.host())?;
    let new_keys = after
        .keys()
        .filter(|name| is_signing_key(name) && !before.contains_key(*name));
    let keys_recorded = record::packages::keys(journal, site, scope, new_keys.cloned().collect());
    judge(site, &ran, &prepared, &after)?;
    record::packages::dependencies(journal, site, &prepared.transaction, &prepared.resolution);
    keys_recorded
}

fn record_ahead(
    executor: &mut Executor,
    step: &Step,
    prepared: &Prepared,
    installed: &Versions,
) -> Result<()> {
    let scope = step.scope;
    let Executor {
        site,
        journal,
        provisional,
        ..
    } = executor;
    let transaction = &prepared.transaction;
    if scope == Scope::Undo {
        record::packages::removal(journal, site, &prepared.resolution);
    } else if transaction.goal != Operation::UpgradeSystem {
        record::packages::transaction(journal, site, step, prepared, installed);
        provisional.has_packages = journal.unfinished.is_some();
        provisional.options.clone_from(&transaction.options);
        journal.save(site.host())?;
    }
    // The key may be imported in the middle of the transaction, as a package named after it.
    let key = site
        .manager()
        .imported_key(site.host())
        .filter(|name| !installed.contains_key(name));
    record::packages::keys(journal, site, scope, Vec::from_iter(key))
}

fn prepare(executor: &mut Executor, transaction: &Transaction) -> Result<Prepared> {
    let Executor {
        site,
        main,
        prefetch,
        ..
    } = executor;
    let manager = site.manager();
    let resolved = if transaction.is_main {
        main.take()
    } else {
        None
    };
    let mut prepared = manager.prepare(site, transaction, resolved)?;
    let resolution = &mut prepared.resolution;
    if !manager.keeps_resolutions(resolution) {
        *main = None;
    }
    resolution.check(
        site.catalog,
        site.machine.manager(site.catalog),
        &prepared.transaction,
    )?;
    resolution.drop_local_files(site.host())?;
    prefetch.wait_for(&site.session, &resolution.files)?;
    let is_checked = |file: &Remote| prefetch.is_checked(site.host(), file);
    manager.place_downloads(site.host(), &mut resolution.files, &is_checked);
    require_space(&resolution.disk_needs(site.host()))?;
    Ok(prepared)
}

/// Puts the files where the package manager will check them again, and has it fetch what we could not.
fn fetch(site: &PackageSession, prepared: &Prepared) -> Result<()> {
    let session = &site.session;
    let host = site.host();
    let program = site.syntax().conventions().program;
    let cache = Path::new(paths::DOWNLOADS);
    let files = &prepared.resolution.files;
    let wanted: Vec<Remote> = files
        .iter()
        .filter(|file| file.is_fetchable() && !file.is_in_place(host))
        .cloned()
        .collect();
    let failures = download::fetch(session, &site.client, &wanted, cache, |_| {})?;
    for (url, cause) in &failures {
        session.output(&format!("{program} will download {url} itself: {cause}"));
    }
    wanted
        .iter()
        .try_for_each(|file| file.deliver(host, cache))?;
    if files.iter().all(|file| file.is_in_place(host)) {
        return Ok(());
    }
    // On its own, because unlike the install it may be interrupted.
    session.status(format!("{program} is fetching the remaining packages"));
    let ran = site.manager().download(site, prepared)?;
    let mut missing = files.iter().filter(|file| !file.is_in_place(host));
    let own_failure = missing
        .clone()
        .find_map(|file| failures.iter().find(|(url, _)| *url == file.url));
    match (missing.next(), own_failure) {
        (Some(file), _) if ran.has_stalled => Err(unreachable(&file.url, stall::CAUSE)),
        // The package manager repeats such a failure for every file, in many lines.
        (_, Some((url, cause))) if !ran.succeeded && cause.is_of_connection() => {
            Err(download::connection_lost(url, cause))
        }
        _ => ran.or_fail().map(drop),
    }
}

/// Goes by the package database, since a package manager may fail and still exit 0.
fn judge(
    site: &PackageSession,
    ran: &Ran,
    prepared: &Prepared,
    installed: &Versions,
) -> Result<()> {
    if !ran.succeeded {
        return Err(failed_build(site.host(), installed).unwrap_or_else(|| ran.failure()));
    }
    // A module that did not build is reported by a later step, with its cause.
    let builds_module = prepared
        .resolution
        .incoming
        .iter()
        .any(|package| names::is_module_source(&package.name));
    if site.manager().hides_failed_script(ran) && !builds_module {
        return Err(Error::failed(format!(
            "a package's install script failed: {}",
            ran.cause()
        ))
        .hint("fix the cause, then try again"));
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
    .hint("try again"))
}

/// DKMS builds for every kernel that has headers, and any of those builds can fail a transaction.
fn failed_build(host: &Host, installed: &Versions) -> Option<Error> {
    if !installed
        .iter()
        .any(|(name, version)| names::is_module_source(name) && version.is_none())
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

fn differences(prepared: &Prepared, installed: &Versions) -> Vec<String> {
    let mut faults = Vec::new();
    for Incoming { name, version, .. } in &prepared.resolution.incoming {
        // Several versions of a kernel's packages are installed side by side.
        let found = installed.get(name).and_then(Option::as_deref);
        if !found.is_some_and(|found| found == version || names::is_installed_per_kernel(name)) {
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
