//! What can be wrong with a machine.

use std::fmt;

use super::sources::{SourceFault, fault_id};
use crate::catalog::Cuda;
use crate::choose::Problem;

#[derive(Clone, Debug)]
pub enum Cause {
    Source(SourceFault),
    SigningKey,
    KeyringWithoutSource,
    DpkgInterrupted,
    JetsonServerSource,
    NoDriver,
    DriverDoesNotFit(Problem),
    ModuleMissing { kernel: String },
    ModuleMissingNextBoot { kernel: String },
    DriverMismatch,
    SecureBoot,
    ConflictingDriver { name: String },
    DriverNotLoaded,
    DriverInWsl,
    RunfileAndPackages,
    MixedPackages,
    FabricManagerVersion,
    FabricManagerMissing,
    ToolkitDoesNotFit(Problem),
    CudnnFlavour { built_for: u32, active: Cuda },
    CudnnDoesNotFit(Problem),
    NvccShadowed(Cuda),
    NvccOffPath,
    CompilerTooNew(Cuda),
    LibraryPath,
}

impl Cause {
    /// Its name in `doctor --json`, which scripts rely on.
    pub fn id(&self) -> &'static str {
        match self {
            Self::Source(fault) => fault_id(*fault),
            Self::SigningKey => "source-key",
            Self::KeyringWithoutSource => "keyring-without-source",
            Self::DpkgInterrupted => "dpkg-interrupted",
            Self::JetsonServerSource => "jetson-server-source",
            Self::NoDriver => "no-driver",
            Self::DriverDoesNotFit(_) => "driver-does-not-fit",
            Self::ModuleMissing { .. } => "module-missing",
            Self::ModuleMissingNextBoot { .. } => "module-missing-next-boot",
            Self::DriverMismatch => "driver-mismatch",
            Self::SecureBoot => "secure-boot",
            Self::ConflictingDriver { .. } => "rival-driver",
            Self::DriverNotLoaded => "driver-not-loaded",
            Self::DriverInWsl => "driver-in-wsl",
            Self::RunfileAndPackages | Self::MixedPackages => "mixed-origins",
            Self::FabricManagerVersion => "fabric-manager-version",
            Self::FabricManagerMissing => "fabric-manager",
            Self::ToolkitDoesNotFit(Problem::GlibcTooNew { .. }) => "glibc-too-new",
            Self::ToolkitDoesNotFit(_) => "toolkit-does-not-fit",
            Self::CudnnFlavour { .. } => "cudnn-flavour",
            Self::CudnnDoesNotFit(_) => "cudnn-does-not-fit",
            Self::NvccShadowed(_) => "nvcc-shadowed",
            Self::NvccOffPath => "nvcc-off-path",
            Self::CompilerTooNew(_) => "compiler-too-new",
            Self::LibraryPath => "library-path",
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source(fault) => write!(f, "an NVIDIA source {}", fault.clause()),
            Self::SigningKey => {
                f.write_str("NVIDIA's signing key is missing or is not this release's")
            }
            Self::KeyringWithoutSource => {
                f.write_str("cuda-keyring is installed, but its source is gone or disabled")
            }
            Self::DpkgInterrupted => f.write_str("dpkg was interrupted"),
            Self::JetsonServerSource => f.write_str(
                "this Jetson has the repository for Arm servers, whose CUDA cannot run on it",
            ),
            Self::NoDriver => f.write_str("no NVIDIA driver is installed"),
            Self::DriverDoesNotFit(problem)
            | Self::ToolkitDoesNotFit(problem)
            | Self::CudnnDoesNotFit(problem) => write!(f, "{problem}"),
            Self::ModuleMissing { kernel } | Self::ModuleMissingNextBoot { kernel } => {
                write!(f, "the driver has no kernel module for {kernel}")
            }
            Self::DriverMismatch => {
                f.write_str("the driver's library and its loaded module are different versions")
            }
            Self::SecureBoot => f.write_str("Secure Boot rejects the driver's module"),
            Self::ConflictingDriver { name } => write!(f, "{name} holds the GPU"),
            Self::DriverNotLoaded => f.write_str("the driver is installed but not loaded"),
            Self::DriverInWsl => {
                f.write_str("Linux driver packages hide the libraries that Windows provides")
            }
            Self::RunfileAndPackages => {
                f.write_str("a runfile driver and driver packages are both installed")
            }
            Self::MixedPackages => {
                f.write_str("the driver's packages come from different builds or origins")
            }
            Self::FabricManagerVersion => {
                f.write_str("Fabric Manager is not at the driver's version")
            }
            Self::FabricManagerMissing => f.write_str("Fabric Manager is missing or not enabled"),
            Self::CudnnFlavour { built_for, active } => write!(
                f,
                "cuDNN is built for CUDA {built_for}, but the active toolkit is CUDA {active}"
            ),
            Self::NvccShadowed(cuda) => write!(f, "another nvcc hides that of CUDA {cuda}"),
            Self::NvccOffPath => f.write_str("nvcc is not on PATH"),
            Self::CompilerTooNew(cuda) => write!(
                f,
                "the default compiler is too new for the nvcc of CUDA {cuda}"
            ),
            Self::LibraryPath => f.write_str("LD_LIBRARY_PATH hides a library"),
        }
    }
}
