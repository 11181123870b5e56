//! A plan as a value. The script, the exports and the executor all read these same steps.

use serde::{Deserialize, Serialize};

use super::edit::Edit;
use super::{Archives, DriverSwitch, SignedPackage, Transaction};
use crate::base::openpgp::Pin;
use crate::base::paths;
use crate::catalog::{Manager, Version};
use crate::machine::{FollowUp, Offline, Wishes};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub manager: Manager,
    pub steps: Vec<Step>,
    /// To know before.
    pub notes: Vec<String>,
    /// To know afterwards.
    pub advice: Vec<String>,
    /// The repository that the steps install from.
    pub endpoint: Option<Endpoint>,
    /// The driver will load only once a key has been enrolled at the boot console.
    pub needs_console: bool,
    /// For a machine that is not known: how to get to the plan's driver, if it turns out to have another.
    pub driver_switch: Option<DriverSwitch>,
    /// An exact update whose packages' versions only the repository knows, and it has not been asked.
    pub inexact_update: Option<Version>,
}

impl Plan {
    pub fn push(
        &mut self,
        scope: Scope,
        title: impl Into<String>,
        reason: impl Into<String>,
        action: Action,
    ) {
        self.steps.push(Step {
            title: title.into(),
            reason: reason.into(),
            scope,
            action,
        });
    }

    pub fn transactions(&self) -> impl Iterator<Item = &Transaction> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Transact(transaction) => Some(transaction),
            _ => None,
        })
    }

    /// The toolkit and cuDNN, which can be resolved before anything has changed.
    pub fn main_transaction(&self) -> Option<&Transaction> {
        self.transactions().find(|transaction| transaction.is_main)
    }

    pub fn archives(&self) -> impl Iterator<Item = &Archives> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Unpack(archives) => Some(archives),
            _ => None,
        })
    }

    /// Where cuDNN alone comes from an archive.
    pub fn cudnn_archive(&self) -> Option<&Archives> {
        self.archives()
            .find(|archives| archives.contents.toolkit.is_none())
    }

    pub fn signed_package(&self) -> Option<&SignedPackage> {
        self.transactions()
            .find_map(|transaction| transaction.signed_package.as_deref())
    }

    /// What `--from` names, and the key to check it with.
    pub fn offline_copy(&self) -> Option<(&Offline, &SigningKey)> {
        self.steps.iter().find_map(|step| match &step.action {
            Action::CopyOffline { offline, key } => Some((offline, key)),
            _ => None,
        })
    }

    pub fn uses_package_lists(&self) -> bool {
        let adds = |action: &Action| {
            matches!(
                action,
                Action::InstallKey { .. }
                    | Action::SelectStream { .. }
                    | Action::WriteStream { .. }
                    | Action::Refresh
            )
        };
        // Whether a missing archive of cuDNN may be left out is settled with the index.
        let unpacks_cudnn = self.cudnn_archive().is_some();
        unpacks_cudnn
            || self.steps.iter().any(|step| adds(&step.action))
            || self
                .transactions()
                .any(|transaction| !transaction.install.is_empty())
    }

    /// The stream of `nvidia-driver` that the plan ends with.
    pub fn stream(&self) -> Option<String> {
        self.steps.iter().rev().find_map(|step| match &step.action {
            Action::SelectStream { stream, .. } => Some(stream.clone()),
            Action::WriteStream { stream, .. } => stream.clone(),
            _ => None,
        })
    }

    pub fn releases_locks(&self) -> bool {
        self.steps.iter().any(
            |step| matches!(&step.action, Action::SetLines { remove, .. } if !remove.is_empty()),
        )
    }

    /// Adds the steps, notes and advice of a later phase. What two phases both install, the earlier one does.
    pub fn append(&mut self, later: Self) {
        for step in later.steps {
            if !self.installs_already(&step.action) {
                self.steps.push(step);
            }
        }
        self.notes.extend(later.notes);
        self.advice.extend(later.advice);
        self.needs_console |= later.needs_console;
        self.driver_switch = self.driver_switch.take().or(later.driver_switch);
        self.inexact_update = self.inexact_update.or(later.inexact_update);
        self.endpoint = self.endpoint.take().or(later.endpoint);
    }

    fn installs_already(&self, action: &Action) -> bool {
        let Action::Transact(transaction) = action else {
            return false;
        };
        let without_options = |transaction: &Transaction| Transaction {
            options: Vec::new(),
            ..transaction.clone()
        };
        transaction.only_installs()
            && self
                .transactions()
                .any(|earlier| without_options(earlier) == without_options(transaction))
    }

    pub fn of_step(
        scope: Scope,
        title: impl Into<String>,
        reason: impl Into<String>,
        action: Action,
    ) -> Self {
        let mut plan = Self::default();
        plan.push(scope, title, reason, action);
        plan
    }

    pub fn of_note(note: impl Into<String>) -> Self {
        Self {
            notes: vec![note.into()],
            ..Self::default()
        }
    }

    pub fn has_transactions(&self) -> bool {
        self.transactions().next().is_some()
    }

    /// The packages that its transactions may remove.
    pub fn removed_packages(&self) -> impl Iterator<Item = &String> {
        self.transactions()
            .flat_map(Transaction::announced_removals)
    }

    /// Whether it changes the driver that the next boot finds.
    pub fn touches_driver(&self) -> bool {
        self.steps.iter().any(|step| {
            matches!(&step.action, Action::Transact(transaction) if transaction.driver_branch.is_some())
                || matches!(step.action, Action::ConfirmModule { .. })
                || step.action.incurs() == Some(FollowUp::RebuildInitramfs)
        })
    }

    pub fn needs_root(&self) -> bool {
        self.steps.iter().any(|step| step.scope != Scope::Prefix)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub title: String,
    pub reason: String,
    pub scope: Scope,
    pub action: Action,
}

