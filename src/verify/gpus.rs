//! One check for each GPU, from what a probe reported. A healthy GPU that cannot be reached is skipped.

use super::Check;
use super::check::{Skip, Status};
use super::failure::Failure;
use crate::base::host::Host;
use crate::machine::Machine;
use crate::probe::child::Finished;
use crate::probe::{Fault, Ran};

/// What a probe said of the GPUs.
pub struct Tested<'a> {
    /// How many CUDA sees. `None` if the probe ended before it knew.
    pub count: Option<Result<usize, Fault>>,
    /// For each that it came to: the card's name, if that is known, and the result.
    pub results: Vec<(Option<String>, Result<Ran, Fault>)>,
    pub probe: &'a Finished,
}

pub fn checks(host: &Host, machine: &Machine, test: &str, tested: Tested) -> Vec<Check> {
    let count = match tested.count {
        Some(Ok(count @ 1..)) => count,
        Some(Ok(0)) => return vec![of_fault(machine, test, Fault::NO_DEVICE)],
        Some(Err(fault)) => return vec![of_fault(machine, test, fault)],
        None => return vec![Check::failed(test, Failure::Probe(tested.probe.clone()))],
    };
    // CUDA names an instance like `A100-SXM4-40GB MIG 1g.5gb`.
    let is_instance = |gpu: &String| gpu.split(' ').any(|word| word == "MIG");
    let has_mig = machine.has_mig
        || tested
            .results
            .iter()
            .flat_map(|(gpu, _)| gpu)
            .any(is_instance);

    let check = |device: usize| {
        let result = tested.results.get(device);
        let name = match result.and_then(|(gpu, _)| gpu.as_ref()) {
            Some(gpu) => format!("{test} on GPU {device} ({gpu})"),
            None => format!("{test} on GPU {device}"),
        };
        match result.map(|(_, result)| result) {
            Some(Ok(Ran::Correctly)) => Check::passed(&name, "it gives the CPU's result"),
            Some(Ok(Ran::Prohibited)) => Check::skipped(&name, Skip::Prohibited),
            Some(Ok(Ran::Taken)) => Check::skipped(&name, Skip::Taken),
            Some(Err(fault)) => Check::failed(&name, Failure::OnGpu(fault.clone())),
            None if device >= count => unseen(host, has_mig, &name),
            None if device == tested.results.len() => {
                Check::failed(&name, Failure::Probe(tested.probe.clone()))
            }
            None => Check::skipped(&name, Skip::EndedEarly),
        }
    };
    (0..count.max(machine.gpus.len())).map(check).collect()
}

/// For a fault that stops the test on every GPU.
pub fn of_fault(machine: &Machine, test: &str, fault: Fault) -> Check {
    if !machine.has_gpu {
        Check::skipped(test, Skip::NoGpuAnd(fault))
    } else if machine.has_mig && fault == Fault::NO_DEVICE {
        Check::skipped(test, Skip::NoMigInstance)
    } else {
        Check::failed(test, Failure::OnGpu(fault))
    }
}

fn unseen(host: &Host, has_mig: bool, name: &str) -> Check {
    if host.variable("CUDA_VISIBLE_DEVICES").is_some() {
        Check::skipped(name, Skip::GpuHidden)
    } else if has_mig {
        Check::skipped(name, Skip::BesideMig)
    } else {
        Check::failed(name, Failure::GpuNotSeen)
    }
}

/// Other people's programs pick a GPU by themselves, so beside one that is out of reach their failure proves nothing.
pub fn excuse_programs(checks: &mut [Check]) {
    let reason = checks.iter().find_map(|check| match &check.status {
        Status::Skipped(skip @ (Skip::Prohibited | Skip::Taken | Skip::NoMigInstance)) => {
            Some(skip.clone())
        }
        _ => None,
    });
    let Some(reason) = reason else {
        return;
    };
    for check in checks {
        if matches!(&check.status, Status::Failed(failure) if failure.may_be_for_want_of_a_gpu()) {
            check.status = Status::Skipped(reason.clone());
        }
    }
}
