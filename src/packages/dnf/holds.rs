//! Holds as dnf has them: a module stream where there is one, and otherwise version locks or excluded packages.

use super::files;
use crate::catalog::Modules;
use crate::machine::Source;
use crate::steps::hold::{BRANCH_REASON, EXACT_REASON, HIDE_REASON, HIDE_TITLE};
use crate::steps::{Action, DriverHold, DriverHolds, Edit, Plan, Scope, Target, Transaction};

pub const LOCK_PLUGIN: &str = "python3-dnf-plugin-versionlock";
const DISABLED: &str = "disabled";

pub fn of_driver(target: &Target, holds: &DriverHolds) -> Plan {
    match (holds.wanted, target.repository.module_streams) {
        (DriverHold::None, _) | (DriverHold::Hide, false) => Plan::default(),
        (DriverHold::Hide, true) => select_stream(target, holds, None, HIDE_TITLE, HIDE_REASON),
        (DriverHold::Branch(branch), true) => {
            let mut plan = release_exact_locks(target, holds);
            plan.append(stream_for_branch(target, holds, branch));
            plan
        }
        (DriverHold::Branch(branch), false) => lock_branch(target, holds, branch),
        (DriverHold::Release(release), has_streams) => {
            let mut plan = if has_streams {
                stream_for_branch(target, holds, release.major())
            } else {
                Plan::default()
            };
            if holds.is_for_new_driver() {
                plan.append(lock_release(target, holds));
            }
            plan
        }
    }
}

pub fn lock_release(target: &Target, holds: &DriverHolds) -> Plan {
    let DriverHold::Release(release) = holds.wanted else {
        return Plan::default();
    };
    let locks = locks_for(target, release.major(), &release.to_string());
    replace_driver_locks(
        target,
        holds,
        &format!("Keep the driver at {release}"),
        EXACT_REASON,
        locks,
    )
}

fn release_exact_locks(target: &Target, holds: &DriverHolds) -> Plan {
    if target.machine.setup.held_driver.is_none() {
        return Plan::default();
    }
    set_locks(
        target,
        holds.scope(),
        "Release the locks on the old driver",
        "",
        Vec::new(),
        driver_locks(target),
    )
}

fn stream_for_branch(target: &Target, holds: &DriverHolds, branch: u32) -> Plan {
    let current = target.machine.setup.module_stream.as_deref();
    let is_held = current
        .is_some_and(|current| current == DISABLED || current.starts_with(&branch.to_string()));
    if is_held && !holds.is_for_new_driver() {
        return Plan::default();
    }
    let stream = stream_name(target, holds, branch);
    if target
        .index
        .is_none_or(|index| index.streams.contains(&stream))
    {
        return select_stream(
            target,
            holds,
            Some(stream),
            &branch_title(branch),
            BRANCH_REASON,
        );
    }
    if holds.is_for_new_driver() {
        return lock_branch(target, holds, branch);
    }
    let reason =
        "The repository has no stream for the installed branch, and an upgrade must not leave it.";
    select_stream(target, holds, None, HIDE_TITLE, reason)
}

fn stream_name(target: &Target, holds: &DriverHolds, branch: u32) -> String {
    let has_dkms_package = target
        .machine
        .packages
        .keys()
        .any(|name| name.starts_with("kmod-nvidia") && name.ends_with("dkms"));
    if holds.choice.modules == Some(Modules::Open) {
        format!("{branch}-open")
    } else if holds.is_for_new_driver() || has_dkms_package {
        format!("{branch}-dkms")
    } else {
        branch.to_string()
    }
}

/// `None` hides the whole module.
fn select_stream(
    target: &Target,
    holds: &DriverHolds,
    stream: Option<String>,
    title: &str,
    reason: &str,
) -> Plan {
    let current = target.machine.setup.module_stream.as_deref();
    if current == Some(stream.as_deref().unwrap_or(DISABLED)) {
        return Plan::default();
    }
    let resets = stream.is_some() && current.is_some_and(|current| current != DISABLED);
    let options = if target.request.offline.is_some() {
        target.options.clone()
    } else {
        Vec::new()
    };
    Plan::of_step(
        holds.scope(),
        title,
        reason,
        Action::SelectStream {
            path: files::MODULE_STREAM.into(),
            stream,
            resets,
            options,
        },
    )
}

