//! Whether the driver and NVIDIA's repository go or stay.

use std::fmt;

use super::container_toolkit;
use super::removal::{Removal, Uninstall};
use crate::base::text;
use crate::machine::names;
use crate::steps::Scope;

/// Why the repository that the wizard added cannot go.
enum UseOfSource {
    Edited(String),
    KeyUsedBy(String),
    Packages(Vec<String>),
}

impl fmt::Display for UseOfSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edited(path) => write!(f, "{path} was edited"),
            Self::KeyUsedBy(path) => {
                write!(
                    f,
                    "{path} uses its key, and cuda-wizard did not write that file. Remove it, and `cuda-wizard uninstall` removes the rest"
                )
            }
            Self::Packages(names) => {
                let shown = text::list(names.iter().take(3), "and");
                write!(
                    f,
                    "packages that you installed get their updates from it, such as {shown}"
                )
            }
        }
    }
}

pub fn scopes_that_go(uninstall: Uninstall, with_driver: bool) -> Vec<Scope> {
    let mut going = vec![Scope::Toolkit, Scope::Component];
    if driver_stays(uninstall, with_driver) {
        return going;
    }
    going.push(Scope::Driver);
    if use_of_source(uninstall).is_none() && !container_toolkit::stays(uninstall) {
        going.extend([Scope::Source, Scope::Hold]);
    }
    going
}

/// Where only some parts go, nobody expects the rest to.
pub fn notes(uninstall: Uninstall, going: &[Scope], is_everything: bool) -> Vec<String> {
    if !is_everything
        && !matches!(uninstall.removal, Removal::Toolkit(_) if going.contains(&Scope::Component))
    {
        return Vec::from_iter(
            container_toolkit::note(uninstall)
                .filter(|_| !matches!(uninstall.removal, Removal::Toolkit(_))),
        );
    }
    let journal = uninstall.journal;
    let mut notes = Vec::new();
    let displaced: Vec<&String> = journal
        .displaced
        .iter()
        .filter(|name| !uninstall.present.has(name))
        .collect();
    if !displaced.is_empty() {
        let names = text::list(displaced, "and");
        notes.push(format!(
            "These packages were replaced at your request, and are not put back: {names}."
        ));
    }
    if journal.upgraded_driver {
        notes.push(
            "Kept the driver, with its source and hold: it was there before, at another version."
                .into(),
        );
    } else if !going.contains(&Scope::Driver) {
        notes.push("Kept the driver, with its source, key, hold and headers. `cuda-wizard uninstall --driver` removes it too.".into());
    } else if let Some(reason) = use_of_source(uninstall) {
        notes.push(format!(
            "Kept NVIDIA's repository with its key and hold, since it is still in use: {reason}."
        ));
    }
    notes.extend(container_toolkit::note(uninstall));
    if journal.is_empty() {
        notes.push("cuda-wizard has added nothing here. `cuda-wizard doctor` lists other CUDA installs, and how to remove each.".into());
    }
    notes
}

fn driver_stays(uninstall: Uninstall, is_named: bool) -> bool {
    let is_wanted = !is_named && uninstall.journal.has_driver();
    uninstall.journal.upgraded_driver || (is_wanted && driver_has_arrived(uninstall))
}

/// A run that failed or was cut off may have left only a pin and headers, or packages that never got a module.
fn driver_has_arrived(uninstall: Uninstall) -> bool {
    let is_of_driver = |name: &&String| {
        uninstall.journal.packages[*name] != Scope::Component
            && names::is_driver_part(name)
            && uninstall.present.has(name)
    };
    let is_taken_back = |name: &&String| {
        uninstall
            .journal
            .unfinished
            .iter()
            .any(|change| change.added().any(|added| added == *name))
    };
    let ours: Vec<&String> = uninstall
        .journal
        .packages
        .keys()
        .filter(is_of_driver)
        .collect();
    let driver = &uninstall.machine.driver;
    if ours.is_empty() {
        return driver.is_installed();
    }
    let mut replaced = uninstall
        .journal
        .unfinished
        .iter()
        .flat_map(|change| change.earlier_versions());
    if replaced.any(|(name, _)| names::is_driver_part(name)) {
        return true;
    }
    let has_module = driver.loaded.is_some() || driver.module_on_disk.is_some();
    !ours.iter().all(is_taken_back)
        && (has_module || ours.iter().all(|name| uninstall.machine.has(name)))
}

fn use_of_source(uninstall: Uninstall) -> Option<UseOfSource> {
    let ours: Vec<&String> = uninstall
        .journal
        .files
        .iter()
        .filter(|(_, entry)| entry.scope == Scope::Source)
        .map(|(path, _)| path)
        .collect();
    if ours.is_empty() {
        return None;
    }
    if let Some(path) = ours.iter().find(|path| uninstall.is_edited(path)) {
        return Some(UseOfSource::Edited(path.to_string()));
    }
    let mut others =
        uninstall.machine.sources.iter().filter(|source| {
            source.is_enabled && !uninstall.journal.files.contains_key(&source.path)
        });
    if let Some(source) =
        others.find(|source| source.key.as_ref().is_some_and(|key| ours.contains(&key)))
    {
        return Some(UseOfSource::KeyUsedBy(source.path.clone()));
    }
    // That package owns the same files as the wizard's source.
    let keyring = uninstall
        .machine
        .packages
        .keys()
        .filter(|name| *name == names::KEYRING);
    let is_the_users = |name: &&String| {
        let is_ours = uninstall.journal.packages.contains_key(*name)
            && !uninstall.present.asked_for.contains(*name);
        let journal = uninstall.journal;
        !is_ours && !journal.nvidias_before.contains(*name) && !journal.upgraded.contains(*name)
    };
    let users: Vec<String> = keyring
        .chain(uninstall.present.from_nvidia.iter().filter(is_the_users))
        .cloned()
        .collect();
    (!users.is_empty()).then_some(UseOfSource::Packages(users))
}
