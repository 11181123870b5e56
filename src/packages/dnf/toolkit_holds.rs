//! Locks that keep cuDNN, and the CCCL headers of CUDA 12, through upgrades.

use super::lock_list::{install_lock_plugin, locks_where, set_locks};
use crate::catalog::Cuda;
use crate::steps::hold::VERSION_REASON;
use crate::steps::{Around, Scope, Target, Transaction, VersionHold};

/// Until the transaction has run, both the old cuDNN and the new one are allowed, and no other.
pub fn of_toolkit(
    target: &Target,
    cudnn: Option<&VersionHold>,
    new_toolkit: Option<Cuda>,
    transaction: &Transaction,
) -> Around {
    let mut around = Around::default();
    let cccl = cccl_locks(target, new_toolkit);
    if cudnn.is_some() || !cccl.is_empty() {
        around.before = install_lock_plugin(target, Scope::Toolkit);
    }
    let reason =
        "A later toolkit's package claims to replace them, which would make `dnf upgrade` fail.";
    around.before.append(set_locks(
        target,
        Scope::Toolkit,
        "Keep the toolkit's CCCL headers",
        reason,
        cccl,
        Vec::new(),
    ));
    if let Some(cudnn) = cudnn {
        let locks = cudnn_locks(target, cudnn, transaction);
        let stale = stale_cudnn_locks(target, cudnn, transaction, &locks);
        around.before.append(set_locks(
            target,
            Scope::Toolkit,
            &cudnn.title(),
            VERSION_REASON,
            locks,
            Vec::new(),
        ));
        around
            .before
            .advice
            .push(cudnn.advice("sudo dnf versionlock delete '*cudnn*'"));
        around.after = set_locks(
            target,
            Scope::Toolkit,
            "Release the lock on the old cuDNN",
            "",
            Vec::new(),
            stale,
        );
    }
    around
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

fn cudnn_locks(target: &Target, hold: &VersionHold, transaction: &Transaction) -> Vec<String> {
    let wanted = hold
        .packages
        .iter()
        .filter_map(|package| Some((&package.name, package.version.as_ref()?)));
    // A meta package that was left free would want to move, and fail every upgrade.
    let stays = |name: &str| {
        hold.packages.iter().all(|package| package.name != name)
            && !transaction.announces_removal_of(name)
    };
    let is_covered = hold.matcher();
    let others = target
        .machine
        .packages
        .iter()
        .filter(|(name, _)| is_covered(name) && stays(name));
    wanted
        .chain(others)
        .map(|(name, version)| format!("{name}-0:{version}.*"))
        .collect()
}

fn stale_cudnn_locks(
    target: &Target,
    hold: &VersionHold,
    transaction: &Transaction,
    wanted: &[String],
) -> Vec<String> {
    let is_of_removed = |line: &str| {
        transaction
            .remove
            .iter()
            .any(|name| line.starts_with(&format!("{name}-0:")))
    };
    let is_covered = hold.matcher();
    let is_stale = |line: &&String| {
        is_covered(line)
            && !wanted.contains(line)
            && (is_of_removed(line) || !line.contains(&hold.version.to_string()))
    };
    locks_where(target, is_stale)
}
