//! Finished downloads. One that an earlier run left is checked again before it is used.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::base::host::Host;

/// A file with the time of its last change, in seconds and nanoseconds.
type Stamp = (PathBuf, i64, i64);

/// What this process has hashed, so that gigabytes that were fetched ahead are not read twice.
static SOUND: Mutex<BTreeSet<Stamp>> = Mutex::new(BTreeSet::new());

/// Returns whether `path` has this SHA-256. Anything else of that name is removed, to be fetched again.
pub fn keep_if_sound(path: &Path, sha256: &str) -> io::Result<bool> {
    let Some(stamp) = stamp(path) else {
        return Ok(false);
    };
    let is_known = SOUND
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .contains(&stamp);
    if is_known || Host::default().has_sha256(path, sha256) {
        mark_sound(path);
        return Ok(true);
    }
    fs_err::remove_file(path)?;
    Ok(false)
}

pub fn mark_sound(path: &Path) {
    SOUND
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .extend(stamp(path));
}

fn stamp(path: &Path) -> Option<Stamp> {
    let found = path.symlink_metadata().ok()?;
    Some((path.into(), found.ctime(), found.ctime_nsec()))
}
