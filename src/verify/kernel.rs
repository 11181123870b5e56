//! The proof that needs no toolkit: the driver compiles a small kernel, and each GPU runs it.

use std::time::Duration;

use super::Check;
use super::check::Skip;
use super::gpus::{self, Tested};
use crate::base::host::Host;
use crate::base::text::printable;
use crate::machine::Machine;
use crate::probe::driver::{self, Report};
use crate::probe::{self, child};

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
    let count = reports.first().and_then(|report| match report {
        Report::Devices(count) => Some(count.clone()),
        Report::Started(started) => started.clone().err().map(Err),
        Report::Kernel { .. } => None,
    });
    let results = reports.into_iter().filter_map(|report| match report {
        Report::Kernel { gpu, result } => Some((Some(printable(&gpu)), result)),
        Report::Started(_) | Report::Devices(_) => None,
    });
    let tested = Tested {
        count,
        results: results.collect(),
        probe: &finished,
    };
    gpus::checks(host, machine, NAME, tested)
}
