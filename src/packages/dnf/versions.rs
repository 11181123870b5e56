//! Locks that keep a library to one build, or a toolkit at one update, and reading them back.

use super::lock_list::{install_lock_plugin, locks_where, set_locks};
use crate::catalog::{Cuda, Version};
use crate::machine::Setup;
use crate::steps::hold::{BUILD_REASON, EXACT_REASON};
use crate::steps::{Around, BuildHold, Scope, Target, UpdateHold};

/// Until the transaction has run, the old build is allowed too.
pub fn hold_build(target: &Target, hold: &BuildHold) -> Around {
    let patterns = &hold.component.hold;
    let locks: Vec<String> = patterns
        .iter()
        .map(|pattern| format!("{pattern}-0:{}.*", hold.version))
        .collect();
    let stale = other_locks(target, &locks, |name| {
        patterns
            .iter()
            .any(|pattern| name.starts_with(pattern.trim_end_matches('*')))
    });
    let mut before = install_lock_plugin(target, Scope::Toolkit);
    before.append(set_locks(
        target,
        Scope::Toolkit,
        &hold.title(),
        BUILD_REASON,
        locks,
        Vec::new(),
    ));
    let title = format!("Release the lock on the old {}", hold.component.title());
    Around {
        before,
        after: set_locks(target, Scope::Toolkit, &title, "", Vec::new(), stale),
    }
}

/// The lock that names the update comes last, and then shows that the transaction is done.
pub fn hold_update(target: &Target, hold: &UpdateHold) -> Around {
    let cuda = hold.cuda();
    let marker = format!("{}-0:{}-*.*", cuda.package("cuda-toolkit"), hold.update);
    let exact = hold.packages.iter().filter_map(|package| {
        Some(format!(
            "{}-0:{}.*",
            package.name,
            package.version.as_ref()?
        ))
    });
    let locks: Vec<String> = exact.collect();
    let mut stale = other_locks(target, &locks, |name| cuda.has_package(name));
    stale.retain(|line| *line != marker);

    let mut before = install_lock_plugin(target, Scope::Toolkit);
    let title = format!("Lock the packages of CUDA {}", hold.update);
    before.append(set_locks(
        target,
        Scope::Toolkit,
        &title,
        "",
        locks,
        Vec::new(),
    ));
    Around {
        before,
        after: set_locks(
            target,
            Scope::Toolkit,
            &hold.title(),
            EXACT_REASON,
            vec![marker],
            stale,
        ),
    }
}

fn other_locks(
    target: &Target,
    wanted: &[String],
    is_covered: impl Fn(&str) -> bool,
) -> Vec<String> {
    let is_stale = |line: &&String| {
        !wanted.contains(line)
            && line
                .split_once("-0:")
                .is_some_and(|(name, _)| is_covered(name))
    };
    locks_where(target, is_stale)
}

pub fn read_holds(setup: &mut Setup) {
    let mut exact = setup.version_locks.iter().filter_map(|line| {
        let (name, version) = line.strip_suffix("-*.*")?.rsplit_once('-')?;
        Some((
            name,
            version.trim_start_matches("0:").parse::<Version>().ok()?,
        ))
    });
    let of_toolkits = exact
        .clone()
        .filter(|(name, update)| *name == Cuda::from(*update).package("cuda-toolkit"));
    setup.held_toolkits = of_toolkits.map(|(_, update)| update).collect();
    setup.held_driver = exact
        .find(|(name, _)| *name == "nvidia-driver*")
        .map(|(_, release)| release);
}
