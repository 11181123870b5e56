//! The debs around a driver: the kernel's headers, and the old driver's packages.

use super::super::old_driver;
use super::pins::Pins;
use crate::base::shell::KERNEL;
use crate::machine::DriverChoice;
use crate::steps::{Package, Target, Transaction};
use crate::words;

pub fn kernel_headers(target: &Target, release: &str) -> Option<Package> {
    let prefixes: &[&str] = if is_proxmox(release) {
        &["proxmox", "pve"]
    } else {
        &["linux"]
    };
    let mut names = prefixes
        .iter()
        .map(|prefix| format!("{prefix}-headers-{release}"));
    names
        .find(|name| release == KERNEL || target.is_offered(name))
        .map(Package::named)
}

pub fn build_tools(target: &Target) -> Vec<Package> {
    let newest = target.newest_kernel();
    let mut names = Vec::new();
    if is_proxmox(newest) {
        let series = newest.split('.').take(2).collect::<Vec<_>>().join(".");
        names.extend([
            "proxmox-default-headers".into(),
            format!("proxmox-headers-{series}"),
        ]);
    } else {
        names.extend(
            target
                .kernel_flavour()
                .map(|flavour| format!("linux-headers-{flavour}")),
        );
    }
    names.extend(target.kernel_gcc().map(|gcc| format!("gcc-{gcc}")));
    names.retain(|name| target.is_offered(name));
    names
        .into_iter()
        .filter_map(|name| in_step_with_kernel(target, name))
        .collect()
}

/// apt takes a package from backports only when its version is named.
fn in_step_with_kernel(target: &Target, name: String) -> Option<Package> {
    let installed = target.machine.packages.get(&name);
    let image = target
        .machine
        .packages
        .get(&name.replace("linux-headers-", "linux-image-"));
    let backport = image.filter(|version| {
        version.contains("bpo") && target.offers_version(&name, |offered| offered == *version)
    });
    match backport {
        Some(version) => (installed != Some(version)).then(|| Package::at(name, version)),
        None => installed.is_none().then(|| Package::named(name)),
    }
}

fn is_proxmox(release: &str) -> bool {
    release.ends_with("-pve")
}

pub fn clear_old(target: &Target, choice: DriverChoice, transaction: &mut Transaction) {
    let Some(branch) = choice.new_branch() else {
        return;
    };
    let is_foreign = |name: &String| old_driver::is_nvidias(target, name) == choice.from_ubuntu;
    for name in old_driver::left_over(target, transaction) {
        // Other programs use this library, and Ubuntu's own settings program serves every branch.
        if name.contains("xnvctrl") || (name == "nvidia-settings" && !is_foreign(name)) {
            transaction.may_remove.push(name.clone());
        } else if old_driver::is_for_other_modules(name, choice)
            || is_for_other_edition(target, name, branch, choice)
        {
            transaction.remove.push(name.clone());
        } else {
            transaction.replace.push(name.clone());
        }
    }
    let mut foreign = target.old_driver_packages();
    foreign.retain(|(name, _)| is_foreign(name));
    let pins = Pins::of(target);
    transaction.pin = Some(if choice.from_ubuntu {
        pins.switching_to_the_distributions(choice, &foreign)
    } else {
        pins.switching_to_nvidias(choice, &foreign)
    });
    // The two origins, and Ubuntu's two editions, put the same files in packages that do not name each other.
    if !foreign.is_empty() || choice.from_ubuntu {
        transaction
            .options
            .extend(words!["-o", "Dpkg::Options::=--force-overwrite"]);
    }
}

/// Ubuntu's names say which branch they are of, and whether they are for servers.
fn is_for_other_edition(target: &Target, name: &str, branch: u32, choice: DriverChoice) -> bool {
    let Some(named) = name.split('-').find_map(|part| part.parse::<u32>().ok()) else {
        return false;
    };
    let wants_server = choice.from_ubuntu && target.wants_server_driver();
    let clashes = name.starts_with("nvidia-utils")
        && !choice.from_ubuntu
        && target
            .catalog
            .branch(branch)
            .is_some_and(|listed| listed.utils_conflict);
    named != branch || name.contains("-server") != wants_server || clashes
}
