//! Filling a prefix or a bundle: the files are gathered in a private work folder, and then moved into place.

mod swap;

use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;
pub use swap::{Swap, remove_empty};

use crate::base::error::{Error, Exit, Result};
use crate::base::host::{File, Host};
use crate::stored::work_folder::{self, WORK_FOLDER};

/// The folder has a fixed name, so that a second run resumes the downloads.
pub struct WorkFolder {
    pub host: Host,
    target: PathBuf,
    path: PathBuf,
    pub downloads: PathBuf,
    /// The files as the target is to have them.
    pub tree: PathBuf,
    /// What has been replaced so far.
    old: PathBuf,
    _locks: Vec<File>,
}

impl WorkFolder {
    pub fn open(host: &Host, target: &Path) -> Result<Self> {
        let mut locks = lock(host, target)?;
        let beside = work_folder::beside(target);
        let path = if host.exists(target) {
            target.join(WORK_FOLDER)
        } else {
            beside.clone()
        };
        let is_new = !host.has_entry(&path);
        if !is_new && !work_folder::is_ours(host, &path) {
            let message = format!(
                "{} is in the way, and is not this user's work folder",
                path.display()
            );
            return Err(Error::refused(message).hint("move it away, or name another folder"));
        }
        host.own_folder(&path, 0o700).map_err(refuse_unwritable)?;
        if is_new && path == beside {
            locks.push(lock_one(host, &path, target)?);
        }
        let [downloads, tree, old] = work_folder::PARTS.map(|part| path.join(part));
        remove_if_present(host, &tree)?;
        remove_if_present(host, &old)?;
        host.create_dir(&tree)?;
        Ok(Self {
            host: host.clone(),
            target: target.into(),
            path,
            downloads,
            tree,
            old,
            _locks: locks,
        })
    }

    /// Whether the target has yet to be made.
    pub fn is_beside(&self) -> bool {
        !self.path.starts_with(&self.target)
    }

    /// After a failure the downloads stay for the next run. A refusal leaves nothing.
    pub fn close<T>(self, result: Result<T>) -> Result<T> {
        let Err(error) = &result else {
            remove_leftovers(&self.host, &self.target)?;
            return result;
        };
        let _ = self.host.remove_dir_all(&self.tree);
        if error.exit == Exit::Refused {
            let _ = self.host.remove_dir_all(&self.downloads);
        }
        // This fails, as it should, while it holds downloads or the lists of an interrupted run.
        let _ = self.host.remove_dir(&self.path);
        result
    }
}

fn refuse_unwritable(error: Error) -> Error {
    let hint = error
        .hint
        .unwrap_or("name a folder that you can write to".into());
    Error::refused(error.message).hint(hint)
}

/// Keeps other runs away from `target` for as long as the result lives.
pub fn lock(host: &Host, target: &Path) -> Result<Vec<File>> {
    let beside = work_folder::beside(target);
    let mut locks = Vec::new();
    if host.is_dir(target) {
        locks.push(lock_one(host, target, target)?);
    }
    if work_folder::is_ours(host, &beside) {
        locks.push(lock_one(host, &beside, target)?);
    }
    Ok(locks)
}

fn lock_one(host: &Host, folder: &Path, target: &Path) -> Result<File> {
    let file = host.open(folder)?;
    // Any other error means a filesystem without locks, which clusters do have.
    if flock(&file, FlockOperation::NonBlockingLockExclusive) == Err(Errno::WOULDBLOCK) {
        let message = format!(
            "another cuda-wizard is already working in {}",
            target.display()
        );
        return Err(Error::failed(message).hint("let it finish"));
    }
    Ok(file)
}

pub fn remove_leftovers(host: &Host, target: &Path) -> Result<()> {
    for folder in work_folder::leftovers(host, target) {
        remove_if_present(host, &folder)?;
    }
    Ok(())
}

fn remove_if_present(host: &Host, folder: &Path) -> Result<()> {
    match host.remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
