//! Proving an install. A check that could not run is skipped, and never counts as passed.

mod child;
mod compiler;
mod explain;
mod ffi;
mod libraries;
pub mod probe;

use std::fmt;

use serde::Serialize;

use super::doctor;
use crate::base::host::Host;
use crate::base::text;
use crate::catalog::{Catalog, Cuda, Version};
use crate::machine::{Contents, DriverState, Machine, Origin};
use crate::plan::environment::Environment;

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub status: Status,
    pub detail: String,
    pub next_step: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
}

impl Check {
    fn passed(name: &str, detail: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            status: Status::Passed,
            detail: detail.into(),
            next_step: None,
        }
    }

    fn skipped(name: &str, why: impl Into<String>) -> Self {
        Self {
            status: Status::Skipped,
            ..Self::passed(name, why)
        }
    }

    fn failed(name: &str, (cause, next_step): (String, String)) -> Self {
        Self {
            status: Status::Failed,
            next_step: Some(next_step),
            ..Self::passed(name, cause)
        }
    }
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "FAILED",
            Self::Skipped => "skipped",
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:8} {}: {}",
            self.status.word(),
            self.name,
            text::printable(&self.detail)
        )?;
        self.next_step
            .iter()
            .try_for_each(|step| write!(f, "\n{:8} next: {}", "", text::printable(step)))
    }
}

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
}

pub fn verify(
    host: &Host,
    catalog: &Catalog,
    machine: &Machine,
    expected: Option<&Expected>,
    with_samples: bool,
) -> Vec<Check> {
    let mut checks = vec![driver(host, catalog, machine)];
    let Some(expected) = expected else {
        checks.extend(
            [libraries::LIBRARIES, libraries::CONVOLUTION]
                .map(|name| Check::skipped(name, "no CUDA toolkit is installed")),
        );
        return checks;
    };
    checks.extend(libraries::check(host, machine, expected));
    checks.extend(compiler::kernel(host, machine, expected));
    checks.extend(with_samples.then(|| compiler::sample(host, machine, expected)));
    checks
}

fn driver(host: &Host, catalog: &Catalog, machine: &Machine) -> Check {
    const NAME: &str = "Driver";
    let driver = &machine.driver;
    if !machine.has_gpu {
        return Check::skipped(NAME, "this machine has no NVIDIA GPU");
    }
    if let Some(finding) = doctor::driver_findings(host, catalog, machine)
        .into_iter()
        .find(|finding| !finding.concerns_next_boot)
    {
        return Check::failed(
            NAME,
            (
                format!("{} ({})", finding.cause, finding.evidence),
                finding.remedy,
            ),
        );
    }
    match (driver.state, driver.loaded) {
        (DriverState::Loaded, Some(loaded)) if driver.origin == Origin::Host => Check::passed(
            NAME,
            format!("{loaded} is loaded; its module belongs to the host"),
        ),
        (DriverState::Loaded, Some(loaded))
            if driver.module_on_disk.is_some() && driver.library.is_some() =>
        {
            Check::passed(
                NAME,
                format!("the loaded module, the module on disk and the library are all {loaded}"),
            )
        }
        _ => Check::skipped(
            NAME,
            "the version of its module or library could not be read",
        ),
    }
}