fn lock_branch(target: &Target, holds: &DriverHolds, branch: u32) -> Plan {
    let present = driver_locks(target);
    // A switch that was cut off leaves our locks on the wrong branch. Any others are the owner's choice.
    let is_left_by_a_switch = |line: &String| {
        line.ends_with(".*-*.*") && !line.contains(&format!("-{branch}.")) && !line.contains('?')
    };
    if !holds.is_for_new_driver() && !present.is_empty() && !present.iter().any(is_left_by_a_switch)
    {
        return Plan::default();
    }
    let locks = locks_for(target, branch, &format!("{branch}.*"));
    replace_driver_locks(target, holds, &branch_title(branch), BRANCH_REASON, locks)
}

fn replace_driver_locks(
    target: &Target,
    holds: &DriverHolds,
    title: &str,
    reason: &str,
    locks: Vec<String>,
) -> Plan {
    let mut stale = driver_locks(target);
    stale.retain(|line| !locks.contains(line));
    let mut plan = install_lock_plugin(target, holds.scope());
    plan.append(set_locks(
        target,
        holds.scope(),
        title,
        reason,
        locks,
        stale,
    ));
    plan
}

fn driver_locks(target: &Target) -> Vec<String> {
    let patterns = &target.catalog.driver_packages.rpm;
    let is_of_driver = |line: &&String| {
        line.starts_with("*nvidia*")
            || patterns
                .iter()
                .any(|pattern| line.starts_with(pattern.trim_end_matches('*')))
    };
    target
        .machine
        .setup
        .version_locks
        .iter()
        .filter(is_of_driver)
        .cloned()
        .collect()
}

fn locks_for(target: &Target, branch: u32, version: &str) -> Vec<String> {
    let has_own_version = target
        .catalog
        .branch(branch)
        .is_some_and(|branch| branch.fabric_manager.own_version);
    let patterns = target
        .catalog
        .driver_packages
        .rpm
        .iter()
        .filter(|pattern| !(has_own_version && pattern.contains("fabric")));
    let mut locks: Vec<String> = patterns
        .map(|pattern| format!("{pattern}-{version}-*.*"))
        .collect();
    // Helpers such as nvidia-driver-selinux have small version numbers of their own, and must stay in sight.
    locks.push("nvidia-driver*-?.*-*.*".into());
    locks
}

fn branch_title(branch: u32) -> String {
    format!("Keep the driver on branch {branch}")
}

/// The patterns that hide NVIDIA's driver where there are no module streams to hide it with.
pub fn excluded_packages(target: &Target, holds: &DriverHolds) -> Option<String> {
    (!target.repository.module_streams && holds.wanted == DriverHold::Hide)
        .then(|| driver_patterns(target))
}

pub fn in_source(
    target: &Target,
    holds: &DriverHolds,
    source: &Source,
) -> Option<(Edit, &'static str)> {
    let patterns = driver_patterns(target);
    if let Some((line, present)) = &source.excludes
        && present.contains(&patterns)
    {
        let edit = Edit::DropWord {
            line: *line,
            word: patterns,
        };
        return holds
            .is_for_new_driver()
            .then_some((edit, "NVIDIA's driver packages are no longer hidden."));
    }
    let patterns = excluded_packages(target, holds)?;
    let edit = match &source.excludes {
        Some((line, _)) => Edit::Extend {
            line: *line,
            text: format!(" {patterns}"),
        },
        None => Edit::InsertAfter {
            line: source.lines.1,
            text: format!("excludepkgs={patterns}"),
        },
    };
    Some((
        edit,
        "NVIDIA's driver packages are hidden, so that no upgrade mixes them with the installed driver.",
    ))
}

fn driver_patterns(target: &Target) -> String {
    format!(
        "{} dnf-plugin-nvidia",
        target.catalog.driver_packages.rpm.join(" ")
    )
}

/// The lock list is the plugin's file, so the plugin has to be there first.
pub fn install_lock_plugin(target: &Target, scope: Scope) -> Plan {
    let transaction = Transaction::of(target.missing([LOCK_PLUGIN.into()]));
    target.install(scope, "Install dnf's version lock plugin", "", transaction)
}

pub fn set_locks(
    target: &Target,
    scope: Scope,
    title: &str,
    reason: &str,
    mut add: Vec<String>,
    remove: Vec<String>,
) -> Plan {
    add.retain(|line| !target.machine.setup.version_locks.contains(line));
    if add.is_empty() && remove.is_empty() {
        return Plan::default();
    }
    Plan::of_step(
        scope,
        title,
        reason,
        Action::SetLines {
            path: files::VERSION_LOCKS.into(),
            add,
            remove,
        },
    )
}

pub fn locks_where(target: &Target, is_picked: impl Fn(&&String) -> bool) -> Vec<String> {
    let locks = &target.machine.setup.version_locks;
    locks.iter().filter(is_picked).cloned().collect()
}
