//! The files in /dev through which a program reaches the driver.

use std::os::unix::fs::MetadataExt;

use rustix::io::Errno;

use super::row::{Examined, Skip};
use super::{Cause, Examination, Finding};
use crate::base::host::Host;
use crate::base::shell::quote;
use crate::base::text;
use crate::machine::Platform;

const CONTROL: &str = "/dev/nvidiactl";
const MEMORY: &str = "/dev/nvidia-uvm";
const GROUP_MAY_USE: u32 = 0o060;

pub fn examine(examination: &Examination) -> Examined {
    let Examination { host, machine, .. } = *examination;
    if !machine.has_gpu {
        return Examined::skipped(Skip::NoGpu);
    }
    if matches!(
        machine.platform,
        Platform::Wsl1 | Platform::Wsl2 | Platform::Jetson { .. }
    ) {
        return Examined::skipped(Skip::NotOn(machine.platform));
    }
    if machine.driver.loaded.is_none() {
        return Examined::skipped(Skip::DriverDown);
    }
    let nodes: Vec<String> = host
        .paths_in("/dev")
        .into_iter()
        .filter(|path| is_needed(path))
        .collect();
    let findings = [denied(host, &nodes), missing_memory_node(examination)];
    let examined = if host.exists(MEMORY) {
        let who = if host.is_root() { "root" } else { "this user" };
        Examined::seen(format!("{who} can open all {}", nodes.len()))
    } else {
        Examined::skipped(Skip::NoNodesYet)
    };
    examined.with(findings.into_iter().flatten())
}

fn is_needed(path: &str) -> bool {
    [CONTROL, MEMORY].contains(&path)
        || path
            .strip_prefix("/dev/nvidia")
            .is_some_and(|number| number.parse::<u32>().is_ok())
}

/// A control group that withholds a card answers with another error, and means it.
fn denied(host: &Host, nodes: &[String]) -> Option<Finding> {
    let closed: Vec<&String> = nodes
        .iter()
        .filter(|node| host.can_use(node) == Err(Errno::ACCESS))
        .collect();
    let first = host.metadata(closed.first()?).ok()?;
    let group = host
        .group_name(first.gid())
        .filter(|group| group != "root" && first.mode() & GROUP_MAY_USE == GROUP_MAY_USE);
    let remedy = match group {
        Some(group) => format!(
            "run `sudo usermod -aG {} \"$USER\"`, then log in again",
            quote(&group)
        ),
        None => format!(
            "run `sudo chmod a+rw {}`. If a reboot undoes that, look for NVreg_DeviceFileMode in /etc/modprobe.d",
            crate::base::shell::join(&closed)
        ),
    };
    let evidence = format!(
        "this user may not open {}; the mode is {:o}",
        text::list(&closed, "or"),
        first.mode() & 0o777
    );
    Some(Finding::new(Cause::NodeDenied, evidence, remedy))
}

/// nvidia-smi needs only the control node, so it still works.
fn missing_memory_node(Examination { host, machine, .. }: &Examination) -> Option<Finding> {
    if !host.exists(CONTROL) || host.exists(MEMORY) {
        return None;
    }
    if machine.platform == Platform::Container {
        let remedy = format!(
            "run `sudo nvidia-modprobe -u -c 0` on the host, and start the container again with {MEMORY} among its devices"
        );
        return Some(Finding::new(
            Cause::NodeMissing,
            format!("the container has {CONTROL}, but not {MEMORY}"),
            remedy,
        ));
    }
    let makers = ["/usr/bin/nvidia-modprobe", "/sbin/ub-device-create"];
    if makers.iter().any(|maker| host.exists(maker)) {
        return None;
    }
    let evidence = format!("only root can make {MEMORY}, since nvidia-modprobe is not installed");
    let remedy = "run `sudo cuda-wizard verify`, which makes it until the next boot. The package `nvidia-modprobe` makes it at every boot";
    Some(Finding::new(Cause::NodeMissing, evidence, remedy).note_if(host.is_root()))
}
