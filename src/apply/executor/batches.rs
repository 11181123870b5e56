//! Installing the new packages that have arrived, while the rest of their transaction downloads.

use super::Executor;
use super::underway::Underway;
use crate::base::error::Result;
use crate::base::paths;
use crate::packages::{PackageSession, Resolution};
use crate::steps::{Operation, Scope};

/// Each batch starts the package manager and runs its hooks and triggers, so they are few and not small.
const MOST_BATCHES: u64 = 16;
const SMALLEST_BATCH: u64 = 4 << 20;
/// Where the packages' bytes go.
const FOLDERS: [&str; 3] = ["/usr", "/usr/local", "/opt"];

/// What it leaves is for the transaction's own command.
pub fn install(executor: &mut Executor, underway: &mut Underway) -> Result<()> {
    if !executor.prefetch.is_fetching(&underway.left.files)
        || !may_be_divided(&executor.site, underway)
    {
        return Ok(());
    }
    while let Some(mut batch) = next_batch(executor, underway)? {
        let site = &executor.site;
        site.manager()
            .place_downloads(site.host(), &mut batch.files, &|_| true);
        // Only now, since a hook may empty the package manager's cache after each run.
        for file in &batch.files {
            file.lend(site.host(), paths::DOWNLOADS.as_ref())?;
        }
        let command = site
            .manager()
            .batch_command(site, &underway.whole.transaction, &batch);
        let part = underway.whole.batch(batch, command);
        let outcome = underway.run(executor, &part)?;
        if outcome.verdict.is_err() && !outcome.has_left_a_trace {
            // It may clash with a package that is about to be upgraded. Any other cause will show again.
            executor.site.session.output(
                "That batch cannot be installed alone, so the rest is installed in one run.",
            );
            return Ok(());
        }
        outcome.verdict?;
        record_as_finished(executor, &part.resolution)?;
    }
    Ok(())
}

/// A driver, and anything that removes a package, keeps its one transaction.
fn may_be_divided(site: &PackageSession, underway: &Underway) -> bool {
    let transaction = &underway.whole.transaction;
    let format = site.catalog.format_of(site.machine.manager(site.catalog));
    let is_of_driver = site.catalog.driver_packages.matcher(format);
    transaction.goal == Operation::Packages
        && !matches!(underway.step.scope, Scope::Driver | Scope::Undo)
        && transaction.remove.is_empty()
        && underway.left.removals.is_empty()
        && !underway
            .left
            .incoming
            .iter()
            .any(|package| is_of_driver(&package.name))
        && !site.manager().records_each_transaction(site.host())
}

/// Waits until enough has arrived. Once the download has ended, there is only a batch if it is the last of several.
fn next_batch(executor: &mut Executor, underway: &Underway) -> Result<Option<Resolution>> {
    let Executor { site, prefetch, .. } = executor;
    let enough = SMALLEST_BATCH.max(underway.whole.resolution.download_bytes() / MOST_BATCHES);
    let left = &underway.left;
    loop {
        let is_fetching = prefetch.is_fetching(&left.files);
        let batch = left.closed_batch(|file| prefetch.is_checked(site.host(), file));
        if !is_fetching {
            let is_all = !left.incoming.is_empty() && batch.incoming.len() == left.incoming.len();
            return Ok((is_all && underway.has_installed()).then_some(batch));
        }
        if batch.download_bytes() >= enough {
            return Ok(Some(batch));
        }
        prefetch.wait_for_news(&site.session)?;
    }
}

/// After a power cut, only the later packages have to be installed again. rpm before 4.16 syncs nothing itself.
fn record_as_finished(executor: &mut Executor, batch: &Resolution) -> Result<()> {
    let host = executor.site.host();
    let mut folders = FOLDERS.iter().filter_map(|folder| host.open(folder).ok());
    let is_on_disk = folders.all(|folder| rustix::fs::syncfs(folder.file()).is_ok());
    if let Some(change) = executor.journal.unfinished.as_mut().filter(|_| is_on_disk) {
        change
            .finished
            .extend(batch.incoming.iter().map(|package| package.name.clone()));
    }
    executor.journal.save(host)
}
