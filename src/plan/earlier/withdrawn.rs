//! A version that a rollback needs, and that the repositories no longer have.

use crate::base::error::{Error, Result};
use crate::machine::Earlier;

/// The version to take: `version` itself if it is on offer, or else `nearest` if the user has agreed to that.
pub fn earlier_or_nearest<T: ToString + PartialEq>(
    earlier: &Earlier,
    what: &str,
    version: T,
    nearest: Option<T>,
) -> Result<T> {
    let withdrawn = format!(
        "no repository has {what} {} any more. Nothing was changed",
        version.to_string()
    );
    match nearest {
        Some(nearest) if nearest == version || earlier.takes_nearest => Ok(nearest),
        Some(nearest) => Err(Error::refused(withdrawn).hint(format!(
            "the nearest is {}; to take that, run `cuda-wizard rollback {} --nearest`",
            nearest.to_string(),
            earlier.run
        ))),
        None => Err(Error::refused(withdrawn).hint(
            "nothing near it is left either; `cuda-wizard matrix` shows what can be installed",
        )),
    }
}

/// The oldest that is no older than `wanted`, since that has its fixes, or else the newest.
pub fn nearest_to<T, K: Ord>(
    wanted: &K,
    offered: impl Iterator<Item = T>,
    order: impl Fn(&T) -> K,
) -> Option<T> {
    let (later, earlier): (Vec<T>, Vec<T>) = offered.partition(|version| order(version) >= *wanted);
    let oldest_later = later.into_iter().min_by_key(&order);
    oldest_later.or(earlier.into_iter().max_by_key(&order))
}
