//! dnf's files and command lines.

use super::arguments::specs;
use std::collections::BTreeMap;

use super::super::syntax::{
    AnsibleModule, AnsibleValue, Conventions, Initramfs, PackageSyntax, Program, TakeBack,
};
use super::{Dnf, driver, files, holds, lock_list, own_source, removal, repositories, versions};
use crate::base::shell::{self, Bash, quote};
use crate::base::{openpgp, paths};
use crate::catalog::{Catalog, Cuda, OwnSource, Repository};
use crate::machine::{
    Arch, DriverChoice, Holder, Install, Machine, Origin, OwnHold, PackageChange, Product,
    Products, Rule, Setup, Source,
};
use crate::steps::{
    Action, BuildHold, DriverHolds, DriverSwitch, Edit, Endpoint, HoldSteps, Moment, Operation,
    Package, Plan, Scope, SignedPackage, SigningKey, Target, Transaction, UpdateHold, VersionHold,
};
use crate::words;

/// dnf's default is 99. A package that another repository has too, such as dkms, then always comes from that one.
const BELOW_THE_OTHERS: u32 = 100;

static CONVENTIONS: Conventions = Conventions {
    program: "dnf",
    tools: &["dnf", "rpm"],
    develop: "devel",
    built_with: ".cuda",
    installer_key_ending: ".pub",
    key_path: files::KEY,
    key_reference: files::KEY_ADDRESS,
    hold_folder: None,
    certificates: None,
    lock_plugin: Some(lock_list::LOCK_PLUGIN),
    versioned_kernel_packages: &[
        "kernel-devel",
        "kernel-devel-matched",
        "kernel-modules-extra*",
    ],
    needed_by_dkms: &["gcc-c++", "epel-release"],
    has_key_per_source: false,
    needs_refresh: false,
    has_kernel_flavours: false,
    revision_marks_origin: false,
    unattended: &[],
    remove_by_hand: "sudo dnf remove --noautoremove",
    list_installed: "rpm --query --all | sort",
    list_repositories: "dnf -q repolist",
    clean: "dnf clean all",
    upgrade_by_hand: "sudo dnf upgrade",
    install_by_hand: "sudo dnf install",
    python_environments: None,
};