/// What a change belongs to, which decides whether `uninstall` takes it back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Stays for good.
    Repair,
    /// Stays while a driver that the wizard installed does.
    Source,
    /// Protects a driver from the source, so it stays while either does.
    #[serde(rename = "guard")]
    Hold,
    Driver,
    Toolkit,
    /// An optional component, or a goal's tools. They outlast any one toolkit.
    Component,
    /// Inside a folder of the user's, so without root or a journal.
    Prefix,
    /// Takes an earlier change back.
    Undo,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    InstallKey {
        key: SigningKey,
        path: String,
    },
    WriteFile {
        path: String,
        contents: String,
    },
    /// `sha256` is of the file that the line numbers refer to.
    EditSource {
        path: String,
        sha256: String,
        edits: Vec<Edit>,
    },
    SetLines {
        path: String,
        add: Vec<String>,
        remove: Vec<String>,
    },
    /// Adds a line to a package's configuration file.
    AddSetting {
        path: String,
        line: String,
    },
    /// Names NVIDIA's runtime in Docker's settings.
    AddDockerRuntime,
    RestartDocker {
        if_busy: IfBusy,
    },
    RemoveFile {
        path: String,
    },
    RestoreFile {
        path: String,
        backup: String,
    },
    Refresh,
    Transact(Transaction),
    /// Has the package manager select a stream of `nvidia-driver`, which it must be able to see.
    SelectStream {
        /// The file in which the package manager keeps the choice.
        path: String,
        stream: String,
        resets: bool,
        options: Vec<String>,
    },
    /// Writes that file itself, which needs no repository and cannot stop half-way.
    WriteStream {
        path: String,
        /// `None` hides the whole module.
        stream: Option<String>,
        contents: String,
    },
    SwitchRepository {
        id: String,
        enable: bool,
        by_subscription: bool,
    },
    Activate {
        home: String,
        is_registered: bool,
    },
    ConfirmModule {
        branch: u32,
        kernel: String,
    },
    StartService {
        name: String,
    },
    Run {
        command: Vec<String>,
        may_fail: bool,
    },
    /// Makes repositories of what `--from` names.
    #[serde(rename = "stage")]
    CopyOffline {
        offline: Offline,
        key: SigningKey,
    },
    Unpack(Archives),
    RemoveUnpacked {
        folder: String,
    },
    /// Records what the machine is for.
    SetWishes {
        wishes: Option<Wishes>,
    },
}

/// What is done to a Docker that has containers running.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IfBusy {
    Reload,
    Restart,
}

impl Action {
    pub fn run(command: Vec<String>) -> Self {
        Self::Run {
            command,
            may_fail: false,
        }
    }

    /// A command whose failure is not the end of the run.
    pub fn try_to_run(command: Vec<String>) -> Self {
        Self::Run {
            command,
            may_fail: true,
        }
    }

    /// What has to be run once this has been done.
    pub fn incurs(&self) -> Option<FollowUp> {
        match self {
            Self::WriteFile { path, .. }
            | Self::RemoveFile { path }
            | Self::RestoreFile { path, .. } => match path.as_str() {
                paths::BLACKLIST => Some(FollowUp::RebuildInitramfs),
                path if path.starts_with("/etc/ld.so.conf.d/") => {
                    Some(FollowUp::RefreshLoaderCache)
                }
                _ => None,
            },
            Self::Activate { .. } => Some(FollowUp::RefreshLoaderCache),
            _ => None,
        }
    }

    /// Whether the last command's failure only means that a reboot has to do its work.
    pub fn may_fail(&self) -> bool {
        matches!(
            self,
            Self::Transact(Transaction {
                is_optional: true,
                ..
            }) | Self::Run { may_fail: true, .. }
                | Self::StartService { .. }
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Endpoint {
    pub url: String,
    /// dnf's name for it.
    pub id: String,
    /// `None` where the machine already has the key.
    pub key: Option<SigningKey>,
    /// The machine's own entry for it stays in use.
    pub is_configured: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SigningKey {
    pub url: String,
    /// Set by `--key`, in place of the download.
    pub armoured: Option<String>,
    pub pin: Pin,
}
