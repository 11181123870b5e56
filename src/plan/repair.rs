//! The remedies that `doctor --fix` may apply: none removes a package or changes a version.

use serde::{Deserialize, Serialize};

use super::environment::older_compiler_package;
use super::repository::Need;
use super::{activate, driver, fabric_manager, groundwork, kernel, missing_files};
use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::machine::{DriverChoice, Index, Machine, Origin, Request, Switch};
use crate::steps::{Plan, Scope, Target, Transaction};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Sources and an interrupted dpkg, which every plan repairs first.
    Groundwork,
    BuildModule,
    LoadModule,
    #[serde(rename = "evict_rival")]
    BlacklistConflictingDriver,
    FabricManager,
    Profile,
    MissingFiles,
}

pub fn repair(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
    remedies: &[Remedy],
    index: Option<&Index>,
) -> Result<Plan> {
    let target = &super::target(catalog, machine, request, index)?;
    let mut work = Plan::default();
    let mut need = Need::RepairsOnly;
    if remedies.contains(&Remedy::BuildModule) {
        work.append(build_missing_modules(target)?);
    }
    if remedies.contains(&Remedy::BlacklistConflictingDriver) {
        work.append(driver::blacklist_conflicting_driver(target, Scope::Repair));
    } else if remedies.contains(&Remedy::LoadModule) {
        work.append(driver::load_module(target, Scope::Repair));
    }
    if remedies.contains(&Remedy::FabricManager) {
        let steps = fabric_manager::for_kept_driver(target, None, Scope::Repair);
        // All else that a remedy installs is the distribution's.
        if steps.has_transactions()
            && (machine.driver.origin == Origin::Nvidia || machine.switch == Some(Switch::NvLink5))
        {
            need = Need::Packages;
        }
        work.append(steps);
    }
    if remedies.contains(&Remedy::MissingFiles) {
        work.append(missing_files::of_installs(target, |_| true));
        if work.has_transactions() {
            need = Need::Packages;
        }
        work.append(missing_files::of_archives(target));
        super::archives::require_trusted_manifests(&work)?;
    }
    if let Some(toolkit) = machine.current_toolkit()
        && remedies.contains(&Remedy::Profile)
    {
        let compiler = Transaction::of(target.missing(older_compiler_package(
            catalog,
            machine,
            toolkit.version,
        )));
        work.append(target.install(
            Scope::Toolkit,
            "Install a compiler that nvcc accepts",
            "The default compiler does not change.",
            compiler,
        ));
        work.append(activate::installed(target, toolkit));
    }
    if !work.has_transactions() && !remedies.contains(&Remedy::Groundwork) {
        return groundwork::finish(target, work);
    }
    groundwork::with_groundwork(target, DriverChoice::keeping(&machine.driver), work, need)
}

fn build_missing_modules(target: &Target) -> Result<Plan> {
    let driver = &target.machine.driver;
    let modules = kernel::running_and_next(target)
        .into_iter()
        .zip([driver.module_on_disk, driver.module_for_next_boot]);
    let kernels: Vec<&str> = modules
        .filter(|(_, module)| module.is_none())
        .map(|(kernel, _)| kernel)
        .collect();
    let tools = kernel::build_tools(target, &kernels)?;
    let mut plan = Plan {
        risks: kernel::risk_of(&tools).into_iter().collect(),
        ..Plan::default()
    };
    plan.append(target.install(
        Scope::Repair,
        "Install the kernel's headers and compiler",
        "DKMS cannot build the driver's module without them.",
        tools,
    ));
    plan.append(super::syntax(target).dkms_settings(target, Scope::Repair));
    for release in kernels {
        plan.append(kernel::build_module(Scope::Repair, release, ""));
        if let Some(version) = driver.version {
            plan.append(kernel::confirm_module(
                target,
                Scope::Repair,
                version.major(),
                release,
            ));
        }
    }
    Ok(plan)
}
