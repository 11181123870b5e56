//! What the errors of CUDA and cuDNN mean, and what to do about them.

use std::fmt;

use serde::{Deserialize, Serialize};

const DOCTOR: &str = "run `cuda-wizard doctor` to find the cause";
const READ_KERNEL_LOG: &str = "look for NVRM or Xid errors in `sudo dmesg`";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    /// Both of these hold the loader's words.
    Unloadable(String),
    NoFunction(String),
    Cuda(i32),
    NoDriver,
    /// With cuDNN's own name for the error.
    Cudnn(String),
    WrongResult,
}

impl Fault {
    pub const NO_DEVICE: Self = Self::Cuda(100);
    pub const UNKNOWN: Self = Self::Cuda(999);

    pub fn next_step(&self) -> &'static str {
        match self {
            Self::Cuda(code) => cuda_error(*code).1,
            Self::NoDriver => {
                "run `cuda-wizard doctor` to see whether the driver is missing, needs a reboot, or was not passed into this container"
            }
            Self::Cudnn(status) if lacks_code(status) => {
                "run `cuda-wizard doctor` to see the last cuDNN that supports this GPU"
            }
            Self::Cudnn(_) | Self::Unloadable(_) | Self::NoFunction(_) => DOCTOR,
            Self::WrongResult => {
                "look for Xid errors in `sudo dmesg`; the card may be faulty or overclocked"
            }
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unloadable(cause) | Self::NoFunction(cause) => {
                write!(f, "the loader cannot open {cause}")
            }
            Self::Cuda(code) => write!(f, "CUDA error {code}: {}", cuda_error(*code).0),
            Self::NoDriver => f.write_str("CUDA finds no driver (it reports this as error 35)"),
            Self::Cudnn(status) if lacks_code(status) => write!(
                f,
                "{status}: this cuDNN loads, but has no code for this GPU"
            ),
            Self::Cudnn(status) => write!(f, "cuDNN failed with {status}"),
            Self::WrongResult => f.write_str("the GPU's result differs from the CPU's"),
        }
    }
}

fn lacks_code(status: &str) -> bool {
    status.contains("EXECUTION_FAILED") || status.contains("ARCH_MISMATCH")
}

/// The meaning, and the next step.
fn cuda_error(code: i32) -> (&'static str, &'static str) {
    match code {
        2 => (
            "the GPU is out of memory",
            "run `nvidia-smi` to see what is using the GPU",
        ),
        34 => (
            "a stub libcuda.so was loaded in place of the driver's",
            "take the `stubs` folder out of LD_LIBRARY_PATH",
        ),
        35 | 36 => (
            "the driver is too old for this CUDA",
            "run `cuda-wizard matrix` to see the versions that fit",
        ),
        46 => (
            "the GPU is busy or in exclusive mode",
            "run `nvidia-smi` to see what is using the GPU",
        ),
        100 => (
            "the driver sees no GPU",
            "check CUDA_VISIBLE_DEVICES. If MIG is on, check with `nvidia-smi -L` that the GPU has an instance",
        ),
        101 => (
            "a GPU's number is not valid",
            "name each GPU only once in CUDA_VISIBLE_DEVICES",
        ),
        102 => (
            "this vGPU has no licence",
            "ask your cloud or administrator for a vGPU licence",
        ),
        209 => (
            "there is no machine code for this GPU",
            "run `cuda-wizard matrix` to see the toolkits that support this GPU",
        ),
        221 => (
            "the driver's PTX compiler, libnvidia-ptxjitcompiler.so.1, is missing",
            "reinstall the driver's compute libraries",
        ),
        222 => (
            "the driver cannot compile PTX from a newer toolkit",
            "build for the GPU's own architecture, or install a newer driver",
        ),
        223 => (
            "compiling PTX is switched off",
            "run `unset CUDA_DISABLE_PTX_JIT`",
        ),
        802 => (
            "the system is not ready, which behind an NVSwitch means that Fabric Manager is not running",
            "run `sudo systemctl restart nvidia-fabricmanager`. If it is not installed, run `cuda-wizard doctor --fix`",
        ),
        803 => (
            "the driver's library and its loaded module are different versions",
            "reboot. If the error stays, remove the cuda-compat package, or take it out of LD_LIBRARY_PATH",
        ),
        804 => (
            "a cuda-compat library is in use on a GPU that does not support it",
            "remove the cuda-compat package, or take it out of LD_LIBRARY_PATH",
        ),
        999 => (
            "the nvidia_uvm module does not answer, which often follows a suspend",
            "close every CUDA program, then run `sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm`. A reboot also works",
        ),
        _ => ("CUDA could not use the GPU", READ_KERNEL_LOG),
    }
}
