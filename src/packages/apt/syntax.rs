//! apt's files and command lines.

use std::collections::BTreeMap;

use super::super::syntax::{
    AnsibleModule, AnsibleValue, Conventions, Initramfs, PackageSyntax, Program, TakeBack,
};
use super::{Apt, driver, files, holds, own_source, preferences, removal, versions};
use crate::base::shell::{self, Bash};
use crate::base::{openpgp, paths};
use crate::catalog::{Catalog, Cuda, OwnSource, Repository};
use crate::machine::{
    Arch, DriverChoice, Install, Machine, OwnHold, PackageChange, Product, Products, Rule, Setup,
};
use crate::steps::{
    Action, BuildHold, DriverHolds, DriverSwitch, Endpoint, HoldSteps, Moment, Operation, Package,
    Plan, Scope, SigningKey, Target, Transaction, UpdateHold, VersionHold,
};
use crate::words;

static CONVENTIONS: Conventions = Conventions {
    program: "apt-get",
    tools: &["apt-get", "apt-mark", "dpkg"],
    develop: "dev",
    built_with: "+cuda",
    installer_key_ending: "-keyring.gpg",
    key_path: files::KEYRING,
    key_reference: files::KEYRING,
    hold_folder: Some(files::PINS),
    certificates: Some(("/etc/ssl/certs/ca-certificates.crt", "ca-certificates")),
    lock_plugin: None,
    versioned_kernel_packages: &[],
    needed_by_dkms: &["g++"],
    has_key_per_source: true,
    needs_refresh: true,
    has_kernel_flavours: true,
    revision_marks_origin: true,
    unattended: &["DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1"],
    remove_by_hand: "sudo apt-get purge",
    list_installed: "dpkg-query --show",
    list_repositories: "apt-cache policy",
    clean: "apt-get clean; rm -rf /var/lib/apt/lists/*",
    upgrade_by_hand: "sudo apt-get update && sudo apt-get dist-upgrade",
    install_by_hand: "sudo apt-get install",
    python_environments: Some("python3-venv"),
};

