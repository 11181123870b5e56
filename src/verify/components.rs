//! The checks of the components.

use std::time::Duration;

use super::Check;
use super::check::Skip;
use super::failure::Failure;
use crate::base::host::Host;
use crate::base::text;
use crate::catalog::Component;
use crate::machine::Machine;
use crate::probe::{self, Fault, child, nccl};

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// `None` for a component that has no check.
pub fn check(host: &Host, machine: &Machine, component: &Component) -> Option<Check> {
    let name = text::sentence(component.title().trim_start_matches("the "));
    let name = name.trim_end_matches('.');
    if component.check.is_none() && component.name != nccl::COMPONENT {
        return None;
    }
    if !machine.has_gpu {
        return Some(Check::skipped(name, Skip::NoGpu));
    }
    let Some(check) = &component.check else {
        return Some(check_nccl(host, name));
    };
    let (program, arguments) = check.command.split_first()?;
    let ran = child::run(host, host.command(program).args(arguments), TIME_LIMIT);
    let command = check.command.join(" ");
    if ran.trouble.is_none() && ran.output.contains(&check.prints) {
        return Some(Check::passed(
            name,
            format!("`{command}` prints \"{}\"", check.prints),
        ));
    }
    Some(Check::failed(name, Failure::Command { command, ran }))
}

/// A build for a CUDA that the driver cannot run still loads, and fails only here.
fn check_nccl(host: &Host, name: &str) -> Check {
    let ran = child::run(host, &mut probe::command(host, nccl::COMMAND), TIME_LIMIT);
    match probe::reports::<Result<i32, Fault>>(&ran).pop() {
        Some(Ok(0)) => Check::passed(name, "it starts on the first GPU"),
        Some(Ok(status)) => Check::failed(name, Failure::Nccl(status)),
        Some(Err(fault)) => Check::failed(name, Failure::OnGpu(fault)),
        None => Check::failed(name, Failure::Probe(ran)),
    }
}
