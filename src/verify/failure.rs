//! Why a check failed, and what to do next.

use std::fmt;

use super::child::Finished;
use super::explain::{
    DOCTOR, {self},
};
use super::probe::Fault;
use crate::base::text;
use crate::catalog::{Cuda, Version};
use crate::doctor::Finding;

#[derive(Clone, Debug)]
pub enum Failure {
    Driver(Box<Finding>),
    OnGpu(Fault),
    Unloadable {
        cause: String,
    },
    OtherRuntime {
        path: String,
        expected: Cuda,
    },
    OtherCudnn {
        path: String,
        expected: Option<Version>,
    },
    CudnnFlavour {
        path: String,
        built_for: usize,
        expected: Cuda,
    },
    Loading(Finished),
    Convolution(Finished),
    GpuNotSeen,
    Build(Finished),
    Kernel(Finished),
    Sample(Finished),
}

impl Failure {
    pub fn next_step(&self) -> String {
        match self {
Self::Driver(finding) => finding.remedy.clone(), Self::OnGpu(fault) => explain::next_step(fault).into(),
Self::Unloadable { .. } | Self::Loading(_) => format!("run `sudo ldconfig`; if that does not help, {DOCTOR}"),
Self::OtherRuntime { .. } | Self::OtherCudnn { .. } => "`cuda-wizard doctor` shows what hides the expected one; LD_LIBRARY_PATH is the usual cause".into(),
Self::CudnnFlavour { expected, .. } => format!("`cuda-wizard --cuda {expected}` installs the right flavour"),
Self::Convolution(_) => DOCTOR.into(), Self::GpuNotSeen => "look for NVRM errors in `sudo dmesg`".into(), Self::Build(build) => explain::after_build(&build.output).into(),
Self::Kernel(_) => "if /tmp is mounted noexec, set TMPDIR to another folder".into(), Self::Sample(_) => "see the checks above for the cause".into() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Driver(finding) => write!(f, "{} ({})", finding.cause, finding.evidence),
            Self::OnGpu(fault) => f.write_str(&explain::cause(fault)),
            Self::Unloadable { cause } => write!(f, "the loader cannot open {cause}"),
            Self::OtherRuntime { path, expected } => write!(
                f,
                "the loader finds {path}, which is not the runtime of CUDA {expected}"
            ),
            Self::OtherCudnn { path, expected } => write!(
                f,
                "the loader finds {path}, which is not cuDNN {}",
                text::list(expected, "")
            ),
            Self::CudnnFlavour {
                path,
                built_for,
                expected,
            } => write!(
                f,
                "{path} is built for CUDA {built_for}, not {}",
                expected.major
            ),
            Self::Loading(probe) => write!(f, "loading them {}", probe.complaint()),
            Self::Convolution(probe) => write!(f, "the test {}", probe.complaint()),
            Self::GpuNotSeen => f.write_str("CUDA does not see it"),
            Self::Build(build) => write!(f, "the build {}", build.complaint()),
            Self::Kernel(run) => write!(f, "it {}", run.complaint()),
            Self::Sample(run) => write!(f, "it did not pass: {}", run.complaint()),
        }
    }
}
