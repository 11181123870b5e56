//! Finished downloads. One that an earlier run left is checked again before it is used.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::base::host::Host;

/// A file with the time of its last change, in seconds and nanoseconds.
type Stamp = (PathBuf, i64, i64);

/// Returns whether `path` has this SHA-256. Anything else of that name is removed, to be fetched again.
pub fn keep_if_intact(host: &Host, path: &Path, sha256: &str) -> io::Result<bool> {
    let Some(stamp) = stamp(host, path) else {
        return Ok(false);
    };
    let is_known = intact_files().contains(&stamp);
    if is_known || host.has_sha256(path, sha256) {
        mark_intact(host, path);
        return Ok(true);
    }
    host.remove_file(path)?;
    Ok(false)
}

/// Whether a file has the name of a download, finished or not.
pub fn is_download(name: &str) -> bool {
    let (sha256, ending) = name.split_once('.').unwrap_or((name, ""));
    let is_checksum = sha256.len() == 64 && hex::decode(sha256).is_ok();
    is_checksum && ["", "part", "gaps", "checked"].contains(&ending)
}

pub fn mark_intact(host: &Host, path: &Path) {
    intact_files().extend(stamp(host, path));
}

/// What this process has hashed, so that gigabytes that were fetched ahead are not read twice.
fn intact_files() -> MutexGuard<'static, BTreeSet<Stamp>> {
    static FILES: Mutex<BTreeSet<Stamp>> = Mutex::new(BTreeSet::new());
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stamp(host: &Host, path: &Path) -> Option<Stamp> {
    let found = host.symlink_metadata(path).ok()?;
    Some((path.into(), found.ctime(), found.ctime_nsec()))
}