impl PackageSyntax for Dnf {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn libcuda_package(&self, machine: &Machine) -> &'static str {
        if machine.driver.origin == Origin::RpmFusion {
            "xorg-x11-drv-nvidia-cuda"
        } else {
            "nvidia-driver-cuda"
        }
    }

    fn source_path(&self, repository: &Repository, _: Arch) -> String {
        format!("/etc/yum.repos.d/cuda-{}.repo", repository.directory)
    }

    fn source_entry(
        &self,
        target: &Target,
        Endpoint { url, id, .. }: &Endpoint,
        holds: &DriverHolds,
    ) -> String {
        let key = files::KEY_ADDRESS;
        let excludes = holds::excluded_packages(target, holds)
            .map(|patterns| format!("excludepkgs={patterns}\n"))
            .unwrap_or_default();
        format!(
            "[{id}]\nname={id}\nbaseurl={url}\nenabled=1\ngpgcheck=1\ngpgkey={key}\npriority={BELOW_THE_OTHERS}\n{excludes}"
        )
    }

    fn key_file(&self, armoured: &str) -> Option<Vec<u8>> {
        Some(openpgp::unversioned(armoured).into_bytes())
    }

    fn checked_key_options(&self, id: &str) -> Vec<String> {
        vec![
            format!("--setopt={id}.gpgcheck=1"),
            format!("--setopt={id}.gpgkey={}", files::KEY_ADDRESS),
        ]
    }

    fn offline_options(&self) -> Vec<String> {
        vec![format!("--setopt=reposdir={}/sources", paths::OFFLINE_COPY)]
    }

    fn extra_repositories(&self, target: &Target, scope: Scope, needed_for: &str) -> Plan {
        repositories::add(target, scope, needed_for)
    }

    fn signed_driver_sources(&self, target: &Target) -> Plan {
        super::signed_driver::sources(target)
    }

    fn hold_driver(&self, target: &Target, holds: &DriverHolds, moment: Moment) -> Plan {
        holds::of_driver(target, holds, moment)
    }

    fn hold_in_source(
        &self,
        target: &Target,
        holds: &DriverHolds,
        source: &Source,
    ) -> Option<(Edit, &'static str)> {
        holds::in_source(target, holds, source)
    }

    fn hold_toolkits(&self, target: &Target, new_toolkit: Option<Cuda>) -> Plan {
        super::cccl::hold(target, new_toolkit)
    }

    fn hold_version(
        &self,
        target: &Target,
        hold: &VersionHold,
        transaction: &mut Transaction,
    ) -> HoldSteps {
        versions::hold_version(target, hold, transaction)
    }

    fn rules(&self, catalog: &Catalog, machine: &Machine) -> Vec<Rule> {
        super::rules::rules(catalog, machine)
    }

    fn own_locks(&self, setup: &Setup, products: &Products, product: &Product) -> Vec<String> {
        super::rules::locks_on(setup, products, product, |holder| *holder == Holder::Wizard)
    }

    fn marks_of_owner(&self, setup: &Setup, products: &Products, product: &Product) -> Vec<String> {
        super::rules::locks_on(setup, products, product, |holder| *holder != Holder::Wizard)
    }

    fn mark_again(&self, marks: Vec<String>) -> Action {
        Action::SetLines {
            path: files::VERSION_LOCKS.into(),
            add: marks,
            remove: Vec::new(),
        }
    }

    fn release_by_hand(&self, marks: &[String]) -> String {
        format!("sudo dnf versionlock delete {}", shell::join(marks))
    }

    fn restore_hold(&self, target: &Target, present: &OwnHold, earlier: &Install) -> HoldSteps {
        versions::restore_hold(target, present, earlier)
    }

    fn hold_build(&self, target: &Target, hold: &BuildHold, _: &mut Transaction) -> HoldSteps {
        versions::hold_build(target, hold)
    }

    fn hold_update(&self, target: &Target, hold: &UpdateHold) -> HoldSteps {
        versions::hold_update(target, hold)
    }

    fn add_own_source(
        &self,
        target: &Target,
        source: &OwnSource,
        key: SigningKey,
        _: &[&String],
    ) -> Plan {
        own_source::add(target, source, key)
    }

    fn match_held_packages(
        &self,
        target: &Target,
        cuda: Cuda,
        _: &[(&String, &String)],
        transaction: &mut Transaction,
    ) {
        let update = target.machine.packages.get(&cuda.package("cuda-libraries"));
        for package in transaction
            .install
            .iter_mut()
            .filter(|package| !package.name.contains("nvml"))
        {
            package.version = update.cloned();
        }
    }

    fn clear_old_driver(
        &self,
        target: &Target,
        choice: DriverChoice,
        transaction: &mut Transaction,
    ) {
        driver::clear_old(target, choice, transaction);
    }

    fn unlisted_fabric_manager(&self, _: u32) -> Vec<String> {
        words!["nvidia-fabric-manager"]
    }

    fn kernel_headers(&self, target: &Target, release: &str) -> Option<Package> {
        driver::kernel_headers(target, release)
    }

    fn build_tools(&self, target: &Target) -> Vec<Package> {
        driver::build_tools(target)
    }

    fn dkms_settings(&self, target: &Target, scope: Scope) -> Plan {
        driver::dkms_settings(target, scope)
    }

    fn complete(
        &self,
        machine: &Machine,
        change: &PackageChange,
        _: &mut Transaction,
    ) -> HoldSteps {
        removal::complete(machine, change)
    }

    fn take_back(&self, take_back: &TakeBack, transaction: Transaction) -> Plan {
        removal::take_back(take_back.change, transaction)
    }

    fn remove(&self, _: &Machine, names: Vec<String>, _: &BTreeMap<String, String>) -> Plan {
        removal::remove(names)
    }

    fn remove_last(&self, names: &mut Vec<String>) -> Plan {
        removal::remove_last(names)
    }

    fn spec(&self, package: &Package) -> String {
        super::arguments::spec(package)
    }

    fn command(&self, transaction: &Transaction) -> Vec<String> {
        let (verb, names) = if transaction.goal == Operation::UpgradeSystem {
            (words!["upgrade", "-y"], Vec::new())
        } else if transaction.goal == Operation::Reinstall {
            (words!["reinstall", "-y"], specs(transaction))
        } else if shell_script(transaction).is_some() {
            (words!["shell", "-y", "--noautoremove"], Vec::new())
        } else if transaction.install.is_empty() {
            (
                words!["remove", "-y", "--noautoremove"],
                transaction.remove.clone(),
            )
        } else if transaction.may_remove.is_empty() {
            (words!["install", "-y"], specs(transaction))
        } else {
            (
                words!["install", "-y", "--allowerasing"],
                specs(transaction),
            )
        };
        [words!["dnf"], verb, transaction.options.clone(), names].concat()
    }

    fn own_commands(&self, action: &Action) -> Vec<Vec<String>> {
        match action {
            Action::SelectStream {
                stream,
                resets,
                options,
                ..
            } => {
                let module = format!("nvidia-driver:{stream}");
                let select = words!["dnf", "module", "enable", "-y", module];
                let reset = resets.then(|| words!["dnf", "module", "reset", "-y", "nvidia-driver"]);
                reset
                    .into_iter()
                    .chain([select])
                    .map(|command| [command, options.clone()].concat())
                    .collect()
            }
            Action::SwitchRepository {
                id,
                enable,
                by_subscription,
            } => {
                let verb = if *enable { "enable" } else { "disable" };
                vec![if *by_subscription {
                    words!["subscription-manager", "repos", format!("--{verb}"), id]
                } else {
                    words!["dnf", "config-manager", format!("--set-{verb}d"), id]
                }]
            }
            _ => Vec::new(),
        }
    }

    fn rebuild_initramfs(&self) -> Vec<String> {
        words!["dracut", "--force", "--regenerate-all"]
    }

    fn initramfs(&self, kernel: &str) -> Initramfs {
        Initramfs {
            path: format!("/boot/initramfs-{kernel}.img"),
            lister: "lsinitrd",
            rebuild: words!["dracut", "--force", "--kver", kernel],
        }
    }

    fn statements(&self, bash: Bash, transaction: &Transaction) -> Vec<String> {
        let command = self.command(transaction);
        if let Some(package) = &transaction.signed_package {
            return with_signature_check(bash, &command, package);
        }
        let Some(script) = shell_script(transaction) else {
            return vec![bash.as_root(&command)];
        };
        // `dnf shell` goes on after an error and exits 0, so the download before it and the query after it do the checking.
        vec![
            bash.as_root(&download_command(transaction)),
            bash.write(&script, &bash.as_root(&command)),
            format!("rpm --query {}", shell::join(&specs(transaction))),
        ]
    }

    fn switch_statements(&self, bash: Bash, switch: &DriverSwitch) -> Vec<String> {
        super::switch::statements(bash, switch, self)
    }

    fn key_statements(&self, bash: Bash, path: &str) -> Vec<String> {
        vec![bash.copy("\"$work/key\"", path)]
    }

    fn package_of(&self, program: Program) -> &'static str {
        match program {
            Program::Find => "findutils",
            Program::Flock => "util-linux",
            Program::Gpg => "gnupg2",
            Program::Curl | Program::Jq | Program::Tar | Program::Xz => program.name(),
        }
    }

    fn install_by_hand(&self, Bash { sudo, .. }: Bash, packages: &str) -> String {
        format!("{sudo}dnf install -y --setopt=install_weak_deps=False {packages}")
    }

    fn ansible_module(&self, transaction: &Transaction) -> Option<AnsibleModule> {
        let mut arguments = if transaction.goal == Operation::UpgradeSystem {
            vec![
                ("name", AnsibleValue::Text("*")),
                ("state", AnsibleValue::Text("latest")),
            ]
        } else {
            vec![
                ("name", AnsibleValue::Packages(specs(transaction))),
                ("state", AnsibleValue::Text("present")),
            ]
        };
        if transaction.may_downgrade {
            arguments.push(("allow_downgrade", AnsibleValue::Yes));
        }
        if !transaction.may_remove.is_empty() {
            arguments.push(("allowerasing", AnsibleValue::Yes));
        }
        Some(AnsibleModule {
            name: "dnf",
            arguments,
        })
    }
}

