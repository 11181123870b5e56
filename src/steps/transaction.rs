//! One run of apt or dnf, and the command lines that it becomes.

use serde::{Deserialize, Serialize};

use super::SigningKey;
use crate::base::openpgp::Pin;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transaction {
    pub goal: Operation,
    pub install: Vec<Package>,
    pub remove: Vec<String>,
    /// What the resolver may also remove. Any other removal stops the run.
    pub may_remove: Vec<String>,
    /// For apt: each of these moves to the version that `pin` switches to, or is removed if it has none.
    pub replace: Vec<String>,
    /// apt's preferences for this transaction alone. They come before the machine's own.
    pub pin: Option<String>,
    pub may_downgrade: bool,
    /// The plan has said that a newer kernel may come with it.
    pub may_add_kernel: bool,
    /// For apt, which otherwise purges what it only removes.
    pub keeps_configuration: bool,
    /// The branch that every incoming driver package must be of, whatever its name says.
    pub driver_branch: Option<u32>,
    pub is_main: bool,
    /// An earlier step adds its repository, so the transaction cannot be resolved ahead.
    #[serde(default)]
    pub is_late: bool,
    /// The transaction is passed over if it cannot be resolved.
    pub is_optional: bool,
    pub options: Vec<String>,
    /// The one of `install` that is named by its address. It is checked before dnf sees it.
    pub signed_package: Option<Box<SignedPackage>>,
}

/// A switch whose old packages are looked up only when it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DriverSwitch {
    pub transaction: Transaction,
    /// A pattern for the versions that it moves to.
    pub versions: String,
    /// Patterns for the names of any driver's packages.
    pub names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignedPackage {
    pub url: String,
    pub key_url: String,
    pub pin: Pin,
}

impl SignedPackage {
    pub fn key(&self) -> SigningKey {
        SigningKey {
            url: self.key_url.clone(),
            armoured: None,
            pin: self.pin.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    #[default]
    Packages,
    /// The same versions again, for files that are gone.
    Reinstall,
    UpgradeSystem,
    FixBroken,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    /// May end in `*`.
    pub version: Option<String>,
}

impl Package {
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            version: None,
        }
    }

    pub fn at(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            version: Some(version.into()),
        }
    }
}

impl Transaction {
    pub fn of(install: Vec<Package>) -> Self {
        Self {
            install,
            ..Self::default()
        }
    }

    /// Installs the checked file at `path` in place of the signed package's address.
    pub fn with_copy_at(&self, path: &str) -> Self {
        let mut transaction = self.clone();
        let Some(signed) = transaction.signed_package.take() else {
            return transaction;
        };
        for package in transaction
            .install
            .iter_mut()
            .filter(|package| package.name == signed.url)
        {
            package.name = path.into();
        }
        transaction
    }

    pub fn announced_removals(&self) -> impl Iterator<Item = &String> {
        self.remove
            .iter()
            .chain(&self.may_remove)
            .chain(&self.replace)
    }

    pub fn announces_removal_of(&self, name: &str) -> bool {
        // A package's 32-bit twin goes with it.
        self.announced_removals()
            .any(|announced| announced == name || name.split(':').next() == Some(announced))
    }

    pub fn removes_nothing(&self) -> bool {
        self.remove.is_empty() && self.may_remove.is_empty() && self.replace.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.install.is_empty() && self.remove.is_empty()
    }

    pub fn only_installs(&self) -> bool {
        !self.install.is_empty() && self.removes_nothing()
    }

    pub fn only_removes(&self) -> bool {
        self.install.is_empty() && !self.remove.is_empty()
    }
}
