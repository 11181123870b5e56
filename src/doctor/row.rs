//! One row of the checklist.

use std::fmt;

use super::Finding;
use crate::machine::Platform;
use crate::python::Unreadable;

#[derive(Clone, Debug)]
pub struct Row {
    pub link: Link,
    pub examined: Examined,
}

/// In the order in which each depends on those before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Card,
    KernelModule,
    DeviceNodes,
    DriverLibraries,
    Loader,
    Toolkit,
    Cudnn,
    Variables,
    Python,
    Containers,
    PackageSources,
}

/// What the check of one link came to.
#[derive(Clone, Debug)]
pub struct Examined {
    /// What was seen, or why nothing could be.
    seen: Result<String, Skip>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Debug)]
pub enum Skip {
    NoGpu,
    OnlyForGuests,
    DriverDown,
    NoNodesYet,
    NotOn(Platform),
    NoLibcudaFound,
    NothingToLoad,
    NoToolkit,
    NoCudnn,
    NoPython,
    NoFramework(String),
    NoGpuFor(String),
    Unreadable(Unreadable),
    NoEngine,
    NoContainerToolkit,
    NoRepository,
}

impl Examined {
    pub(super) fn seen(what: impl Into<String>) -> Self {
        Self {
            seen: Ok(what.into()),
            findings: Vec::new(),
        }
    }

    pub(super) fn skipped(skip: Skip) -> Self {
        Self {
            seen: Err(skip),
            findings: Vec::new(),
        }
    }

    pub(super) fn with(mut self, findings: impl IntoIterator<Item = Finding>) -> Self {
        self.findings.extend(findings);
        self
    }
}

impl Row {
    pub fn problems(&self) -> impl Iterator<Item = &Finding> {
        self.examined
            .findings
            .iter()
            .filter(|finding| !finding.is_note)
    }

    pub fn status(&self) -> Status {
        match (self.problems().next(), &self.examined.seen) {
            (Some(_), _) => Status::Failed,
            (None, Ok(_)) => Status::Passed,
            (None, Err(_)) => Status::Skipped,
        }
    }

    pub fn detail(&self) -> String {
        match (self.problems().next(), &self.examined.seen) {
            (Some(problem), _) => problem.cause.to_string(),
            (None, Ok(seen)) => seen.clone(),
            (None, Err(skip)) => skip.to_string(),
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

impl Link {
    pub fn title(self) -> &'static str {
        match self {
            Self::Card => "Card",
            Self::KernelModule => "Kernel module",
            Self::DeviceNodes => "Device nodes",
            Self::DriverLibraries => "Driver libraries",
            Self::Loader => "Loader",
            Self::Toolkit => "Toolkit",
            Self::Cudnn => "cuDNN",
            Self::Variables => "Environment variables",
            Self::Python => "Python environment",
            Self::Containers => "Containers",
            Self::PackageSources => "Package sources",
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoGpu => f.write_str("no NVIDIA GPU was found"),
            Self::OnlyForGuests => f.write_str("every GPU is bound to vfio-pci, for virtual machines"),
            Self::DriverDown => f.write_str("the driver is not loaded"),
            Self::NoNodesYet => f.write_str("the first program that uses the GPU makes them; `cuda-wizard verify` is one"),
            Self::NotOn(platform) => write!(f, "this is not checked on {platform}"),
            Self::NoLibcudaFound => f.write_str("libcuda.so.1 is in none of the usual folders; `cuda-wizard verify` tries to load it"),
            Self::NothingToLoad => f.write_str("it finds none of CUDA's libraries"),
            Self::NoToolkit => f.write_str("none is installed, and most programs need none"),
            Self::NoCudnn => f.write_str("none is installed for the whole system"),
            Self::NoPython => f.write_str("no Python was found; `--python PATH` names one"),
            Self::NoFramework(environment) => write!(f, "{environment} has no GPU framework; `--python PATH` checks another"),
            Self::NoGpuFor(frameworks) => write!(f, "there is no GPU to check {frameworks} against"),
            Self::Unreadable(unreadable) => write!(f, "{unreadable}"),
            Self::NoEngine => f.write_str("neither Docker nor Podman is installed"),
            Self::NoContainerToolkit => f.write_str("containers get no GPU without NVIDIA's Container Toolkit; `cuda-wizard --for docker` adds it"),
            Self::NoRepository => f.write_str("NVIDIA has no repository for this system"),
        }
    }
}
