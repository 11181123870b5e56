//! Which libraries the loader finds, and whether cuDNN computes with them on every GPU.

use std::path::Path;
use std::time::Duration;

use super::child::{
    Finished, {self},
};
use super::{Check, Expected, Status, explain};
use crate::base::host::Host;
use crate::catalog::{Cuda, Version};
use crate::machine::Machine;
use crate::verify::probe::{
    Report, {self},
};

pub const LIBRARIES: &str = "Libraries";
pub const CONVOLUTION: &str = "cuDNN convolution";
const TIME_LIMIT: Duration = Duration::from_secs(180);
const REINSTALL: &str =
    "run `sudo ldconfig`; if that does not help, `cuda-wizard doctor` looks for the cause";

pub fn check(host: &Host, machine: &Machine, expected: &Expected) -> Vec<Check> {
    // This name still works after a package upgrade has replaced the binary.
    let mut command = child::command(host, expected, &format!("/proc/{}/exe", std::process::id()));
    command
        .args([probe::COMMAND, &expected.cuda.major.to_string()])
        .args(expected.cudnn.map(|cudnn| cudnn.major().to_string()));
    let finished = child::run(command.env("CUDA_DEVICE_ORDER", "PCI_BUS_ID"), TIME_LIMIT);
    let reports: Vec<Report> = finished
        .output
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let libraries = libraries(expected, &reports, &finished);
    let convolutions = match expected.cudnn {
        None => vec![Check::skipped(CONVOLUTION, "cuDNN is not installed")],
        Some(_)
            if libraries.status == Status::Failed
                && !reports
                    .iter()
                    .any(|report| matches!(report, Report::Cudnn { .. })) =>
        {
            vec![Check::skipped(CONVOLUTION, "the libraries did not load")]
        }
        Some(_) => convolutions(host, machine, &reports, &finished),
    };
    [vec![libraries], convolutions].concat()
}

fn libraries(expected: &Expected, reports: &[Report], finished: &Finished) -> Check {
    let mismatch = |cause: String| {
        Check::failed(
            LIBRARIES,
            (
                cause,
                "`cuda-wizard doctor` shows what hides the expected one; LD_LIBRARY_PATH is the usual cause".into(),
            ),
        )
    };
    let mut found = Vec::new();
    for report in reports {
        match report {
            Report::Unloadable { cause } => {
                return Check::failed(
                    LIBRARIES,
                    (format!("the loader cannot open {cause}"), REINSTALL.into()),
                );
            }
            Report::Runtime { path, version } => {
                let version = version.map(|number| Cuda {
                    major: number / 1000,
                    minor: number % 1000 / 10,
                });
                let is_in_home = Path::new(&expected.home)
                    .canonicalize()
                    .is_ok_and(|home| Path::new(path).starts_with(home));
                if version.map_or(!is_in_home, |version| version != expected.cuda) {
                    return mismatch(format!(
                        "the loader finds {path}, which is not the runtime of CUDA {}",
                        expected.cuda
                    ));
                }
                found.push(format!("CUDA {} ({path})", expected.cuda));
            }
            Report::Cudnn {
                path,
                version,
                built_for,
            } => {
                let version = cudnn_version(*version).filter(|version| {
                    expected
                        .cudnn
                        .is_some_and(|expected| expected.agrees_with(*version))
                });
                let Some(version) = version else {
                    return mismatch(format!(
                        "the loader finds {path}, which is not cuDNN {}",
                        crate::base::text::list(expected.cudnn, "")
                    ));
                };
                if built_for / 1000 != expected.cuda.major as usize {
                    let cause = format!(
                        "{path} is built for CUDA {}, not {}",
                        built_for / 1000,
                        expected.cuda.major
                    );
                    return Check::failed(
                        LIBRARIES,
                        (
                            cause,
                            format!(
                                "`cuda-wizard --cuda {}` installs the right flavour",
                                expected.cuda
                            ),
                        ),
                    );
                }
                found.push(format!("cuDNN {version} ({path})"));
            }
            _ => {}
        }
    }
    if found.len() <= usize::from(expected.cudnn.is_some()) {
        return Check::failed(
            LIBRARIES,
            (
                format!("loading them {}", finished.complaint()),
                REINSTALL.into(),
            ),
        );
    }
    Check::passed(
        LIBRARIES,
        format!("the loader finds {}", found.join(" and ")),
    )
}

/// 90500 is 9.5.0, but 8907 is 8.9.7.
fn cudnn_version(number: usize) -> Option<Version> {
    let unit = if number >= 10000 { 10000 } else { 1000 };
    format!("{}.{}.{}", number / unit, number % unit / 100, number % 100)
        .parse()
        .ok()
}

fn convolutions(
    host: &Host,
    machine: &Machine,
    reports: &[Report],
    finished: &Finished,
) -> Vec<Check> {
    let crashed = |name: &str| {
        Check::failed(
            name,
            (
                format!("the test {}", finished.complaint()),
                "`cuda-wizard doctor` looks for the cause".into(),
            ),
        )
    };
    let devices = reports.iter().find_map(|report| {
        if let Report::Devices(devices) = report {
            Some(devices)
        } else {
            None
        }
    });
    let count = match devices {
        Some(Ok(count @ 1..)) => *count,
        Some(Err(fault)) if !machine.has_gpu => {
            return vec![Check::skipped(
                CONVOLUTION,
                format!(
                    "this machine has no NVIDIA GPU, and {}",
                    explain::fault(fault).0
                ),
            )];
        }
        Some(Err(fault)) => return vec![Check::failed(CONVOLUTION, explain::fault(fault))],
        Some(Ok(_)) => {
            return vec![Check::failed(
                CONVOLUTION,
                explain::fault(&probe::Fault::Cuda(100)),
            )];
        }
        None => return vec![crashed(CONVOLUTION)],
    };
    let mut results = reports.iter().filter_map(|report| {
        if let Report::Convolution(result) = report {
            Some(result)
        } else {
            None
        }
    });
    let mut has_crashed = false;
    let check = |device: usize| {
        let model = machine
            .gpus
            .get(device)
            .filter(|_| count == machine.gpus.len())
            .map(|gpu| format!(" ({})", gpu.name))
            .unwrap_or_default();
        let name = format!("{CONVOLUTION} on GPU {device}{model}");
        match results.next() {
            Some(Ok(())) => Check::passed(&name, "it gives the CPU's result"),
            Some(Err(fault)) => Check::failed(&name, explain::fault(fault)),
            None if device >= count && host.variable("CUDA_VISIBLE_DEVICES").is_some() => {
                Check::skipped(&name, "CUDA_VISIBLE_DEVICES hides it")
            }
            None if device >= count => Check::failed(
                &name,
                (
                    "CUDA does not see it".into(),
                    "look for NVRM errors in `sudo dmesg`".into(),
                ),
            ),
            None if std::mem::replace(&mut has_crashed, true) => {
                Check::skipped(&name, "the test ended before its turn")
            }
            None => crashed(&name),
        }
    };
    (0..count.max(machine.gpus.len())).map(check).collect()
}
