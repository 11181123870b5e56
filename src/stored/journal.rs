//! What the wizard changed, for `uninstall`. Each entry is synced before its change, so it may name one that never happened.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::format::Format;
use crate::base::error::{Exit, Result};
use crate::base::host::Host;
use crate::base::paths;
use crate::plan::Scope;

const FORMAT: u32 = 1;
const STORED: Format = Format {
    key: "format",
    newest: FORMAT,
    exit: Exit::Refused,
    remedy: "restore it, or move it away; `cuda-wizard doctor` then lists how to remove each install",
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Journal {
    pub files: BTreeMap<String, FileEntry>,
    /// Lines added to files that others write to as well.
    pub lines: Vec<LineEntry>,
    /// Packages that were not installed before.
    pub packages: BTreeMap<String, Scope>,
    /// Packages that were there before, and had to make way.
    pub displaced: BTreeSet<String>,
    /// A driver that was there before was moved to another branch under the same package names.
    pub upgraded_driver: bool,
    /// dnf repositories that were enabled, and whether by subscription-manager.
    pub repositories: BTreeMap<String, (Scope, bool)>,
    pub services: BTreeMap<String, Scope>,
    /// Folders unpacked from archives.
    pub folders: Vec<String>,
    /// The toolkit that was active before, and whether `update-alternatives` knew it.
    pub active_before: Option<(String, bool)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    pub scope: Scope,
    /// `None` if there was no such file.
    pub backup: Option<String>,
    /// Every content that the wizard gave it, as SHA-256. Empty while a command of dnf's is writing it.
    pub written: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineEntry {
    pub scope: Scope,
    pub path: String,
    pub line: String,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(flatten)]
    journal: Journal,
}

impl Journal {
    pub fn load(host: &Host) -> Result<Self> {
        if !host.exists(paths::JOURNAL) {
            return Ok(Self::default());
        }
        let stored: Stored = STORED.load(paths::JOURNAL, &host.bytes(paths::JOURNAL)?)?;
        Ok(stored.journal)
    }

    pub fn save(&self, host: &Host) -> Result<()> {
        if *self == Self::default() {
            return if host.exists(paths::JOURNAL) {
                Ok(fs_err::remove_file(host.path(paths::JOURNAL))?)
            } else {
                Ok(())
            };
        }
        Ok(host.write(paths::JOURNAL, &serde_json::to_vec_pretty(&Stored { format: FORMAT, journal: self.clone() })?)?)
    }

    pub fn has_driver(&self) -> bool {
        self.packages.iter().any(|(name, scope)| *scope == Scope::Driver && !name.starts_with("gpg-pubkey"))
            || self.files.values().any(|file| file.scope == Scope::Driver)
            || self.lines.iter().any(|entry| entry.scope == Scope::Driver)
    }
}
