//! The list of dnf's version lock plugin.

use super::files;
use crate::steps::{Action, Plan, Scope, Target, Transaction};

pub const LOCK_PLUGIN: &str = "python3-dnf-plugin-versionlock";

/// The lock list is the plugin's file, so the plugin has to be there first.
pub fn install_lock_plugin(target: &Target, scope: Scope) -> Plan {
    install_with(target, scope, Vec::new())
}

/// For before they are repaired, when one of them may stop all of dnf.
pub fn install_lock_plugin_without_nvidias_sources(target: &Target, scope: Scope) -> Plan {
    let sources = target.machine.sources.iter();
    let options = sources
        .filter(|source| source.is_enabled)
        .filter_map(|source| Some(format!("--disablerepo={}", source.id.as_ref()?)));
    install_with(target, scope, options.collect())
}

fn install_with(target: &Target, scope: Scope, options: Vec<String>) -> Plan {
    let transaction = Transaction {
        options,
        ..Transaction::of(target.missing([LOCK_PLUGIN.into()]))
    };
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
