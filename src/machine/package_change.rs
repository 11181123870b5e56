//! What a run began and has not seen through: a package transaction, or a command that has to follow a file.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::package::{InstalledPackage, Versions, still_needed};

/// A transaction, as enough to complete it or to take it back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PackageChange {
    pub moves: BTreeMap<String, Move>,
    pub driver_branch: Option<u32>,
    /// The transaction moves a driver that was there before to another branch, under the same package names.
    pub upgrades_driver: bool,
    /// The new packages that were not asked for. A batch or a repair names them, so their marks have to be put right.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub dependencies: BTreeMap<String, Reason>,
    /// The packages of the batches that have ended well, and are on the disk.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub finished: BTreeSet<String>,
    /// The new packages of the batches that have not begun.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub waiting: BTreeSet<String>,
}

/// Why a package comes. Only dnf tells the last two apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    #[default]
    AskedFor,
    Dependency,
    WeakDependency,
}

/// A package's versions. `None` is not installed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    NotBegun,
    HalfWay,
    Done,
}

impl PackageChange {
    pub fn progress(&self, installed: &Versions) -> Progress {
        let is_at = |name: &String, version: &Option<String>| match installed.get(name) {
            None => version.is_none(),
            Some(found) => found.is_some() && found == version,
        };
        let is_half_installed = self
            .moves
            .keys()
            .any(|name| installed.get(name) == Some(&None));
        let moving = || {
            self.moves
                .iter()
                .filter(|(_, versions)| versions.before != versions.after)
        };
        let some_have_not_moved = moving().any(|(name, versions)| is_at(name, &versions.before));
        let some_have_moved = moving().any(|(name, versions)| is_at(name, &versions.after));
        if is_half_installed || (some_have_moved && some_have_not_moved) {
            Progress::HalfWay
        } else if some_have_not_moved {
            Progress::NotBegun
        } else {
            Progress::Done
        }
    }

    pub fn has_batches(&self) -> bool {
        !self.finished.is_empty() || !self.waiting.is_empty()
    }

    /// The package manager is free between batches. Gives up, and returns, what the owner has installed by then.
    pub fn leave_to_owner(&mut self, installed: &Versions) -> Vec<String> {
        let owners: Vec<String> = self
            .waiting
            .iter()
            .filter(|name| installed.contains_key(*name))
            .cloned()
            .collect();
        for name in &owners {
            self.waiting.remove(name);
            self.moves.remove(name);
            self.dependencies.remove(name);
        }
        owners
    }

    /// The packages of its batches that cannot be taken back, each with the owner's package that has come to need it.
    pub fn needed_by_others(&self, packages: &[InstalledPackage]) -> BTreeMap<String, String> {
        if !self.has_batches() {
            return BTreeMap::new();
        }
        let mut needed = still_needed(packages, &self.moves.keys().cloned().collect());
        needed.retain(|name, _| self.added().any(|added| added == name));
        needed
    }

    pub fn added(&self) -> impl Iterator<Item = &String> {
        self.moves
            .iter()
            .filter(|(_, versions)| versions.before.is_none())
            .map(|(name, _)| name)
    }

    pub fn removed(&self) -> impl Iterator<Item = &String> {
        self.moves
            .iter()
            .filter(|(_, versions)| versions.after.is_none())
            .map(|(name, _)| name)
    }

    /// The packages that were there before, with the versions that they had.
    pub fn earlier_versions(&self) -> impl Iterator<Item = (&String, &String)> {
        self.moves
            .iter()
            .filter_map(|(name, versions)| Some((name, versions.before.as_ref()?)))
    }

    pub fn later_versions(&self) -> impl Iterator<Item = (&String, &String)> {
        self.moves
            .iter()
            .filter_map(|(name, versions)| Some((name, versions.after.as_ref()?)))
    }
}

/// What has to be run before a change to a file takes effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FollowUp {
    RebuildInitramfs,
    RefreshLoaderCache,
}
