//! What can be wrong with a Python environment.

use std::fmt;

use crate::base::text;
use crate::catalog::{Capability, Version};
use crate::python::Library;

#[derive(Clone, Debug)]
pub enum PythonFault {
    CpuBuild(Library),
    NoPlugin,
    StalePlugin,
    DriverTooOld(Library),
    NoCode(Library, Capability),
    CudnnTooNew(Library, Version),
    LibraryMissing(Library),
    /// The names of the wheels.
    Overwritten(Vec<String>),
    /// The system's cuDNN gets mixed into PyTorch's.
    MixedCudnn,
}

impl PythonFault {
    pub fn id(&self) -> &'static str {
        match self {
            Self::CpuBuild(_) => "python-cpu-build",
            Self::NoPlugin | Self::StalePlugin => "python-plugin",
            Self::DriverTooOld(_) => "python-driver-too-old",
            Self::NoCode(..) | Self::CudnnTooNew(..) => "python-no-code",
            Self::LibraryMissing(_) => "python-library-missing",
            Self::Overwritten(_) => "python-packages-clash",
            Self::MixedCudnn => "python-mixed-cudnn",
        }
    }

    pub fn library(&self) -> Option<Library> {
        match self {
            Self::CpuBuild(library)
            | Self::DriverTooOld(library)
            | Self::NoCode(library, _)
            | Self::CudnnTooNew(library, _)
            | Self::LibraryMissing(library) => Some(*library),
            Self::NoPlugin | Self::StalePlugin => Some(Library::Jax),
            Self::MixedCudnn => Some(Library::Torch),
            Self::Overwritten(_) => None,
        }
    }
}

impl fmt::Display for PythonFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = self.library().map_or("", Library::title);
        match self {
            Self::CpuBuild(_) => write!(f, "this {title} is a CPU build, with no CUDA"),
            Self::NoPlugin => f.write_str("JAX has no CUDA plugin, so it uses the CPU"),
            Self::StalePlugin => f.write_str("JAX's CUDA plugin is for another version of JAX"),
            Self::DriverTooOld(_) => write!(
                f,
                "this {title} is built for a CUDA that is too new for the driver"
            ),
            Self::NoCode(_, gpu) => write!(
                f,
                "this {title} has no code for this GPU, of compute capability {gpu}"
            ),
            Self::CudnnTooNew(_, cudnn) => write!(
                f,
                "{title} uses cuDNN {cudnn}, which has no code for this GPU"
            ),
            Self::LibraryMissing(_) => {
                write!(f, "{title} cannot find the CUDA libraries that it needs")
            }
            Self::Overwritten(wheels) => write!(
                f,
                "the packages {} overwrite each other's files",
                text::list(wheels, "and")
            ),
            Self::MixedCudnn => {
                f.write_str("PyTorch mixes parts of the system's cuDNN into its own")
            }
        }
    }
}
