//! The proof that needs no toolkit: the driver compiles a small kernel, and each GPU runs it.

use std::time::Duration;

use super::check::Skip;
use super::failure::Failure;
use super::{Check, libraries};
use crate::base::host::Host;
use crate::machine::Machine;
use crate::probe::child::{self, Finished};
use crate::probe::driver::{self, Ran, Report};
use crate::probe::{self, Fault};

const NAME: &str = "Test program";
const TIME_LIMIT: Duration = Duration::from_secs(180);

pub fn check(host: &Host, machine: &Machine) -> Vec<Check> {
    if !machine.has_gpu {
        return vec![Check::skipped(NAME, Skip::NoGpu)];
    }
    let mut command = probe::command(host, driver::KERNEL);
    // A cached kernel would hide a broken compiler, and root would leave files in the user's home.
    command.env("CUDA_CACHE_DISABLE", "1");
    let finished = child::run(host, &mut command, TIME_LIMIT);
    let reports: Vec<Report> = probe::reports(&finished);
    let count = match device_count(&reports, &finished) {
        Ok(count) => count,
        Err(failure) => return vec![Check::failed(NAME, failure)],
    };
    let mut checks: Vec<Check> = reports
        .iter()
        .skip(1)
        .enumerate()
        .filter_map(judge)
        .collect();
    let tested = checks.len();
    for device in tested..count.max(machine.gpus.len()) {
        let name = format!("{NAME} on GPU {device}");
        checks.push(if device >= count {
            libraries::unseen_gpu(host, &name)
        } else if device == tested {
            Check::failed(&name, Failure::Probe(finished.clone()))
        } else {
            Check::skipped(&name, Skip::EndedEarly)
        });
    }
    checks
}

fn device_count(reports: &[Report], finished: &Finished) -> Result<usize, Failure> {
    match reports.first() {
        Some(Report::Devices(Ok(0))) => Err(Failure::OnGpu(Fault::NO_DEVICE)),
        Some(Report::Devices(Ok(count))) => Ok(*count),
        Some(Report::Started(Err(fault)) | Report::Devices(Err(fault))) => {
            Err(Failure::OnGpu(fault.clone()))
        }
        _ => Err(Failure::Probe(finished.clone())),
    }
}

fn judge((device, report): (usize, &Report)) -> Option<Check> {
    let Report::Kernel { gpu, result } = report else {
        return None;
    };
    let name = format!(
        "{NAME} on GPU {device} ({})",
        crate::base::text::printable(gpu)
    );
    Some(match result {
        Ok(Ran::Correctly) => Check::passed(&name, "it gives the CPU's result"),
        Ok(Ran::NotAllowed) => Check::skipped(&name, Skip::NotAllowed),
        Err(fault) => Check::failed(&name, Failure::OnGpu(fault.clone())),
    })
}
