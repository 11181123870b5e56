//! The locks that keep the CCCL headers of CUDA 12 through upgrades.

use super::lock_list::{install_lock_plugin, set_locks};
use crate::catalog::Cuda;
use crate::steps::{Plan, Scope, Target};

pub fn hold(target: &Target, new_toolkit: Option<Cuda>) -> Plan {
    let locks = cccl_locks(target, new_toolkit);
    if locks.is_empty() {
        return Plan::default();
    }
    let title = "Hold cuda-cccl, so that dnf upgrade keeps working";
    let reason =
        "A later toolkit's package claims to replace them, which would make `dnf upgrade` fail.";
    let mut plan = install_lock_plugin(target, Scope::Toolkit);
    plan.append(set_locks(
        target,
        Scope::Toolkit,
        title,
        reason,
        locks,
        Vec::new(),
    ));
    plan
}

/// Locking a package also hides whatever obsoletes it.
fn cccl_locks(target: &Target, new_toolkit: Option<Cuda>) -> Vec<String> {
    let mut locks = Vec::new();
    for cuda in target
        .catalog
        .toolkits
        .iter()
        .map(|toolkit| toolkit.version)
    {
        let package = cuda.package("cuda-cccl");
        let is_obsoleted = target
            .catalog
            .cuda_major(cuda)
            .is_some_and(|major| major.cccl_is_obsoleted);
        // A toolkit that is held at one update has a stricter lock on it.
        if is_obsoleted
            && target.held_update(cuda).is_none()
            && (new_toolkit == Some(cuda) || target.machine.has(&package))
        {
            locks.push(format!("{package}-0:{}.*-*.*", cuda.major));
        }
    }
    locks
}
