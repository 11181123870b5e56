//! One transaction: simulate it, fetch its files, and install them in one run or in batches.

use super::underway::Underway;
use super::{Executor, batches, fetch, marks};
use crate::apply::record;
use crate::base::error::Result;
use crate::base::paths;
use crate::packages::Prepared;
use crate::steps::{Operation, Scope, Step, Transaction};

pub fn run(executor: &mut Executor, step: &Step, transaction: &Transaction) -> Result<()> {
    executor.site.wait_for_locks()?;
    let whole = prepare(executor, transaction)?;
    let mut underway = Underway::new(step, &whole);
    batches::install(executor, &mut underway)?;
    let is_batched = underway.has_installed();
    if !(is_batched && underway.is_complete()) {
        let mut rest = if is_batched {
            whole.rest(executor.site.syntax(), underway.left.clone())
        } else {
            whole.clone()
        };
        fetch::all_files(executor, &mut rest)?;
        underway.run(executor, &rest)?.verdict?;
    }

    let Executor { site, journal, .. } = executor;
    record::packages::dependencies(journal, site, &whole.transaction, &whole.resolution);
    let is_repair = step.scope == Scope::Repair && transaction.goal == Operation::FixBroken;
    if is_batched || is_repair {
        marks::put_right(site, journal, &site.installed_versions()?)?;
    }
    // The package manager now decides whether they are kept, and a later transaction may need the room.
    for file in whole
        .resolution
        .files
        .iter()
        .filter(|file| file.is_fetchable())
    {
        let _ = site
            .host()
            .remove_file(file.cached_in(paths::DOWNLOADS.as_ref()));
    }
    Ok(())
}

fn prepare(executor: &mut Executor, transaction: &Transaction) -> Result<Prepared> {
    let Executor {
        site, main, known, ..
    } = executor;
    let manager = site.manager();
    let resolved = main.take_if(|_| transaction.is_main);
    let mut prepared = manager.prepare(site, transaction, resolved, known)?;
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
    Ok(prepared)
}
