//! What each failure on the GPU means, and what to do next.

use crate::verify::probe::Fault;

const DOCTOR: &str = "`cuda-wizard doctor` looks for the cause";

/// The cause, then the next step.
pub fn fault(fault: &Fault) -> (String, String) {
    let (cause, next_step) = match fault {
        Fault::Cuda(code) => {
            let (meaning, next_step) = cuda_error(*code);
            (format!("CUDA error {code}: {meaning}"), next_step)
        }
        Fault::NoDriver => (
            "CUDA finds no driver (it reports this as error 35)".into(),
            "`cuda-wizard doctor` says whether one is missing, awaits a reboot, or was not passed into this container",
        ),
        Fault::Cudnn(status)
            if status.contains("EXECUTION_FAILED") || status.contains("ARCH_MISMATCH") =>
        {
            (
                format!("{status}: this cuDNN loads, but has no code for this GPU"),
                "`cuda-wizard doctor` names the last cuDNN that has",
            )
        }
        Fault::Cudnn(status) => (format!("cuDNN failed with {status}"), DOCTOR),
        Fault::WrongResult => (
            "the GPU's result differs from the CPU's".into(),
            "look for Xid errors in `sudo dmesg`; the card may be faulty or overclocked",
        ),
    };
    (cause, next_step.into())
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
