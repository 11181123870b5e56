//! What the errors of CUDA, cuDNN and the compiler mean, and what to do next.

use crate::verify::probe::Fault;

pub const DOCTOR: &str = "`cuda-wizard doctor` looks for the cause";

/// Words in a compiler's output, and what to do about them.
const BUILD_ADVICE: [(&str, &str); 5] = [
    (
        "unsupported GNU version",
        "the default g++ is too new for this nvcc; `cuda-wizard doctor --fix` adds one that fits",
    ),
    (
        "exception specification is incompatible",
        "this glibc is too new for this toolkit; take a later CUDA, or compile in a container",
    ),
    (
        "Unsupported gpu architecture",
        "this toolkit cannot target the GPU; `cuda-wizard matrix` lists those that can",
    ),
    (
        "FreeImage",
        "`cuda-wizard --samples` installs what the sample needs",
    ),
    (
        "No such file or directory",
        "install a C++ compiler: `g++` with apt, `gcc-c++` with dnf",
    ),
];

pub fn after_build(output: &str) -> &'static str {
    let known = BUILD_ADVICE.iter().find(|(sign, _)| output.contains(sign));
    known.map_or(DOCTOR, |(_, advice)| advice)
}

pub fn cause(fault: &Fault) -> String {
    match fault {
        Fault::Cuda(code) => {
            let (meaning, _) = cuda_error(*code);
            format!("CUDA error {code}: {meaning}")
        }
        Fault::NoDriver => "CUDA finds no driver (it reports this as error 35)".into(),
        Fault::Cudnn(status) if lacks_code(status) => {
            format!("{status}: this cuDNN loads, but has no code for this GPU")
        }
        Fault::Cudnn(status) => format!("cuDNN failed with {status}"),
        Fault::WrongResult => "the GPU's result differs from the CPU's".into(),
    }
}

pub fn next_step(fault: &Fault) -> &'static str {
    match fault {
        Fault::Cuda(code) => {
            let (_, next_step) = cuda_error(*code);
            next_step
        }
        Fault::NoDriver => {
            "`cuda-wizard doctor` says whether one is missing, awaits a reboot, or was not passed into this container"
        }
        Fault::Cudnn(status) if lacks_code(status) => {
            "`cuda-wizard doctor` names the last cuDNN that has"
        }
        Fault::Cudnn(_) => DOCTOR,
        Fault::WrongResult => {
            "look for Xid errors in `sudo dmesg`; the card may be faulty or overclocked"
        }
    }
}

/// `status` is cuDNN's own name for an error.
fn lacks_code(status: &str) -> bool {
    status.contains("EXECUTION_FAILED") || status.contains("ARCH_MISMATCH")
}

fn cuda_error(code: i32) -> (&'static str, &'static str) {
    match code {
        2 => (
            "the GPU is out of memory",
            "`nvidia-smi` shows what is using it",
        ),
        34 => (
            "a stub libcuda.so was loaded in place of the driver's",
            "take the `stubs` folder out of LD_LIBRARY_PATH",
        ),
        35 | 36 => (
            "the driver is too old for this CUDA",
            "`cuda-wizard doctor` names the versions that fit",
        ),
        46 => (
            "the GPU is busy or in exclusive mode",
            "`nvidia-smi` shows what is using it",
        ),
        100 => (
            "the driver sees no GPU",
            "check CUDA_VISIBLE_DEVICES, then run `cuda-wizard doctor`",
        ),
        209 => (
            "there is no machine code for this GPU",
            "`cuda-wizard matrix` lists the toolkits that have it",
        ),
        222 => (
            "the driver cannot compile PTX from a newer toolkit",
            "build for the GPU's own architecture, or install a newer driver",
        ),
        802 => (
            "the system is not ready, which behind an NVSwitch means that Fabric Manager is not running",
            "`cuda-wizard doctor --fix` installs and starts it",
        ),
        803 => (
            "the driver's library and its loaded module are different versions",
            "`cuda-wizard doctor` says whether a reboot will cure it",
        ),
        804 => (
            "a cuda-compat library is in use on a GPU that does not support it",
            "remove the cuda-compat package, or take it out of LD_LIBRARY_PATH",
        ),
        _ => ("CUDA could not use the GPU", DOCTOR),
    }
}
