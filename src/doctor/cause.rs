//! What can be wrong with a machine.

use std::fmt;

use super::examination::LIBCUDA;
use super::python::PythonFault;
use super::sources::{SourceFault, fault_id};
use crate::catalog::{Capability, Cuda, Version};
use crate::choose::Problem;
use crate::detect::loader::Route;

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
    FilesMissing(String),
    ToolkitDoesNotFit(Problem),
    CudnnFlavour { built_for: u32, active: Cuda },
    CudnnDoesNotFit(Problem),
    NvccShadowed(Cuda),
    NvccOffPath,
    CompilerTooNew(Cuda),
    NvccCannotBuild { cuda: Cuda, gpu: Capability },
    GpuNotStarted { name: String },
    ContainerWithoutGpu,
    ModuleBanned,
    NodeDenied,
    NodeMissing,
    NoLibcuda,
    CudaDoesNotStart,
    LibcudaOutOfReach,
    WrongLibrary { name: String, route: Route },
    GpusHidden,
    SomeGpusHidden,
    WrongHome(&'static str),
    Python(PythonFault),
    DockerSettingsMalformed,
    ContainerRuntimeMissing,
    ToolkitBesideSnap,
    DockerDesktop,
    DockerTooOld(Version),
    StaleCdiSpec,
    ContainerToolkitUnsafe,
    ContainerToolkitMixed,
    DockerNeedsRestart,
    NcclTooNew { cuda_major: u32 },
    PersistenceMissing,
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
            Self::FilesMissing(_) => "files-missing",
            Self::CudnnFlavour { .. } => "cudnn-flavour",
            Self::CudnnDoesNotFit(_) => "cudnn-does-not-fit",
            Self::NvccShadowed(_) => "nvcc-shadowed",
            Self::NvccOffPath => "nvcc-off-path",
            Self::CompilerTooNew(_) => "compiler-too-new",
            Self::NvccCannotBuild { .. } => "nvcc-cannot-build",
            Self::GpuNotStarted { .. } => "gpu-not-started",
            Self::ContainerWithoutGpu => "container-without-gpu",
            Self::ModuleBanned => "module-forbidden",
            Self::NodeDenied => "device-node-denied",
            Self::NodeMissing => "device-node-missing",
            Self::NoLibcuda => "no-libcuda",
            Self::CudaDoesNotStart => "cuda-does-not-start",
            Self::LibcudaOutOfReach => "libcuda-not-found",
            Self::WrongLibrary {
                route: Route::SearchPath,
                ..
            } => "library-path",
            Self::WrongLibrary {
                route: Route::System,
                ..
            } => "hidden-library",
            Self::GpusHidden | Self::SomeGpusHidden => "visible-devices",
            Self::WrongHome(_) => "cuda-home",
            Self::Python(fault) => fault.id(),
            Self::DockerSettingsMalformed => "docker-settings",
            Self::ContainerRuntimeMissing => "container-runtime-missing",
            Self::ToolkitBesideSnap => "toolkit-beside-snap",
            Self::DockerDesktop => "docker-desktop",
            Self::DockerTooOld(_) => "docker-too-old",
            Self::StaleCdiSpec => "stale-cdi-spec",
            Self::ContainerToolkitUnsafe => "container-toolkit-old",
            Self::ContainerToolkitMixed => "container-toolkit-mixed",
            Self::DockerNeedsRestart => "docker-needs-restart",
            Self::NcclTooNew { .. } => "nccl-too-new",
            Self::PersistenceMissing => "persistence-missing",
        }
    }

    /// Whether it explains why CUDA does not start.
    pub(super) fn stops_cuda(&self) -> bool {
        match self {
            Self::WrongLibrary { name, .. } => name == LIBCUDA,
            Self::GpuNotStarted { .. }
            | Self::DriverDoesNotFit(_)
            | Self::ModuleBanned
            | Self::NodeDenied
            | Self::DriverInWsl
            | Self::FabricManagerVersion
            | Self::FabricManagerMissing
            | Self::GpusHidden => true,
            _ => false,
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
            Self::ConflictingDriver { name } => write!(f, "{name} is using the GPU"),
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
            Self::FilesMissing(install) => write!(f, "files of {install} are gone"),
            Self::NvccShadowed(cuda) => write!(f, "another nvcc hides that of CUDA {cuda}"),
            Self::NvccOffPath => f.write_str("nvcc is not on PATH"),
            Self::CompilerTooNew(cuda) => write!(
                f,
                "the default compiler is too new for the nvcc of CUDA {cuda}"
            ),
            Self::NvccCannotBuild { cuda, gpu } => write!(
                f,
                "nvcc {cuda} cannot build for this GPU, of compute capability {gpu}"
            ),
            Self::GpuNotStarted { name } => write!(f, "the driver has not started the {name}"),
            Self::ContainerWithoutGpu => f.write_str("this container was started without a GPU"),
            Self::ModuleBanned => f.write_str("a setting forbids the driver's kernel module"),
            Self::NodeDenied => f.write_str("this user may not use the GPU"),
            Self::NodeMissing => f.write_str("the device node that CUDA needs is missing"),
            Self::NoLibcuda => f.write_str("the driver's CUDA library is missing"),
            Self::CudaDoesNotStart => f.write_str("CUDA does not start"),
            Self::LibcudaOutOfReach => {
                f.write_str("programs cannot find the driver's CUDA library")
            }
            Self::WrongLibrary {
                name,
                route: Route::SearchPath,
            } => write!(f, "LD_LIBRARY_PATH makes programs load another {name}"),
            Self::WrongLibrary {
                name,
                route: Route::System,
            } => write!(f, "programs load the wrong {name}"),
            Self::GpusHidden => f.write_str("CUDA_VISIBLE_DEVICES hides every GPU"),
            Self::SomeGpusHidden => f.write_str("CUDA_VISIBLE_DEVICES hides some of the GPUs"),
            Self::WrongHome(name) => write!(f, "{name} does not name a toolkit"),
            Self::Python(fault) => write!(f, "{fault}"),
            Self::DockerSettingsMalformed => f.write_str("Docker's settings cannot be read"),
            Self::ContainerRuntimeMissing => {
                f.write_str("Docker is set up for NVIDIA's runtime, which is missing")
            }
            Self::ToolkitBesideSnap => {
                f.write_str("the Container Toolkit is installed beside the Docker snap")
            }
            Self::ContainerToolkitUnsafe => {
                f.write_str("this Container Toolkit lets an image escape from its container")
            }
            Self::ContainerToolkitMixed => {
                f.write_str("the Container Toolkit's packages are at different versions")
            }
            Self::DockerNeedsRestart => f.write_str("Docker does not know `--gpus` yet"),
            Self::NcclTooNew { cuda_major } => write!(
                f,
                "NCCL is built for CUDA {cuda_major}, which this driver cannot run"
            ),
            Self::PersistenceMissing => {
                f.write_str("persistence mode is set to start at boot, but its program is gone")
            }
            Self::DockerDesktop => f.write_str("Docker Desktop for Linux cannot use a GPU"),
            Self::DockerTooOld(version) => write!(f, "Docker {version} is too old for `--gpus`"),
            Self::StaleCdiSpec => {
                f.write_str("the description of the GPUs that containers use is out of date")
            }
        }
    }
}
