//! What the wizard changed, for `uninstall`. Each entry is synced before its change, so it may name one that never happened.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::error::{Exit, Result};
use crate::base::format::Format;
use crate::base::host::Host;
use crate::base::paths;
use crate::catalog::Catalog;
use crate::machine::{
    FollowUp, Form, Install, PackageChange, Product, Progress, Versions, is_signing_key,
};
use crate::steps::Scope;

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
    /// The packages that came only as a dependency.
    pub dependencies: BTreeSet<String>,
    /// The packages of NVIDIA's that were there before its repository was added.
    pub nvidias_before: BTreeSet<String>,
    /// The transaction that is running, or was cut off.
    pub unfinished: Option<PackageChange>,
    pub owed: BTreeSet<FollowUp>,
    /// The user's own links, such as /usr/local/cuda, with what they held.
    pub links_before: BTreeMap<String, String>,
    /// The toolkit that the wizard last made the active one.
    pub activated: Option<String>,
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
    /// The id of the boot in which a run asked for a reboot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_reboot_in: Option<String>,
    /// The driver and the kernel that were to start then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_reboot_for: Option<String>,
    /// The distribution's packages, such as dkms, that a run moved to a later version.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub upgraded: BTreeSet<String>,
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
struct StoredJournal {
    format: u32,
    #[serde(flatten)]
    journal: Journal,
}

impl Journal {
    pub fn load(host: &Host) -> Result<Self> {
        if !host.exists(paths::JOURNAL) {
            return Ok(Self::default());
        }
        let stored: StoredJournal = STORED.load(paths::JOURNAL, &host.bytes(paths::JOURNAL)?)?;
        Ok(stored.journal)
    }

    pub fn save(&self, host: &Host) -> Result<()> {
        if *self != Self::default() {
            let stored = StoredJournal {
                format: FORMAT,
                journal: self.clone(),
            };
            host.write(paths::JOURNAL, &serde_json::to_vec_pretty(&stored)?)?;
        } else if host.exists(paths::JOURNAL) {
            host.remove_file(host.follow(paths::JOURNAL))?;
        }
        Ok(())
    }

    /// Closes the unfinished transaction, unless the machine shows it to be half-way.
    pub fn catch_up(&mut self, progress: Progress, installed: &Versions) {
        match progress {
            Progress::Done => self.settle(),
            Progress::NotBegun => self.abandon(installed),
            Progress::HalfWay => {}
        }
    }

    /// Forgets the packages of the unfinished transaction that the owner has installed before their batch.
    pub fn leave_to_owner(&mut self, installed: &Versions) {
        for name in self
            .unfinished
            .iter_mut()
            .flat_map(|change| change.leave_to_owner(installed))
        {
            self.packages.remove(&name);
        }
    }

    /// The unfinished transaction has succeeded.
    pub fn settle(&mut self) {
        let Some(change) = self.unfinished.take() else {
            return;
        };
        self.upgraded_driver |= change.upgrades_driver;
        for name in change.removed() {
            self.dependencies.remove(name);
            if self.packages.remove(name).is_none() {
                self.displaced.insert(name.clone());
            }
        }
    }

    /// The unfinished transaction has been taken back.
    pub fn abandon(&mut self, installed: &Versions) {
        let Some(change) = self.unfinished.take() else {
            return;
        };
        for name in change.added().filter(|name| !installed.contains_key(*name)) {
            self.packages.remove(name);
            self.dependencies.remove(name);
        }
    }

    pub fn set_lines(&mut self, scope: Scope, path: &str, add: &[String], remove: &[String]) {
        self.lines
            .retain(|entry| !remove.contains(&entry.line) && !add.contains(&entry.line));
        self.lines.extend(add.iter().map(|line| LineEntry {
            scope,
            path: path.into(),
            line: line.clone(),
        }));
    }

