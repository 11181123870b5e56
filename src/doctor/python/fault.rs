//! What can be wrong with a Python environment.

use std::fmt;

use crate::base::text;
use crate::catalog::{Capability, Version};
use crate::python::Library;

#[derive(Clone, Debug, strum::IntoStaticStr)]
pub enum PythonFault {
    #[strum(serialize = "python-cpu-build")]
    CpuBuild(Library),
    #[strum(serialize = "python-plugin")]
    NoPlugin,
    #[strum(serialize = "python-plugin")]
    StalePlugin,
    #[strum(serialize = "python-driver-too-old")]
    DriverTooOld(Library),
    #[strum(serialize = "python-no-code")]
    NoCode(Library, Capability),
    #[strum(serialize = "python-no-code")]
    CudnnTooNew(Library, Version),
    #[strum(serialize = "python-library-missing")]
    LibraryMissing(Library),
    /// The names of the wheels.
    #[strum(serialize = "python-packages-clash")]
    Overwritten(Vec<String>),
    /// The system's cuDNN gets mixed into PyTorch's.
    #[strum(serialize = "python-mixed-cudnn")]
    MixedCudnn,
}

impl PythonFault {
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
