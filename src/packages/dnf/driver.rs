//! The rpms around a driver: the kernel's headers and compiler, and the old driver's packages.

use super::super::old_driver;
use crate::base::paths;
use crate::base::shell::KERNEL;
use crate::machine::DriverChoice;
use crate::steps::{HEADER, Package, Plan, Scope, Target, Transaction};

pub fn kernel_headers(target: &Target, release: &str) -> Option<Package> {
    for_kernel(target, headers_name(release).into(), release)
}

pub fn build_tools(target: &Target) -> Vec<Package> {
    let newest = target.newest_kernel();
    let headers = headers_name(newest);
    let is_upgrading = target.request.upgrade_system;
    let mut packages = Vec::new();
    if is_upgrading {
        packages.push(Package::named(headers));
    }
    // It is what brings headers along with every later kernel.
    let matched = format!("{headers}-matched");
    if target.repository.matched_headers && !is_uek(newest) && !target.machine.has(&matched) {
        packages.extend(if is_upgrading {
            Some(Package::named(matched))
        } else {
            for_kernel(target, matched, newest)
        });
    }
    let compiler = target.repository.distribution.compiler.clone();
    packages.extend(
        target.missing(
            ["kernel-headers".into(), compiler]
                .into_iter()
                .chain(gcc_toolset(target)),
        ),
    );
    packages
}

pub fn dkms_settings(target: &Target, scope: Scope) -> Plan {
    let Some(toolset) = gcc_toolset(target) else {
        return Plan::default();
    };
    let contents = format!("{HEADER}\nbuild_environment=\"/opt/rh/{toolset}/enable\"\n");
    let reason = "Oracle built this kernel with it, and the default compiler is too old.";
    target.write_file(
        scope,
        &format!("Tell DKMS to use {toolset}"),
        reason,
        paths::DKMS_SETTINGS,
        contents,
    )
}

fn for_kernel(target: &Target, name: String, release: &str) -> Option<Package> {
    let version = release.trim_end_matches("+64k");
    let is_offered = release == KERNEL
        || target.offers_version(&name, |offered| version.starts_with(&format!("{offered}.")));
    is_offered.then(|| Package::at(name, version))
}

fn gcc_toolset(target: &Target) -> Option<String> {
    let gcc = target.kernel_gcc()?;
    is_uek(target.running_kernel()).then(|| format!("gcc-toolset-{gcc}"))
}

fn headers_name(release: &str) -> &'static str {
    if is_uek(release) {
        "kernel-uek-devel"
    } else if release.ends_with("+64k") {
        "kernel-64k-devel"
    } else {
        "kernel-devel"
    }
}

fn is_uek(release: &str) -> bool {
    release.contains("uek")
}

pub fn clear_old(target: &Target, choice: DriverChoice, transaction: &mut Transaction) {
    let Some(branch) = choice.new_branch() else {
        return;
    };
    let is_on_branch = |version: &str| version.starts_with(&format!("{branch}."));
    let left_over = old_driver::left_over(target, transaction);
    for package in transaction
        .install
        .iter_mut()
        .filter(|package| package.name.contains("nvidia"))
    {
        // dnf leaves an installed package alone unless a version is named.
        if target.machine.has(&package.name) && target.offers_version(&package.name, is_on_branch) {
            package.version = Some(format!("{branch}.*"));
        }
    }
    for name in left_over {
        let is_offered = target.index.map_or(!name.contains("fabric"), |index| {
            index.has_version(name, is_on_branch)
        });
        if is_offered
            && old_driver::is_nvidias(target, name)
            && !old_driver::is_for_other_modules(name, choice)
        {
            transaction
                .install
                .push(Package::at(name, format!("{branch}.*")));
        }
        transaction.may_remove.push(name.clone());
    }
}
