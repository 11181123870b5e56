//! Putting all of a transaction's files where the package manager will look for them.

use std::path::Path;

use super::Executor;
use crate::base::error::Result;
use crate::base::paths;
use crate::download::http::unreachable;
use crate::download::{self, Remote};
use crate::packages::{PackageSession, Prepared, require_space};
use crate::session::stall;

pub fn all_files(executor: &mut Executor, prepared: &mut Prepared) -> Result<()> {
    let Executor { site, prefetch, .. } = executor;
    let resolution = &mut prepared.resolution;
    prefetch.wait_for(&site.session, &resolution.files)?;
    let is_checked = |file: &Remote| prefetch.is_checked(site.host(), file);
    site.manager()
        .place_downloads(site.host(), &mut resolution.files, &is_checked);
    require_space(&resolution.disk_needs(site.host()))?;
    fetch_missing(site, prepared)
}

/// Has the package manager fetch what we could not.
fn fetch_missing(site: &PackageSession, prepared: &Prepared) -> Result<()> {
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
    files
        .iter()
        .filter(|file| file.is_fetchable())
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
