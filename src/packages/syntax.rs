//! The pure side of a package manager: used to plan, to export and to diagnose.

use std::collections::BTreeMap;

use crate::base::shell::Bash;
use crate::base::{paths, text};
use crate::catalog::{Catalog, Cuda, OwnSource, Repository};
use crate::machine::{
    Arch, DriverChoice, FollowUp, Index, Install, InstalledPackage, Machine, OwnHold,
    PackageChange, Product, Products, Rule, Setup, Source,
};
use crate::steps::{
    Action, BuildHold, DriverHolds, DriverSwitch, Edit, Endpoint, HoldSteps, Moment, Package, Plan,
    Scope, SigningKey, Target, Transaction, UpdateHold, VersionHold,
};
use crate::words;

/// The words and habits of one package manager.
pub struct Conventions {
    pub program: &'static str,
    /// The programs that take its locks, and whose arguments are packages.
    pub tools: &'static [&'static str],
    /// What the names of packages with headers end in.
    pub develop: &'static str,
    /// What stands before the toolkit's release in the version of a cuDNN 8 package.
    pub built_with: &'static str,
    /// Where NVIDIA's key is kept, and how a source names that file.
    pub key_path: &'static str,
    pub key_reference: &'static str,
    /// What the name of the key in one of NVIDIA's local installers ends in.
    pub installer_key_ending: &'static str,
    /// The folder in which each of the wizard's holds is a file of its own.
    pub hold_folder: Option<&'static str>,
    /// The file of CA certificates and its package, where the manager can be installed without them.
    pub certificates: Option<(&'static str, &'static str)>,
    /// The package without which its locks are ignored.
    pub lock_plugin: Option<&'static str>,
    /// The packages of kernels that are chosen by their version, so that the index has to list those.
    pub versioned_kernel_packages: &'static [&'static str],
    /// What DKMS needs although no package says so.
    pub needed_by_dkms: &'static [&'static str],
    /// Each source trusts only the keyring that it names, and cannot fetch a key by itself.
    pub has_key_per_source: bool,
    /// The manager's lists have to be refreshed by a step of their own.
    pub needs_refresh: bool,
    /// Kernels come in flavours with meta packages, and the newest of any flavour boots.
    pub has_kernel_flavours: bool,
    /// A package's revision tells one origin's build from another's.
    pub revision_marks_origin: bool,
    /// The variables that keep it from asking questions.
    pub unattended: &'static [&'static str],
    /// Shell commands to remove the packages that follow, to list all, and to empty the caches.
    pub remove_by_hand: &'static str,
    pub list_installed: &'static str,
    pub clean: &'static str,
    /// One that lists the enabled repositories, where a step can switch those.
    pub list_repositories: &'static str,
    pub upgrade_by_hand: &'static str,
    pub install_by_hand: &'static str,
    /// The package without which Python cannot make an environment.
    pub python_environments: Option<&'static str>,
}

/// A program that scripts call, and that a minimal system may lack.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Program {
    Curl,
    Find,
    Flock,
    Gpg,
    Jq,
    Tar,
    Xz,
}

impl Program {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

pub trait PackageSyntax: Sync {
    fn conventions(&self) -> &'static Conventions;

    // NVIDIA's repository

    fn source_path(&self, repository: &Repository, arch: Arch) -> String;
    fn source_entry(&self, target: &Target, endpoint: &Endpoint, holds: &DriverHolds) -> String;
    /// `None` if the key cannot be decoded.
    fn key_file(&self, armoured: &str) -> Option<Vec<u8>>;
    /// Makes a transaction check the source `id` with the wizard's key, whatever its entry names.
    fn checked_key_options(&self, _id: &str) -> Vec<String> {
        Vec::new()
    }
    /// The package with libcuda, on the layouts that let a driver be installed without it.
    fn libcuda_package(&self, machine: &Machine) -> &'static str;
    /// Points a transaction at root's copy of what `--from` names.
    fn offline_options(&self) -> Vec<String>;
    /// The repositories beyond the distribution's own that DKMS or the samples come from.
    fn extra_repositories(&self, _target: &Target, _scope: Scope, _needed_for: &str) -> Plan {
        Plan::default()
    }

    // Holds

    /// Where the distribution's signed driver is not in its usual repositories.
    fn signed_driver_sources(&self, _: &Target) -> Plan {
        Plan::default()
    }

