//! Driver packages that do not belong together, or on this machine at all.

use super::{Cause, Finding, remove_command};
use crate::base::text;
use crate::catalog::{Catalog, Version};
use crate::machine::{DriverState, Machine, Origin, Platform, names};

/// One of the packages that make up the driver itself.
#[derive(Clone, Copy)]
struct CorePackage<'a> {
    name: &'a str,
    version: &'a str,
    branch: u32,
}

pub fn finding(catalog: &Catalog, machine: &Machine) -> Option<Finding> {
    let packages = core_packages(catalog, machine);
    let builds = one_of_each_build(&packages);
    let names: Vec<&str> = packages.iter().map(|package| package.name).collect();
    let remove = format!("`{} {}`", remove_command(catalog, machine), names.join(" "));
    let evidence = text::list(
        builds
            .iter()
            .map(|package| format!("{} {}", package.name, package.version)),
        "and",
    );
    if machine.platform == Platform::Wsl2 && !packages.is_empty() {
        return Some(Finding::new(Cause::DriverInWsl, evidence, remove));
    }
    let driver = &machine.driver;
    if driver.origin == Origin::Runfile
        && packages
            .iter()
            .any(|package| package.build() != driver.version)
    {
        return Some(
            Finding::new(
                Cause::RunfileAndPackages,
                format!("/usr/bin/nvidia-uninstall, and {evidence}"),
                format!(
                    "remove both with `sudo nvidia-uninstall` and {remove}, then run `cuda-wizard`"
                ),
            )
            .note_if(driver.state == DriverState::Loaded),
        );
    }
    let has_mixed_builds =
        builds.len() > 1 && builds_must_match(catalog, machine) && driver.origin != Origin::Host;
    if has_mixed_builds || has_rpm_fusion_and_nvidia(machine) {
        let is_harmless = driver.state == DriverState::Loaded
            && !packages.iter().any(|package| {
                package.build() != driver.loaded && package.runs_against_the_module()
            });
        return Some(
            Finding::new(
                Cause::MixedPackages,
                evidence,
                format!("run {remove}, then run `cuda-wizard`"),
            )
            .note_if(is_harmless),
        );
    }
    None
}

fn core_packages<'a>(catalog: &Catalog, machine: &'a Machine) -> Vec<CorePackage<'a>> {
    let manager = machine.manager(catalog);
    machine
        .packages
        .iter()
        .filter_map(|(name, version)| {
            let branch = catalog
                .driver_packages
                .core_version(catalog.format_of(manager), name, version)?
                .major();
            Some(CorePackage {
                name,
                version,
                branch,
            })
        })
        .collect()
}

fn one_of_each_build<'a>(packages: &[CorePackage<'a>]) -> Vec<CorePackage<'a>> {
    let mut builds = packages.to_vec();
    builds.retain(|package| !package.is_transitional());
    builds.sort_by_key(CorePackage::build);
    builds.dedup_by_key(|package| package.build());
    builds
}

fn builds_must_match(catalog: &Catalog, machine: &Machine) -> bool {
    crate::packages::syntax(machine.manager(catalog))
        .conventions()
        .revision_marks_origin
}

fn has_rpm_fusion_and_nvidia(machine: &Machine) -> bool {
    machine.driver.origin == Origin::RpmFusion
        && names::ONLY_IN_NVIDIAS_RPMS
            .iter()
            .any(|name| machine.has(name))
}

impl CorePackage<'_> {
    /// Without the revision: Debian builds the open modules from a source of their own, so one driver can have two.
    fn build(&self) -> Option<Version> {
        Version::leading(self.version)
    }

    fn runs_against_the_module(&self) -> bool {
        !self.is_transitional() && names::runs_against_the_module(self.name)
    }

    /// A retired branch's package only leads to its successor, at the successor's version or an older one.
    fn is_transitional(&self) -> bool {
        self.name
            .split('-')
            .filter_map(|part| part.parse::<u32>().ok())
            .any(|named| named != self.branch)
    }
}
