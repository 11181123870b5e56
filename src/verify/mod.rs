//! Proving an install. A check that could not run is skipped, and never counts as passed.

mod check;
mod compiler;
mod components;
mod failure;
mod frameworks;
mod gpus;
mod kernel;
mod libraries;

use std::process::Command;

pub use check::{Check, Skip, Status};
pub use compiler::sample as verify_sample;
pub use components::check as verify_component;
use failure::Failure;
pub use frameworks::check as verify_frameworks;
pub use gpus::excuse_programs;

use crate::base::host::Host;
use crate::catalog::{Catalog, Cuda, Version};
use crate::doctor;
use crate::machine::{Contents, DriverState, Machine, Origin};
use crate::plan::environment::Environment;

/// The toolkit and cuDNN that are supposed to be there.
pub struct Expected {
    cuda: Cuda,
    home: String,
    cudnn: Option<Version>,
    environment: Environment,
}

impl Expected {
    /// The active toolkit, with `cudnn` or else the installed one.
    pub fn on_system(catalog: &Catalog, machine: &Machine, cudnn: Option<Version>) -> Option<Self> {
        let toolkit = machine.current_toolkit()?;
        let has_archive = machine.has_cudnn_archive();
        Some(Self {
            cuda: toolkit.version,
            home: toolkit.home.clone(),
            cudnn: cudnn.or(machine.cudnn.first().map(|cudnn| cudnn.version)),
            environment: Environment::of_system(
                catalog,
                machine,
                toolkit.version,
                &toolkit.home,
                has_archive,
            ),
        })
    }

    pub fn in_prefix(
        catalog: &Catalog,
        machine: &Machine,
        prefix: &str,
        contents: &Contents,
    ) -> Self {
        Self {
            cuda: contents.cuda,
            home: prefix.into(),
            cudnn: contents.cudnn,
            environment: Environment::of_prefix(catalog, machine, contents.cuda, prefix),
        }
    }

    /// Gives `command` the variables of a new login shell.
    fn in_login(&self, host: &Host, mut command: Command) -> Command {
        for (name, folder) in &self.environment.prepend {
            let rest = host.variable(name);
            command.env(
                name,
                rest.map_or(folder.clone(), |rest| format!("{folder}:{rest}")),
            );
        }
        command.envs(self.environment.set.iter().cloned());
        command
    }
}

/// The checks that every install gets.
pub fn verify(
    host: &Host,
    catalog: &Catalog,
    machine: &Machine,
    expected: Option<&Expected>,
) -> Vec<Check> {
    let mut checks = vec![driver(host, catalog, machine)];
    // Otherwise the convolution proves the driver too.
    if expected.is_none_or(|expected| expected.cudnn.is_none()) {
        checks.extend(kernel::check(host, machine));
    }
    if let Some(expected) = expected {
        checks.extend(libraries::check(host, machine, expected));
        checks.extend(compiler::kernel(host, machine, expected));
    }
    checks
}

fn driver(host: &Host, catalog: &Catalog, machine: &Machine) -> Check {
    const NAME: &str = "Driver";
    let driver = &machine.driver;
    if !machine.has_gpu {
        return Check::skipped(NAME, Skip::NoGpu);
    }
    let findings = doctor::driver_findings(host, catalog, machine);
    if let Some(finding) = findings
        .into_iter()
        .find(|finding| !finding.concerns_next_boot)
    {
        return Check::failed(NAME, Failure::Driver(Box::new(finding)));
    }
    let (DriverState::Loaded, Some(loaded)) = (driver.state, driver.loaded) else {
        return Check::skipped(NAME, Skip::DriverUnreadable);
    };
    if driver.origin == Origin::Host {
        return Check::passed(
            NAME,
            format!("{loaded} is loaded; its module belongs to the host"),
        );
    }
    if driver.module_on_disk.is_none() || driver.library.is_none() {
        return Check::skipped(NAME, Skip::DriverUnreadable);
    }
    Check::passed(
        NAME,
        format!("the loaded module, the module on disk and the library are all {loaded}"),
    )
}