/// What `dnf shell` is to read. It is dnf's only way to remove and install in one transaction.
pub fn shell_script(transaction: &Transaction) -> Option<String> {
    let remove = transaction.remove.join(" ");
    let install = specs(transaction).join(" ");
    (!remove.is_empty() && !install.is_empty())
        .then(|| format!("remove {remove}\ninstall {install}\nrun\n"))
}

pub fn download_command(transaction: &Transaction) -> Vec<String> {
    if shell_script(transaction).is_none() {
        return [Dnf.command(transaction), words!["--downloadonly"]].concat();
    }
    let download = words!["dnf", "install", "-y", "--downloadonly", "--allowerasing"];
    [download, transaction.options.clone(), specs(transaction)].concat()
}

/// The file that dnf installs is the one that was checked, against a database with no key but `$work/key`.
fn with_signature_check(bash: Bash, command: &[String], package: &SignedPackage) -> Vec<String> {
    let rpmkeys = "LC_ALL=C rpmkeys --dbpath \"$work/rpmdb\"";
    let word = |word: &String| {
        if *word == package.url {
            "\"$work/release.rpm\"".into()
        } else {
            quote(word)
        }
    };
    let words: Vec<String> = command.iter().map(word).collect();
    vec![
        format!(
            "curl -fsSL -o \"$work/release.rpm\" {}",
            quote(&package.url)
        ),
        format!("{rpmkeys} --import \"$work/key\""),
        format!("{rpmkeys} --checksig \"$work/release.rpm\" | grep ': digests signatures OK$'"),
        format!("{}{}", bash.sudo, words.join(" ")),
    ]
}