impl PackageSyntax for Apt {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn libcuda_package(&self, _: &Machine) -> &'static str {
        "libcuda1"
    }

    fn source_path(&self, repository: &Repository, arch: Arch) -> String {
        format!(
            "/etc/apt/sources.list.d/cuda-{}-{}.list",
            repository.directory,
            arch.directory()
        )
    }

    /// Byte for byte what cuda-keyring ships, or installing that package later would stop at a prompt.
    fn source_entry(&self, _: &Target, endpoint: &Endpoint, _: &DriverHolds) -> String {
        format!("deb [signed-by={}] {}/ /\n", files::KEYRING, endpoint.url)
    }

    fn key_file(&self, armoured: &str) -> Option<Vec<u8>> {
        openpgp::dearmor(armoured)
    }

    fn offline_options(&self) -> Vec<String> {
        words!["-c", format!("{}/apt.conf", paths::OFFLINE_COPY)]
    }

    fn hold_driver(&self, target: &Target, holds: &DriverHolds, moment: Moment) -> Plan {
        holds::of_driver(target, holds, moment)
    }

    fn hold_packages(&self, target: &Target, choice: DriverChoice) -> Transaction {
        holds::pinning_packages(target, choice)
    }

    fn hold_version(
        &self,
        target: &Target,
        hold: &VersionHold,
        transaction: &mut Transaction,
    ) -> HoldSteps {
        versions::hold_version(target, hold, transaction)
    }

    fn rules(&self, _: &Catalog, machine: &Machine) -> Vec<Rule> {
        preferences::rules(machine)
    }

    fn hold_file(&self, product: &Product) -> Option<String> {
        Some(files::pin_of(product))
    }

    fn marks_of_owner(&self, setup: &Setup, products: &Products, product: &Product) -> Vec<String> {
        let mut held = setup.held_packages.clone();
        held.retain(|name| products.part_of(name, "").as_ref() == Some(product));
        held
    }

    fn mark_again(&self, marks: Vec<String>) -> Action {
        Action::run([words!["apt-mark", "hold"], marks].concat())
    }

    fn release_by_hand(&self, marks: &[String]) -> String {
        format!("sudo apt-mark unhold {}", shell::join(marks))
    }

    fn restore_hold(&self, target: &Target, present: &OwnHold, earlier: &Install) -> HoldSteps {
        versions::restore_hold(target, present, earlier)
    }

    fn guard(&self, target: &Target) -> Option<(&'static str, String)> {
        Some(holds::without_driver(target))
    }

    fn hold_build(
        &self,
        target: &Target,
        hold: &BuildHold,
        transaction: &mut Transaction,
    ) -> HoldSteps {
        versions::hold_build(target, hold, transaction)
    }

    fn hold_update(&self, target: &Target, hold: &UpdateHold) -> HoldSteps {
        versions::hold_update(target, hold)
    }

    fn add_own_source(
        &self,
        target: &Target,
        source: &OwnSource,
        key: SigningKey,
        packages: &[&String],
    ) -> Plan {
        own_source::add(target, source, key, packages)
    }

    fn match_held_packages(
        &self,
        target: &Target,
        cuda: Cuda,
        held: &[(&String, &String)],
        transaction: &mut Transaction,
    ) {
        transaction.pin = Some(holds::matching_held_packages(target, cuda, held));
    }

    fn clear_old_driver(
        &self,
        target: &Target,
        choice: DriverChoice,
        transaction: &mut Transaction,
    ) {
        driver::clear_old(target, choice, transaction);
    }

    fn unlisted_fabric_manager(&self, branch: u32) -> Vec<String> {
        words![
            format!("nvidia-fabricmanager-{branch}"),
            format!("libnvidia-nscq-{branch}")
        ]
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

    fn unblock(&self, machine: &Machine, discarded: Vec<String>) -> Plan {
        removal::unblock(machine, discarded)
    }

    fn complete(
        &self,
        machine: &Machine,
        change: &PackageChange,
        transaction: &mut Transaction,
    ) -> HoldSteps {
        removal::allow_any_move(transaction);
        transaction.pin = removal::past_half_unpacked(machine, change);
        HoldSteps::default()
    }

    fn take_back(&self, take_back: &TakeBack, transaction: Transaction) -> Plan {
        removal::take_back(take_back, transaction)
    }

    fn remove(
        &self,
        machine: &Machine,
        names: Vec<String>,
        edited: &BTreeMap<String, String>,
    ) -> Plan {
        removal::remove(machine, names, edited)
    }

    fn spec(&self, package: &Package) -> String {
        match &package.version {
            Some(version) => format!("{}={version}", package.name),
            None => package.name.clone(),
        }
    }

    fn command(&self, transaction: &Transaction) -> Vec<String> {
        let mut command = match transaction.goal {
            Operation::Packages if transaction.only_removes() => {
                return removal_command(transaction);
            }
            Operation::Packages => words!["apt-get", "install", "-y"],
            Operation::UpgradeSystem => words![
                "apt-get",
                "dist-upgrade",
                "-y",
                "-o",
                "Dpkg::Options::=--force-confold"
            ],
            Operation::Reinstall => words!["apt-get", "install", "-y", "--reinstall"],
            Operation::FixBroken => words!["apt-get", "install", "-y", "--fix-broken"],
        };
        let removals = if transaction.removes_nothing() {
            "--no-remove"
        } else {
            "--no-auto-remove"
        };
        command.push(removals.into());
        if transaction.may_downgrade {
            command.push("--allow-downgrades".into());
        }
        command.extend(transaction.options.iter().cloned());
        command.extend(transaction.install.iter().map(|package| self.spec(package)));
        command.extend(transaction.remove.iter().map(|name| format!("{name}-")));
        command
    }

    fn own_commands(&self, action: &Action) -> Vec<Vec<String>> {
        match action {
            Action::Refresh => vec![words!["apt-get", "update"]],
            _ => Vec::new(),
        }
    }

    fn rebuild_initramfs(&self) -> Vec<String> {
        words!["update-initramfs", "-u", "-k", "all"]
    }

    fn initramfs(&self, kernel: &str) -> Initramfs {
        Initramfs {
            path: format!("/boot/initrd.img-{kernel}"),
            lister: "lsinitramfs",
            rebuild: words!["update-initramfs", "-u", "-k", kernel],
        }
    }

    fn statements(&self, bash: Bash, transaction: &Transaction) -> Vec<String> {
        let command = bash.as_root(&self.command(transaction));
        match &transaction.pin {
            Some(pin) => super::switch::with_own_pin(bash, &command, pin, &transaction.replace),
            None => vec![command],
        }
    }

    fn switch_statements(&self, bash: Bash, switch: &DriverSwitch) -> Vec<String> {
        super::switch::statements(bash, switch, self)
    }

    fn key_statements(&self, bash: Bash, path: &str) -> Vec<String> {
        vec![
            "grep -Ev '^[-=]|:' \"$work/key\" | base64 -d >\"$work/key.gpg\"".into(),
            bash.copy("\"$work/key.gpg\"", path),
        ]
    }

    fn package_of(&self, program: Program) -> &'static str {
        match program {
            Program::Find => "findutils",
            Program::Flock => "util-linux",
            Program::Xz => "xz-utils",
            Program::Curl | Program::Gpg | Program::Jq | Program::Tar => program.name(),
        }
    }

    fn install_by_hand(&self, Bash { sudo, .. }: Bash, packages: &str) -> String {
        format!("{sudo}apt-get update; {sudo}apt-get install -y --no-install-recommends {packages}")
    }

    fn ansible_module(&self, transaction: &Transaction) -> Option<AnsibleModule> {
        // The module finds a named version by a pin of its own, which ours outrank. Only two of ours prefer that same version.
        let is_found =
            |package: &Package| package.version.is_none() || package.name.starts_with("libcudnn");
        if transaction.driver_branch.is_none() && !transaction.install.iter().all(is_found) {
            return None;
        }
        let specs = transaction.install.iter().map(|package| self.spec(package));
        let mut arguments = match transaction.goal {
            Operation::UpgradeSystem => vec![("upgrade", AnsibleValue::Text("dist"))],
            Operation::FixBroken => vec![("state", AnsibleValue::Text("fixed"))],
            Operation::Packages | Operation::Reinstall => vec![
                ("name", AnsibleValue::Packages(specs.collect())),
                ("state", AnsibleValue::Text("present")),
            ],
        };
        if transaction.may_downgrade {
            arguments.push(("allow_downgrade", AnsibleValue::Yes));
        }
        if transaction.removes_nothing() {
            arguments.push(("fail_on_autoremove", AnsibleValue::Yes));
        }
        Some(AnsibleModule {
            name: "apt",
            arguments,
        })
    }
}

fn removal_command(transaction: &Transaction) -> Vec<String> {
    let verb = if transaction.keeps_configuration {
        "remove"
    } else {
        "purge"
    };
    [
        words!["apt-get", verb, "-y", "--no-auto-remove"],
        transaction.options.clone(),
        transaction.remove.clone(),
    ]
    .concat()
}
