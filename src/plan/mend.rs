//! The remedies that `doctor --fix` may apply: none removes a package or changes a version.

use serde::{Deserialize, Serialize};

use super::{Action, Plan, Planner, Scope, Transaction};
use crate::base::error::Result;
use crate::catalog::{Catalog, Version};
use crate::choose::{DriverAction, DriverChoice, Request, Selection};
use crate::machine::Machine;
use crate::words;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Sources and an interrupted dpkg, which every plan repairs first.
    Groundwork,
    BuildModule,
    LoadModule,
    EvictRival,
    FabricManager,
    Profile,
}

pub fn mend(catalog: &Catalog, machine: &Machine, request: &Request, remedies: &[Remedy]) -> Result<Plan> {
    let mut planner = Planner::new(catalog, machine, request, None)?;
    let driver = &machine.driver;
    if remedies.contains(&Remedy::BuildModule) {
        let tools = Transaction::of(planner.build_tools()?);
        planner.install_packages(
            Scope::Repair,
            "Install the kernel's headers and compiler",
            "DKMS builds nothing without them.",
            tools,
        );
        let kernels =
            machine.kernel.iter().flat_map(|kernel| [&kernel.release].into_iter().chain(&kernel.next_release));
        for kernel in kernels {
            planner.plan.push(
                Scope::Repair,
                format!("Build the module for {kernel}"),
                "",
                Action::run(words!["dkms", "autoinstall", "-k", kernel]),
            );
        }
        if let Some(branch) = driver.version.map(Version::major) {
            planner.plan.push(
                Scope::Repair,
                "Confirm that the kernel module exists",
                "",
                Action::ConfirmModule { branch },
            );
        }
    }
    if remedies.contains(&Remedy::EvictRival) {
        planner.evict_rival();
    } else if remedies.contains(&Remedy::LoadModule) {
        planner.load_module();
    }
    if remedies.contains(&Remedy::FabricManager) {
        planner.add_fabric_manager(Scope::Repair);
    }
    planner.plan.steps.iter_mut().for_each(|step| step.scope = Scope::Repair);
    if let Some(toolkit) = machine.current_toolkit().filter(|_| remedies.contains(&Remedy::Profile)) {
        let compiler = Transaction::of(planner.missing(
            super::environment::host_compiler(catalog, machine, toolkit.version).filter(|name| name != "g++"),
        ));
        planner.install_packages(
            Scope::Toolkit,
            "Install a compiler that nvcc accepts",
            "The default one stays as it is.",
            compiler,
        );
        let has_archive = machine.has_cudnn_archive();
        planner.activate(Scope::Toolkit, toolkit.version, false, Some(has_archive));
    }
    let action = if driver.is_installed() { DriverAction::Keep } else { DriverAction::None };
    let kept = DriverChoice {
        action,
        branch: driver.version.map(Version::major),
        modules: driver.modules,
        from_ubuntu: false,
    };
    if planner.plan.transactions().next().is_none() && !remedies.contains(&Remedy::Groundwork) {
        return Ok(planner.plan);
    }
    planner.with_groundwork(&Selection { driver: kept, ..Selection::default() })
}
