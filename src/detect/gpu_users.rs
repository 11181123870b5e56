//! What a change may interrupt: the programs that have the GPU open, and Docker's containers.

use std::collections::BTreeSet;

use crate::base::host::Host;
use crate::base::text::printable;
use crate::machine::{Docker, DockerKind, Machine, Request};

/// Every program that uses the driver opens this first.
const CONTROL_NODE: &str = "/dev/nvidiactl";

/// This reads all of /proc, so it is done only for a request that may change a loaded driver.
pub fn note_gpu_users(host: &Host, request: &Request, machine: &mut Machine) {
    let may_change_driver = request.wants_new_driver() || !request.is_install();
    if may_change_driver && machine.driver.loaded.is_some() && !machine.is_another_machine {
        machine.driver.programs = gpu_users(host);
    }
}

/// `None` where there is no Docker Engine, or this user may not ask it.
pub fn running_containers(host: &Host, machine: &Machine) -> Option<usize> {
    if !machine.containers.has_docker(DockerKind::Engine) {
        return None;
    }
    let listed = host.own_output("env", &Docker::LIST_RUNNING)?;
    Some(listed.split_whitespace().count())
}

/// Only root sees other users' programs.
fn gpu_users(host: &Host) -> Vec<String> {
    let processes = host
        .list("/proc")
        .into_iter()
        .filter(|name| name.parse::<u32>().is_ok());
    let uses_gpu = |id: &String| {
        let files = host.paths_in(format!("/proc/{id}/fd"));
        files
            .iter()
            .any(|file| host.link(file).is_some_and(|target| target == CONTROL_NODE))
    };
    let names = processes
        .filter(uses_gpu)
        .filter_map(|id| host.read(format!("/proc/{id}/comm")));
    let names: BTreeSet<String> = names.map(|name| printable(name.trim())).collect();
    names
        .into_iter()
        .filter(|name| name != env!("CARGO_PKG_NAME"))
        .collect()
}
