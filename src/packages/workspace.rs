//! A private copy of the machine's sources as they will be once the plan has run. Asking it changes nothing.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::base::error::Result;
use crate::base::host::Host;

pub struct Workspace {
    folder: TempDir,
}

impl Workspace {
    pub(super) fn empty(host: &Host) -> Result<Self> {
        Ok(Self {
            folder: host.temp_folder_in(temporary_root(host), 0o755)?,
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn sources(&self) -> PathBuf {
        self.path("sources")
    }

    /// What the copy of one of the machine's source files is called.
    pub fn name_of(path: &str) -> String {
        let name = Path::new(path)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        if path == "/etc/apt/sources.list" {
            format!("00-{name}")
        } else {
            name.into()
        }
    }
}

/// root's apt reads there as an unprivileged user, who may not be let into root's TMPDIR.
pub(super) fn temporary_root(host: &Host) -> PathBuf {
    if host.is_root() {
        "/var/tmp".into()
    } else {
        host.temp_root()
    }
}