    fn hold_driver(&self, target: &Target, holds: &DriverHolds, moment: Moment) -> Plan;
    /// The part of the driver's hold that is a line of the machine's own entry, and the reason for it.
    fn hold_in_source(
        &self,
        _target: &Target,
        _holds: &DriverHolds,
        _source: &Source,
    ) -> Option<(Edit, &'static str)> {
        None
    }
    /// The part of a new driver's hold that is a package.
    fn hold_packages(&self, _target: &Target, _choice: DriverChoice) -> Transaction {
        Transaction::default()
    }
    /// What keeps the toolkits whole through upgrades. `new_toolkit` is one whose compiler is about to come.
    fn hold_toolkits(&self, _target: &Target, _new_toolkit: Option<Cuda>) -> Plan {
        Plan::default()
    }
    /// `transaction` brings the release's packages.
    fn hold_version(
        &self,
        target: &Target,
        hold: &VersionHold,
        transaction: &mut Transaction,
    ) -> HoldSteps;
    /// All that bears on which version of a package it takes, in the order in which that counts.
    fn rules(&self, catalog: &Catalog, machine: &Machine) -> Vec<Rule>;
    /// Where the wizard's hold on a product is a file of its own.
    fn hold_file(&self, _product: &Product) -> Option<String> {
        None
    }
    /// Where that hold is lines of a shared list.
    fn own_locks(&self, _setup: &Setup, _products: &Products, _product: &Product) -> Vec<String> {
        Vec::new()
    }
    /// What the owner holds of a product by the manager's own command, in the form that `mark_again` takes.
    fn marks_of_owner(&self, setup: &Setup, products: &Products, product: &Product) -> Vec<String>;
    fn mark_again(&self, marks: Vec<String>) -> Action;
    /// The command with which the owner releases those.
    fn release_by_hand(&self, marks: &[String]) -> String;
    /// Puts an earlier hold in the place of the present one.
    fn restore_hold(&self, target: &Target, present: &OwnHold, earlier: &Install) -> HoldSteps;
    /// What has to stay of the driver's hold once the driver has gone, while NVIDIA's source stays: a path and its text.
    fn guard(&self, _target: &Target) -> Option<(&'static str, String)> {
        None
    }
    fn hold_build(
        &self,
        target: &Target,
        hold: &BuildHold,
        transaction: &mut Transaction,
    ) -> HoldSteps;
    fn hold_update(&self, target: &Target, hold: &UpdateHold) -> HoldSteps;
    /// Adds the repository of one component, whose packages then outrank all others of their names.
    fn add_own_source(
        &self,
        target: &Target,
        source: &OwnSource,
        key: SigningKey,
        packages: &[&String],
    ) -> Plan;
    /// Takes the rest of a toolkit from the update that its `held` packages are of.
    fn match_held_packages(
        &self,
        target: &Target,
        cuda: Cuda,
        held: &[(&String, &String)],
        transaction: &mut Transaction,
    );

    // The driver

    /// Makes `transaction` leave nothing of another branch or origin behind.
    fn clear_old_driver(
        &self,
        target: &Target,
        choice: DriverChoice,
        transaction: &mut Transaction,
    );
    /// For a branch that the catalog does not list, or the distribution's own driver.
    fn unlisted_fabric_manager(&self, branch: u32) -> Vec<String>;
    /// `None` if the repositories do not have them.
    fn kernel_headers(&self, target: &Target, release: &str) -> Option<Package>;
    /// What brings headers along with every later kernel, and the kernel's compiler.
    fn build_tools(&self, target: &Target) -> Vec<Package>;
    /// Has DKMS use the compiler that built the kernel, where that is not the default one.
    fn dkms_settings(&self, target: &Target, scope: Scope) -> Plan;

    // Interrupted transactions, and removals

    /// What has to come before it can even refresh its lists. `discarded` packages are not worth finishing.
    fn unblock(&self, _machine: &Machine, _discarded: Vec<String>) -> Plan {
        Plan::default()
    }
    /// What it takes beside `transaction` to complete `change`.
    fn complete(
        &self,
        machine: &Machine,
        change: &PackageChange,
        transaction: &mut Transaction,
    ) -> HoldSteps;
    /// `transaction` removes what `change` brought, and installs what was there before.
    fn take_back(&self, take_back: &TakeBack, transaction: Transaction) -> Plan;
    fn remove(
        &self,
        machine: &Machine,
        names: Vec<String>,
        edited: &BTreeMap<String, String>,
    ) -> Plan;
    /// Packages that hold the manager's own state, and so go after everything else.
    fn remove_last(&self, _names: &mut Vec<String>) -> Plan {
        Plan::default()
    }

    // Commands

