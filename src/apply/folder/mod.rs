//! Filling a prefix or a bundle: the files are gathered in a private work folder, and then moved into place.

mod swap;

use std::io::Write;
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};
pub use swap::{Change, remove_empty};

use crate::base::error::{Error, Exit, Result};
use crate::base::host::Host;
use crate::stored::claims::{
    LIST_FORMAT, LIST_PREFIX, List, WORK_FOLDER, WORK_PARTS, {self},
};
use crate::stored::listing::Listing;

/// It has a fixed name, so that a second run resumes the downloads.
pub struct WorkFolder {
    target: PathBuf,
    path: PathBuf,
    pub downloads: PathBuf,
    /// The files as the target is to have them.
    pub tree: PathBuf,
    /// What has been replaced so far.
    old: PathBuf,
    _locks: Vec<fs_err::File>,
}

impl WorkFolder {
    pub fn open(target: &Path) -> Result<Self> {
        let mut locks = lock(target)?;
        let beside = claims::work_folder_beside(target);
        let path = if target.exists() {
            target.join(WORK_FOLDER)
        } else {
            beside.clone()
        };
        let is_new = path.symlink_metadata().is_err();
        if !is_new && !claims::is_work_folder(&path) {
            return Err(Error::refused(format!(
                "{} is in the way, and is not this user's work folder",
                path.display()
            ))
            .hint("move it away, or name another folder"));
        }
        Host::default().own_folder(&path, 0o700).map_err(|error| {
            let hint = error
                .hint
                .unwrap_or("name a folder that you can write to".into());
            Error::refused(error.message).hint(hint)
        })?;
        if is_new && path == beside {
            locks.push(lock_one(&path, target)?);
        }
        let [downloads, tree, old] = WORK_PARTS.map(|part| path.join(part));
        remove_if_present(&tree)?;
        remove_if_present(&old)?;
        fs_err::create_dir(&tree)?;
        Ok(Self {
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
            remove_leftovers(&self.target)?;
            return result;
        };
        let _ = std::fs::remove_dir_all(&self.tree);
        if error.exit == Exit::Refused {
            let _ = std::fs::remove_dir_all(&self.downloads);
        }
        // This fails, as it should, while it holds downloads or the lists of an interrupted run.
        let _ = std::fs::remove_dir(&self.path);
        result
    }

    fn write_list(&self, files: Listing) -> Result<()> {
        let mut file = tempfile::Builder::new()
            .prefix(LIST_PREFIX)
            .tempfile_in(&self.path)?;
        file.write_all(&serde_json::to_vec(&List {
            format: LIST_FORMAT.newest,
            files,
        })?)?;
        file.as_file().sync_all()?;
        let whole = file.path().with_extension("json");
        file.persist(whole).map_err(|failure| failure.error)?;
        Ok(())
    }
}

/// Keeps other runs away from `target` for as long as the result lives.
pub fn lock(target: &Path) -> Result<Vec<fs_err::File>> {
    let beside = claims::work_folder_beside(target);
    let mut locks = Vec::new();
    if target.is_dir() {
        locks.push(lock_one(target, target)?);
    }
    if claims::is_work_folder(&beside) {
        locks.push(lock_one(&beside, target)?);
    }
    Ok(locks)
}

fn lock_one(folder: &Path, target: &Path) -> Result<fs_err::File> {
    let file = fs_err::File::open(folder)?;
    // Any other error means a filesystem without locks, which clusters do have.
    if flock(file.file(), FlockOperation::NonBlockingLockExclusive)
        == Err(rustix::io::Errno::WOULDBLOCK)
    {
        return Err(Error::failed(format!(
            "another cuda-wizard is already working in {}",
            target.display()
        ))
        .hint("let it finish"));
    }
    Ok(file)
}

pub fn remove_leftovers(target: &Path) -> Result<()> {
    claims::leftovers(target)
        .iter()
        .try_for_each(|folder| remove_if_present(folder))
}

fn remove_if_present(folder: &Path) -> Result<()> {
    match fs_err::remove_dir_all(folder) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
