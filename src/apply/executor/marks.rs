//! A package that a batch or a repair names is marked as asked for. Here it gets the mark that one command gives it.
//! This comes last, since until then `autoremove` would take the batches.

use crate::base::error::Result;
use crate::machine::{Progress, Versions};
use crate::packages::PackageSession;
use crate::stored::journal::Journal;

/// For the journal's unfinished transaction, once its packages are in.
pub fn put_right(site: &PackageSession, journal: &mut Journal, installed: &Versions) -> Result<()> {
    let Some(change) = &journal.unfinished else {
        return Ok(());
    };
    let mut reasons = change.dependencies.clone();
    reasons.retain(|name, _| installed.contains_key(name));
    if reasons.is_empty() {
        return Ok(());
    }
    site.wait_for_locks()?;
    site.manager().mark(site, &reasons)?;
    let ours = reasons
        .into_keys()
        .filter(|name| journal.packages.contains_key(name));
    journal.dependencies.extend(ours);
    Ok(())
}

/// For a run that was killed in its last batch, which the package manager then finished.
pub fn after_a_kill(site: &PackageSession, journal: &mut Journal, installed: &Versions) {
    journal.leave_to_owner(installed);
    let is_owed = journal.unfinished.as_ref().is_some_and(|change| {
        change.has_batches()
            && site.manager().progress_of(site.host(), change, installed) == Progress::Done
    });
    if is_owed && let Err(error) = put_right(site, journal, installed) {
        site.session.note(format!(
            "The last run's dependencies stay marked as asked for: {}.",
            error.message
        ));
    }
}
