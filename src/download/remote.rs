//! A file to download, and where it goes on the running machine.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::error::Result;
use crate::base::host::Host;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Remote {
    pub url: String,
    pub size: u64,
    pub sha256: String,
    /// Where the package manager looks for it.
    pub target: PathBuf,
    /// The file's repository, if the package manager names one, and its path within it.
    pub repository: String,
    pub location: String,
}

impl Remote {
    pub fn is_fetchable(&self) -> bool {
        self.url.starts_with("http") && self.has_size_and_sha256()
    }

    pub fn has_size_and_sha256(&self) -> bool {
        self.size > 0 && self.sha256.len() == 64 && hex::decode(&self.sha256).is_ok()
    }

    pub fn is_in_place(&self, host: &Host) -> bool {
        host.size(&self.target) == Some(self.size)
    }

    /// A file has this name only once it has been checked.
    pub fn cached_in(&self, cache: &Path) -> PathBuf {
        cache.join(&self.sha256)
    }

    /// Gives `cache` a link to the copy at its target, which is then checked like any download. Returns whether it has one.
    pub fn adopt(&self, host: &Host, cache: &Path) -> bool {
        let cached = self.cached_in(cache);
        host.exists(&cached) || host.hard_link(&self.target, &cached).is_ok()
    }

    /// Like `deliver`, but `cache` keeps a link if it can, for a run that has to be taken back and tried again.
    pub fn lend(&self, host: &Host, cache: &Path) -> Result<()> {
        host.create_parents(&self.target)?;
        let _ = host.remove_file(&self.target);
        match host.hard_link(self.cached_in(cache), &self.target) {
            Ok(()) => Ok(host.set_mode(&self.target, 0o644)?),
            Err(_) => self.deliver(host, cache),
        }
    }

    /// Moves it from `cache` to its target, if it has arrived.
    pub fn deliver(&self, host: &Host, cache: &Path) -> Result<()> {
        let cached = self.cached_in(cache);
        if !host.exists(&cached) {
            return Ok(());
        }
        host.create_parents(&self.target)?;
        // The two may be on different filesystems.
        if host.rename(&cached, &self.target).is_err() {
            host.copy(&cached, &self.target)?;
            host.remove_file(&cached)?;
        }
        Ok(host.set_mode(&self.target, 0o644)?)
    }
}
