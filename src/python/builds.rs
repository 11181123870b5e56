//! Which build of a framework an environment has, from the files that say so.

use super::flavour::CudaBuild;
use super::flavour::Flavour;
use super::flavour::damaged;
use super::flavour::value_of;
use std::{fmt, io};

use super::{Library, Packages, Wheel, torch};
use crate::base::host::Host;
use crate::catalog::{Capability, Version};

const TENSORFLOW_INFO: &str = "tensorflow/python/platform/build_info.py";
const TENSORFLOW_HEADER: &str = "tensorflow/include/third_party/gpus/cuda/cuda_config.h";
const ONNX_RUNTIME_INFO: &str = "onnxruntime/capi/build_and_package_info.py";

#[derive(Clone, Debug)]
pub struct Found {
    pub library: Library,
    pub version: Version,
    pub wheel: Wheel,
    pub flavour: Flavour,
    /// conda then sees to its CUDA libraries.
    pub is_from_conda: bool,
}

impl Found {
    pub fn cuda_build(&self) -> Option<&CudaBuild> {
        match &self.flavour {
            Flavour::Cuda(build) => Some(build),
            Flavour::Cpu | Flavour::NoPlugin | Flavour::StalePlugin(_) => None,
        }
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.library.title(), self.version)
    }
}

pub fn read(host: &Host, packages: &Packages, library: Library) -> io::Result<Option<Found>> {
    let Some(&wheel) = packages.side_by_side(library.wheels()).first() else {
        return Ok(None);
    };
    let version = wheel.recorded_release(host)?;
    let conda_name = if library == Library::Jax {
        "jaxlib"
    } else {
        library.name()
    };
    // pip may have put another release over conda's, or in the user's folder.
    let conda = packages
        .in_conda(conda_name)
        .filter(|package| package.version == Some(version));
    let flavour = match (library, conda) {
        (Library::Torch, _) => torch::flavour(host, wheel)?,
        (Library::Jax, _) if jax_plugin(packages).is_some() => jax(packages, wheel, version),
        (Library::CuPy, Some(_)) => built_with(conda_cuda(packages)),
        (_, Some(package)) if package.build.contains("cuda") => built_with(conda_cuda(packages)),
        (_, Some(_)) => Flavour::Cpu,
        (Library::TensorFlow, None) => tensorflow(host, wheel)?,
        (Library::Jax, None) => jax(packages, wheel, version),
        (Library::OnnxRuntime, None) => onnx_runtime(host, wheel),
        (Library::CTranslate2, None) => built_with(None),
        (Library::CuPy, None) => built_with(
            wheel
                .name
                .strip_prefix("cupy-cuda")
                .and_then(Version::leading),
        ),
    };
    Ok(Some(Found {
        library,
        version,
        wheel: wheel.clone(),
        flavour,
        is_from_conda: conda.is_some(),
    }))
}

fn built_with(cuda: Option<Version>) -> Flavour {
    Flavour::Cuda(CudaBuild {
        cuda,
        ..CudaBuild::default()
    })
}

fn conda_cuda(packages: &Packages) -> Option<Version> {
    packages.in_conda("cuda-version")?.version
}

fn tensorflow(host: &Host, wheel: &Wheel) -> io::Result<Flavour> {
    let info = wheel.file(host, TENSORFLOW_INFO)?;
    match value_of(&info, "is_cuda_build") {
        Some("True") => {}
        Some("False") => return Ok(Flavour::Cpu),
        _ => return Err(damaged(TENSORFLOW_INFO)),
    }
    let header = wheel.file(host, TENSORFLOW_HEADER).unwrap_or_default();
    let version = |in_header, in_info| {
        Version::leading(value_of(&header, in_header).or(value_of(&info, in_info))?)
    };
    let listed = header
        .lines()
        .find_map(|line| line.strip_prefix("#define TF_CUDA_COMPUTE_CAPABILITIES"));
    let code: Vec<Capability> = listed
        .unwrap_or_default()
        .split(',')
        .filter_map(|number| number.trim().parse().ok())
        .map(Capability::from_sm)
        .collect();
    Ok(Flavour::Cuda(CudaBuild {
        cuda: version("TF_CUDA_VERSION", "cuda_version").map(|cuda| cuda.truncated(2)),
        cudnn_major: version("TF_CUDNN_VERSION", "cudnn_version").map(Version::major),
        // The header does not mark it, but the newest is always there as PTX.
        ptx: code.last().copied(),
        code,
    }))
}

/// With its CUDA major.
fn jax_plugin(packages: &Packages) -> Option<(u32, &Wheel)> {
    [13, 12]
        .into_iter()
        .find_map(|major| Some((major, packages.wheel(&format!("jax-cuda{major}-plugin"))?)))
}

fn jax(packages: &Packages, jaxlib: &Wheel, version: Version) -> Flavour {
    // Before there were plugins, jaxlib had versions such as 0.4.23+cuda12.cudnn89.
    if let Some((_, cuda)) = jaxlib.version.split_once("+cuda") {
        return built_with(Version::leading(cuda));
    }
    let Some((major, plugin)) = jax_plugin(packages) else {
        return Flavour::NoPlugin;
    };
    let Some(pjrt) = packages.wheel(&format!("jax-cuda{major}-pjrt")) else {
        return Flavour::NoPlugin;
    };
    let mut releases = [plugin, pjrt].into_iter().filter_map(Wheel::release);
    match releases.find(|release| *release != version) {
        Some(other) => Flavour::StalePlugin(other),
        None => built_with(major.to_string().parse().ok()),
    }
}

/// The file names the package whose files are in place. Releases before 1.20 or so may lack it.
fn onnx_runtime(host: &Host, wheel: &Wheel) -> Flavour {
    let info = wheel.file(host, ONNX_RUNTIME_INFO).unwrap_or_default();
    if value_of(&info, "package_name").unwrap_or(&wheel.name) != "onnxruntime-gpu" {
        return Flavour::Cpu;
    }
    built_with(value_of(&info, "cuda_version").and_then(Version::leading))
}