    /// Forgets what `before` had and `left` has not. A package is forgotten only once it is gone, or is the user's.
    pub fn forget(&mut self, before: &Self, left: &Self, installed: &Versions) {
        forget_keys(&mut self.files, &before.files, &left.files);
        for (path, entry) in &mut self.files {
            entry.scope = left.files.get(path).map_or(entry.scope, |left| left.scope);
        }
        forget_keys(&mut self.packages, &before.packages, &left.packages);
        self.packages.retain(|name, _| installed.contains_key(name));
        self.dependencies
            .retain(|name| self.packages.contains_key(name));
        forget_keys(
            &mut self.repositories,
            &before.repositories,
            &left.repositories,
        );
        forget_keys(&mut self.services, &before.services, &left.services);
        forget_keys(
            &mut self.links_before,
            &before.links_before,
            &left.links_before,
        );
        self.lines
            .retain(|line| left.lines.contains(line) || !before.lines.contains(line));
        self.folders
            .retain(|folder| left.folders.contains(folder) || !before.folders.contains(folder));
        follow(&mut self.displaced, &before.displaced, &left.displaced);
        follow(
            &mut self.nvidias_before,
            &before.nvidias_before,
            &left.nvidias_before,
        );
        follow(&mut self.upgraded, &before.upgraded, &left.upgraded);
        follow(&mut self.activated, &before.activated, &left.activated);
        follow(
            &mut self.active_before,
            &before.active_before,
            &left.active_before,
        );
        follow(
            &mut self.asked_reboot_in,
            &before.asked_reboot_in,
            &left.asked_reboot_in,
        );
        follow(
            &mut self.asked_reboot_for,
            &before.asked_reboot_for,
            &left.asked_reboot_for,
        );
        self.unfinished = None;
    }

    /// Whether it has nothing that `uninstall` would take back.
    pub fn is_empty(&self) -> bool {
        let without_reboot = Self {
            asked_reboot_in: None,
            asked_reboot_for: None,
            ..self.clone()
        };
        without_reboot == Self::default()
    }

    /// Whether a file that the wizard wrote now holds something else. `sha256` gives a file's hash.
    pub fn is_edited(&self, path: &str, sha256: impl Fn(&str) -> Option<String>) -> bool {
        let Some(entry) = self.files.get(path) else {
            return false;
        };
        let Some(now) = sha256(path) else {
            return false;
        };
        let is_as_before = entry
            .backup
            .as_deref()
            .and_then(&sha256)
            .is_some_and(|before| before == now);
        !entry.written.is_empty() && !entry.written.contains(&now) && !is_as_before
    }

    /// Whether the wizard installed this product, or a part of it.
    pub fn has_added(&self, catalog: &Catalog, install: &Install) -> bool {
        let has_our_package = install
            .packages
            .keys()
            .any(|name| self.packages.contains_key(name));
        match &install.product {
            Product::Driver => {
                let is_our_part = |(name, version): (&String, &String)| {
                    self.packages.get(name) == Some(&Scope::Driver)
                        && version.contains(&install.version)
                };
                install.packages.iter().any(is_our_part) && !self.upgraded_driver
            }
            Product::Toolkit(cuda) => has_our_package || self.folders.contains(&cuda.home()),
            Product::Cudnn(_) => has_our_package || matches!(install.form, Form::Archives(_)),
            Product::Component(_) => {
                let component = install.product.component(catalog);
                let mut services = component.iter().flat_map(|component| &component.services);
                has_our_package || services.any(|service| self.services.contains_key(service))
            }
        }
    }

    pub fn has_scope(&self, scope: Scope) -> bool {
        self.packages
            .values()
            .chain(self.files.values().map(|file| &file.scope))
            .any(|other| *other == scope)
    }

    pub fn has_driver(&self) -> bool {
        self.packages
            .iter()
            .any(|(name, scope)| *scope == Scope::Driver && !is_signing_key(name))
            || self.files.values().any(|file| file.scope == Scope::Driver)
            || self.lines.iter().any(|entry| entry.scope == Scope::Driver)
    }
}

fn forget_keys<T>(
    now: &mut BTreeMap<String, T>,
    before: &BTreeMap<String, T>,
    left: &BTreeMap<String, T>,
) {
    now.retain(|key, _| left.contains_key(key) || !before.contains_key(key));
}

/// What the removal did not touch stays as the run's other steps have left it.
fn follow<T: Clone + PartialEq>(now: &mut T, before: &T, left: &T) {
    if left != before {
        now.clone_from(left);
    }
}