    fn spec(&self, package: &Package) -> String;
    fn command(&self, transaction: &Transaction) -> Vec<String>;
    /// For the actions that only this manager has.
    fn own_commands(&self, action: &Action) -> Vec<Vec<String>>;
    /// For every kernel.
    fn rebuild_initramfs(&self) -> Vec<String>;
    fn initramfs(&self, kernel: &str) -> Initramfs;
    fn statements(&self, bash: Bash, transaction: &Transaction) -> Vec<String>;
    /// Does nothing where no other driver is installed, and fails where any other package would have to go.
    fn switch_statements(&self, bash: Bash, switch: &DriverSwitch) -> Vec<String>;
    /// Installs the armoured key at `$work/key`.
    fn key_statements(&self, bash: Bash, path: &str) -> Vec<String>;
    fn package_of(&self, program: Program) -> &'static str;
    /// One line that installs `packages`, which is already written for the shell, and nothing that they only recommend.
    fn install_by_hand(&self, bash: Bash, packages: &str) -> String;
    /// `None` where Ansible's module would not do what the command does.
    fn ansible_module(&self, transaction: &Transaction) -> Option<AnsibleModule>;
}

impl dyn PackageSyntax {
    pub fn specs(&self, transaction: &Transaction) -> Vec<String> {
        transaction
            .install
            .iter()
            .map(|package| self.spec(package))
            .collect()
    }

    /// The commands that root runs; none for the actions that work on files.
    pub fn commands(&self, action: &Action) -> Vec<Vec<String>> {
        match action {
            Action::Transact(transaction) => vec![self.command(transaction)],
            Action::Activate {
                home,
                is_registered,
            } => {
                let link = if *is_registered {
                    words!["update-alternatives", "--set", "cuda", home]
                } else {
                    words!["ln", "-sfnT", home, paths::ACTIVE_TOOLKIT]
                };
                // The loader's cache has paths that lead through the link.
                vec![link, self.follow_up_command(FollowUp::RefreshLoaderCache)]
            }
            Action::StartService { name } => vec![
                words!["systemctl", "enable", name],
                words!["systemctl", "start", name],
            ],
            Action::Run { command, .. } => vec![command.clone()],
            _ => self.own_commands(action),
        }
    }

    pub fn follow_up(&self, scope: Scope, follow_up: FollowUp, reason: &str) -> Plan {
        let title = match follow_up {
            FollowUp::RebuildInitramfs => "Rebuild the initramfs",
            FollowUp::RefreshLoaderCache => "Refresh the loader's cache",
        };
        Plan::of_step(
            scope,
            title,
            reason,
            Action::run(self.follow_up_command(follow_up)),
        )
    }

    pub fn performs(&self, action: &Action, follow_up: FollowUp) -> bool {
        self.commands(action)
            .contains(&self.follow_up_command(follow_up))
    }

    /// The follow-ups in `owed` that no step of `plan` sees to.
    pub fn owed_follow_ups(&self, scope: Scope, plan: &Plan, owed: &[FollowUp]) -> Plan {
        let mut steps = Plan::default();
        for follow_up in owed {
            if !plan
                .steps
                .iter()
                .any(|step| self.performs(&step.action, *follow_up))
            {
                steps.append(self.follow_up(
                    scope,
                    *follow_up,
                    "An earlier run stopped before this step.",
                ));
            }
        }
        steps
    }

    pub fn follow_up_command(&self, follow_up: FollowUp) -> Vec<String> {
        match follow_up {
            FollowUp::RebuildInitramfs => self.rebuild_initramfs(),
            FollowUp::RefreshLoaderCache => words!["ldconfig"],
        }
    }
}

/// One kernel's image.
pub struct Initramfs {
    pub path: String,
    /// The program that lists its files.
    pub lister: &'static str,
    pub rebuild: Vec<String>,
}

/// A transaction that has failed or was cut off, and the machine as it left it.
pub struct TakeBack<'a> {
    pub machine: &'a Machine,
    pub change: &'a PackageChange,
    /// Every installed package, with its relations.
    pub packages: &'a [InstalledPackage],
    /// Configuration files that differ from their package's, with that package.
    pub edited_configuration: &'a BTreeMap<String, String>,
    pub index: Option<&'a Index>,
}

pub struct AnsibleModule {
    pub name: &'static str,
    pub arguments: Vec<(&'static str, AnsibleValue)>,
}

pub enum AnsibleValue {
    Text(&'static str),
    Packages(Vec<String>),
    Yes,
}

pub(super) const PUT_BACK: &str = "Put the packages back as they were";
pub(super) const REMOVAL_REASON: &str =
    "The wizard added these packages, and nothing else needs them.";

pub(super) fn removal_title(names: &[String]) -> String {
    format!("Remove {}", text::count(names.len(), "package"))
}
