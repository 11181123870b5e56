//! The remedies that `doctor --fix` may apply: none removes a package or changes a version.

use serde::{Deserialize, Serialize};

use super::Planner;
use crate::base::error::Result;
use crate::catalog::{Catalog, Version};
use crate::machine::{
    DriverAction, DriverChoice, Index, Machine, Origin, Request, Selection, Switch,
};
use crate::steps::{Plan, Scope, Transaction};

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

pub fn mend(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
    remedies: &[Remedy],
    index: Option<&Index>,
) -> Result<Plan> {
    let mut planner = Planner::new(catalog, machine, request, index)?;
    let driver = &machine.driver;
    if remedies.contains(&Remedy::BuildModule) {
        planner.build_missing_modules()?;
    }
    if remedies.contains(&Remedy::EvictRival) {
        planner.evict_rival();
    } else if remedies.contains(&Remedy::LoadModule) {
        planner.load_module();
    }
    let transactions_so_far = planner.plan.transactions().count();
    if remedies.contains(&Remedy::FabricManager) {
        planner.add_fabric_manager(Scope::Repair);
    }
    // All else that a remedy installs is the distribution's.
    let needs_nvidias_packages = planner.plan.transactions().count() > transactions_so_far
        && (driver.origin == Origin::Nvidia || machine.switch == Some(Switch::NvLink5));
    planner
        .plan
        .steps
        .iter_mut()
        .for_each(|step| step.scope = Scope::Repair);
    if let Some(toolkit) = machine
        .current_toolkit()
        .filter(|_| remedies.contains(&Remedy::Profile))
    {
        let compiler = Transaction::of(
            planner.missing(
                super::environment::host_compiler(catalog, machine, toolkit.version)
                    .filter(|name| name != "g++"),
            ),
        );
        planner.install_packages(
            Scope::Toolkit,
            "Install a compiler that nvcc accepts",
            "The default one stays as it is.",
            compiler,
        );
        let has_archive = machine.has_cudnn_archive();
        planner.activate(Scope::Toolkit, toolkit.version, false, Some(has_archive));
    }
    let action = if driver.is_installed() {
        DriverAction::Keep
    } else {
        DriverAction::None
    };
    let kept = DriverChoice {
        action,
        branch: driver.version.map(Version::major),
        modules: driver.modules,
        from_ubuntu: false,
    };
    if planner.plan.transactions().next().is_none() && !remedies.contains(&Remedy::Groundwork) {
        return planner.finish();
    }
    planner.with_groundwork(
        &Selection {
            driver: kept,
            ..Selection::default()
        },
        needs_nvidias_packages,
    )
}

impl Planner<'_> {
    fn build_missing_modules(&mut self) -> Result<()> {
        let driver = &self.machine.driver;
        let modules = [driver.module_on_disk, driver.module_for_next_boot];
        let kernels = self.kernels().into_iter().zip(modules);
        let kernels: Vec<&str> = kernels
            .filter(|(_, module)| module.is_none())
            .map(|(kernel, _)| kernel)
            .collect();
        let mut tools = Transaction::of(self.build_tools(&kernels)?);
        self.announce_kernel_with_headers(&mut tools);
        let reason = "DKMS builds nothing without them.";
        self.install_packages(
            Scope::Repair,
            "Install the kernel's headers and compiler",
            reason,
            tools,
        );
        self.point_dkms_at_the_kernels_compiler(Scope::Repair);
        for kernel in kernels {
            self.build_module(Scope::Repair, kernel, "");
            if let Some(version) = driver.version {
                self.confirm_module(Scope::Repair, version.major(), kernel);
            }
        }
        Ok(())
    }
}
