//! Reading a folder that other people may have written to. No link is followed, and a name may be any bytes.

use std::fs::{File, Metadata};
use std::io::{
    Read, {self},
};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, openat};
use sha2::{Digest, Sha256};

use crate::base::error::{Error, Result};

/// Everything below a folder, relative to it and sorted, so that a folder comes before what it holds.
#[derive(Default)]
pub struct Tree {
    /// Links are among them.
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

impl Tree {
    /// `skipped` are names directly in `root`.
    pub fn read(root: &Path, skipped: &[&str]) -> io::Result<Self> {
        let mut tree = Self::default();
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            for entry in fs_err::read_dir(root.join(&folder))? {
                let entry = entry?;
                let name = folder.join(entry.file_name());
                if skipped.iter().any(|skipped| name == Path::new(skipped)) {
                    continue;
                }
                if entry.file_type()?.is_dir() {
                    pending.push(name.clone());
                    tree.folders.push(name);
                } else {
                    tree.files.push(name);
                }
            }
        }
        tree.files.sort();
        tree.folders.sort();
        Ok(tree)
    }
}

/// Opens a regular file, unless any part of its path is a link.
pub fn open_without_links(path: &Path) -> io::Result<File> {
    let mut opened = openat(CWD, ".", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let mut parts = path.iter().peekable();
    while let Some(part) = parts.next() {
        // Without NONBLOCK, opening a pipe would wait for ever.
        let kind = if parts.peek().is_some() {
            OFlags::PATH | OFlags::DIRECTORY
        } else {
            OFlags::NONBLOCK
        };
        opened = openat(
            &opened,
            part,
            kind | OFlags::NOFOLLOW | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
    }
    let file = File::from(opened);
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(file)
}

/// Makes a folder with `mode`, or takes over one that this user made earlier. Nobody else can then write to it.
pub fn own_folder(path: &Path, mode: u32) -> Result<()> {
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    if let Err(error) = std::fs::DirBuilder::new().mode(mode).create(path)
        && error.kind() != io::ErrorKind::AlreadyExists
    {
        return Err(io::Error::new(
            error.kind(),
            format!("could not make {}: {error}", path.display()),
        )
        .into());
    }
    let found = fs_err::symlink_metadata(path)?;
    if !found.is_dir() || !is_own(&found, path) {
        return Err(Error::refused(format!(
            "{} is a link, or belongs to another user",
            path.display()
        ))
        .hint("remove it, then run the same command again"));
    }
    let excess = found.mode() & 0o077 & !mode;
    if excess != 0 {
        fs_err::set_permissions(
            path,
            std::fs::Permissions::from_mode(found.mode() & !excess),
        )?;
    }
    Ok(())
}

/// Some network filesystems give our files another owner, so a new file shows whose they would be.
fn is_own(found: &Metadata, folder: &Path) -> bool {
    let owner_of_new_file = || {
        tempfile::tempfile_in(folder)?
            .metadata()
            .map(|new| new.uid())
    };
    found.uid() == rustix::process::geteuid().as_raw()
        || owner_of_new_file().is_ok_and(|owner| owner == found.uid())
}

pub fn sha256_of(path: &Path) -> io::Result<String> {
    sha256_of_stream(fs_err::File::open(path)?)
}

/// Reads a little at a time, so that memory does not grow with the file.
pub fn sha256_of_stream(mut file: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut block = vec![0; 64 << 10];
    while let length @ 1.. = file.read(&mut block)? {
        hasher.update(&block[..length]);
    }
    Ok(hex::encode(hasher.finalize()))
}

/// Whether `path` is a regular file, and no link, with this SHA-256.
pub fn has_sha256(path: &Path, sha256: &str) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file())
        && sha256_of(path).is_ok_and(|found| found.eq_ignore_ascii_case(sha256))
}
