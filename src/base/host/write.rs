//! Making, changing and removing files and folders.

use std::fs::{Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::SystemTime;

use super::{File, Host, could_not};
use crate::base::error::{Error, Result};

impl Host {
    /// Replaces a file in one synced step. It keeps its mode; a new one is readable by all, whatever the umask.
    pub fn write(&self, path: impl AsRef<Path>, contents: &[u8]) -> io::Result<()> {
        self.write_like(&path, contents, &path)
    }

    /// Writes with the mode of `model`, so that the backup of a secret is a secret too.
    pub fn write_like(
        &self,
        path: impl AsRef<Path>,
        contents: &[u8],
        model: impl AsRef<Path>,
    ) -> io::Result<()> {
        let path = path.as_ref();
        let permissions = match self.metadata(model) {
            Ok(model) => model.permissions(),
            Err(_) => Permissions::from_mode(0o644),
        };
        let written = if self.is_special(path) {
            Err(io::Error::other("it is not a regular file"))
        } else {
            replace_file(&self.path(self.follow(path)), contents, permissions)
        };
        written.map_err(|error| could_not("write", path, error))
    }

    /// A plain write, neither atomic nor synced: for a file in a folder of the wizard's own.
    pub fn write_in_place(
        &self,
        path: impl AsRef<Path>,
        contents: impl AsRef<[u8]>,
    ) -> io::Result<()> {
        fs_err::write(self.path(path), contents)
    }

    /// Writes a file where nothing is, not even a link. The umask applies to `mode`.
    pub fn save_new(&self, path: impl AsRef<Path>, contents: &[u8], mode: u32) -> io::Result<()> {
        std::fs::OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(self.path(&path))
            .and_then(|mut file| file.write_all(contents))
            .map_err(|error| could_not("save", path.as_ref(), error))
    }

    /// Opens an empty file for writing.
    pub fn create(&self, path: impl AsRef<Path>) -> io::Result<File> {
        File::create(self.path(path))
    }

    /// Opens a file, new or not, for reading and writing. It keeps what it holds.
    pub fn open_to_update(&self, path: impl AsRef<Path>) -> io::Result<File> {
        fs_err::OpenOptions::new()
            .create(true)
            .truncate(false)
            .read(true)
            .write(true)
            .open(self.path(path))
    }

    pub fn open_to_append(&self, path: impl AsRef<Path>) -> io::Result<File> {
        fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(self.path(path))
    }

    pub fn copy(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
        fs_err::copy(self.path(from), self.path(to)).map(drop)
    }

    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
        fs_err::rename(self.path(from), self.path(to))
    }

    pub fn hard_link(&self, original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
        fs_err::hard_link(self.path(original), self.path(link))
    }

    /// The link says `target` as it is given.
    pub fn symlink(&self, target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
        fs_err::os::unix::fs::symlink(target, self.path(link))
    }

    pub fn set_mode(&self, path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
        fs_err::set_permissions(self.path(path), Permissions::from_mode(mode))
    }

    pub fn set_owner(&self, path: impl AsRef<Path>, user: u32, group: u32) -> io::Result<()> {
        std::os::unix::fs::chown(self.path(&path), Some(user), Some(group))
            .map_err(|error| could_not("change the owner of", path.as_ref(), error))
    }

    pub fn set_modified(&self, path: impl AsRef<Path>, time: SystemTime) -> io::Result<()> {
        let file = self.open(&path)?;
        file.file()
            .set_modified(time)
            .map_err(|error| could_not("set the time of", path.as_ref(), error))
    }

    pub fn create_dir(&self, path: impl AsRef<Path>) -> io::Result<()> {
        fs_err::create_dir(self.path(path))
    }

    pub fn create_dir_all(&self, path: impl AsRef<Path>) -> io::Result<()> {
        fs_err::create_dir_all(self.path(path))
    }

    /// Makes the folders that `path` is to be in.
    pub fn create_parents(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        self.create_dir_all(path.parent().unwrap_or(path))
    }

    /// Makes a folder with `mode`, or takes over one that this user made earlier. Nobody else can then write to it.
    pub fn own_folder(&self, path: impl AsRef<Path>, mode: u32) -> Result<()> {
        let path = path.as_ref();
        self.create_parents(path)?;
        if let Err(error) = std::fs::DirBuilder::new()
            .mode(mode)
            .create(self.path(path))
            && error.kind() != io::ErrorKind::AlreadyExists
        {
            return Err(could_not("make", path, error).into());
        }
        let found = self.symlink_metadata(path)?;
        if !found.is_dir() || !is_own(&found, &self.path(path)) {
            let message = format!("{} is a link, or belongs to another user", path.display());
            return Err(Error::refused(message).hint("remove it, then try again"));
        }
        let excess = found.mode() & 0o077 & !mode;
        if excess != 0 {
            self.set_mode(path, found.mode() & !excess)?;
        }
        Ok(())
    }

    pub fn remove_file(&self, path: impl AsRef<Path>) -> io::Result<()> {
        fs_err::remove_file(self.path(path))
    }

    /// Fails unless the folder is empty.
    pub fn remove_dir(&self, path: impl AsRef<Path>) -> io::Result<()> {
        fs_err::remove_dir(self.path(path))
    }

    pub fn remove_dir_all(&self, path: impl AsRef<Path>) -> io::Result<()> {
        fs_err::remove_dir_all(self.path(path))
    }
}

/// The temporary file is hidden, so that apt and dnf skip it, and it is removed if anything fails.
fn replace_file(target: &Path, contents: &[u8], permissions: Permissions) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    std::fs::create_dir_all(folder)?;
    // With a fixed name, the next write takes away what a killed one has left.
    let name = target.file_name().unwrap_or_default().display();
    let draft = format!(".cuda-wizard-{name}~");
    let _ = std::fs::remove_file(folder.join(&draft));
    let mut file = tempfile::Builder::new()
        .prefix(&draft)
        .rand_bytes(0)
        .tempfile_in(folder)?;
    if let Ok(existing) = target.metadata() {
        std::os::unix::fs::fchown(&file, Some(existing.uid()), Some(existing.gid()))?;
    }
    file.as_file().set_permissions(permissions)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    std::fs::File::open(folder)?.sync_all()
}

/// Some network filesystems give our files another owner, so a new file shows whose they would be.
fn is_own(found: &Metadata, folder: &Path) -> bool {
    if found.uid() == rustix::process::geteuid().as_raw() {
        return true;
    }
    tempfile::tempfile_in(folder)
        .and_then(|new| new.metadata())
        .is_ok_and(|new| new.uid() == found.uid())
}
