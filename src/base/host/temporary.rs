//! Files and folders that are removed when dropped. They are on the running machine, never below `--sysroot`.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile, TempDir};

use super::Host;

const PREFIX: &str = "cuda-wizard-";

impl Host {
    /// `TMPDIR`, or else `/tmp`.
    pub fn temp_root(&self) -> PathBuf {
        std::env::temp_dir()
    }

    /// A new folder with exactly `mode`, whatever the umask.
    pub fn temp_folder_in(&self, parent: impl AsRef<Path>, mode: u32) -> io::Result<TempDir> {
        let folder = Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(mode))
            .tempdir_in(parent)?;
        self.running().set_mode(&folder, mode)?;
        Ok(folder)
    }

    /// A new file with `contents`, which only this user can read.
    pub fn temp_file_in(
        &self,
        parent: impl AsRef<Path>,
        contents: impl AsRef<[u8]>,
    ) -> io::Result<NamedTempFile> {
        self.temp_file_named(parent, PREFIX, contents)
    }

    /// The same, with a name that starts with `prefix`.
    pub fn temp_file_named(
        &self,
        parent: impl AsRef<Path>,
        prefix: &str,
        contents: impl AsRef<[u8]>,
    ) -> io::Result<NamedTempFile> {
        let mut file = Builder::new().prefix(prefix).tempfile_in(parent)?;
        file.write_all(contents.as_ref())?;
        Ok(file)
    }

    /// A file with no name, which is gone once it is closed.
    pub fn unnamed_file(&self) -> io::Result<std::fs::File> {
        tempfile::tempfile()
    }
}
