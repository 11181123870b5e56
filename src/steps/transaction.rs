//! One run of apt or dnf, and the command lines that it becomes.

use serde::{Deserialize, Serialize};

use crate::base::openpgp::Pin;
use crate::catalog::Manager;
use crate::words;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transaction {
    pub goal: Goal,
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
    /// It is passed over if it cannot be resolved.
    pub is_optional: bool,
    pub options: Vec<String>,
    /// The one of `install` that is named by its address. It is checked before dnf sees it.
    pub signed_package: Option<Box<SignedPackage>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignedPackage {
    pub url: String,
    pub key_url: String,
    pub pin: Pin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    #[default]
    Packages,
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

    pub fn spec(&self, manager: Manager) -> String {
        match (&self.version, manager) {
            (None, _) => self.name.clone(),
            (Some(version), Manager::Apt) => format!("{}={version}", self.name),
            (Some(version), Manager::Dnf) => format!("{}-{version}", self.name),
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

    pub fn specs(&self, manager: Manager) -> Vec<String> {
        self.install
            .iter()
            .map(|package| package.spec(manager))
            .collect()
    }

    pub fn announces_removal_of(&self, name: &str) -> bool {
        // A package's 32-bit twin goes with it.
        self.remove
            .iter()
            .chain(&self.may_remove)
            .chain(&self.replace)
            .any(|announced| announced == name || name.split(':').next() == Some(announced))
    }

    /// The driver, or the toolkit with cuDNN: what pins, streams and locks are there to guard.
    pub fn is_guarded(&self) -> bool {
        self.is_main || (self.driver_branch.is_some() && !self.is_optional)
    }

    pub fn removes_nothing(&self) -> bool {
        self.remove.is_empty() && self.may_remove.is_empty() && self.replace.is_empty()
    }

    pub fn command(&self, manager: Manager) -> Vec<String> {
        match manager {
            Manager::Apt => self.apt_command(),
            Manager::Dnf => self.dnf_command(),
        }
    }

    pub fn apt_command(&self) -> Vec<String> {
        let only_removes = self.install.is_empty() && !self.remove.is_empty();
        let mut command = match self.goal {
            Goal::Packages if only_removes => {
                return [
                    words![
                        "apt-get",
                        if self.keeps_configuration {
                            "remove"
                        } else {
                            "purge"
                        },
                        "-y",
                        "--no-auto-remove"
                    ],
                    self.options.clone(),
                    self.remove.clone(),
                ]
                .concat();
            }
            Goal::Packages => words!["apt-get", "install", "-y"],
            Goal::UpgradeSystem => words![
                "apt-get",
                "dist-upgrade",
                "-y",
                "-o",
                "Dpkg::Options::=--force-confold"
            ],
            Goal::FixBroken => words!["apt-get", "install", "-y", "--fix-broken"],
        };
        command.push(
            if self.removes_nothing() {
                "--no-remove"
            } else {
                "--no-auto-remove"
            }
            .into(),
        );
        command.extend(self.may_downgrade.then(|| "--allow-downgrades".into()));
        [
            command,
            self.options.clone(),
            self.specs(Manager::Apt),
            self.remove.iter().map(|name| format!("{name}-")).collect(),
        ]
        .concat()
    }

    /// What `dnf shell` is to read. It is dnf's only way to remove and install in one transaction.
    pub fn dnf_script(&self) -> Option<String> {
        let (remove, install) = (self.remove.join(" "), self.specs(Manager::Dnf).join(" "));
        (!remove.is_empty() && !install.is_empty())
            .then(|| format!("remove {remove}\ninstall {install}\nrun\n"))
    }

    pub fn dnf_download_command(&self) -> Vec<String> {
        let download = words!["dnf", "install", "-y", "--downloadonly", "--allowerasing"];
        [download, self.options.clone(), self.specs(Manager::Dnf)].concat()
    }

    pub fn dnf_command(&self) -> Vec<String> {
        let (verb, names) = if self.goal == Goal::UpgradeSystem {
            (words!["upgrade", "-y"], Vec::new())
        } else if self.dnf_script().is_some() {
            (words!["shell", "-y", "--noautoremove"], Vec::new())
        } else if self.install.is_empty() {
            (
                words!["remove", "-y", "--noautoremove"],
                self.remove.clone(),
            )
        } else if self.may_remove.is_empty() {
            (words!["install", "-y"], self.specs(Manager::Dnf))
        } else {
            (
                words!["install", "-y", "--allowerasing"],
                self.specs(Manager::Dnf),
            )
        };
        [words!["dnf"], verb, self.options.clone(), names].concat()
    }
}
