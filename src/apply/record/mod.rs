//! Writing a step into the journal before it changes anything.

pub mod history;
pub mod packages;

use crate::base::error::Result;
use crate::base::host::{Host, sha256};
use crate::base::paths;
use crate::detect::boot_id;
use crate::machine::Machine;
use crate::packages::{PackageSession, Relations};
use crate::steps::{Action, Plan, Scope, Step};
use crate::stored::journal::{FileEntry, Journal};

/// Everything but files and packages, which are recorded once their content is known.
pub fn step(
    journal: &mut Journal,
    site: &PackageSession,
    Step { scope, action, .. }: &Step,
) -> Result<()> {
    if *scope == Scope::Prefix {
        return Ok(());
    }
    let before = journal.clone();
    journal.owed.extend(action.incurs());
    if *scope == Scope::Toolkit && !journal.has_scope(Scope::Toolkit) {
        active_toolkit(journal, site);
    }
    if *scope == Scope::Source && !journal.has_scope(Scope::Source) {
        let manager = site.manager();
        let packages = manager.installed(site.host(), Relations::Skip)?;
        journal.nvidias_before = manager.nvidias_packages(site.host(), &packages);
    }
    if is_journalled(*scope) {
        action_itself(journal, site, *scope, action)?;
    }
    if *journal == before {
        return Ok(());
    }
    journal.save(site.host())
}

fn action_itself(
    journal: &mut Journal,
    site: &PackageSession,
    scope: Scope,
    action: &Action,
) -> Result<()> {
    match action {
        Action::Activate { home, .. } => journal.activated = Some(home.clone()),
        Action::SetLines { path, add, remove } => journal.set_lines(scope, path, add, remove),
        Action::SelectStream { path, .. } => file(journal, site, scope, path, None)?,
        Action::SwitchRepository {
            id,
            by_subscription,
            ..
        } => {
            journal
                .repositories
                .insert(id.clone(), (scope, *by_subscription));
        }
        Action::StartService { name } => {
            journal.services.insert(name.clone(), scope);
        }
        Action::Unpack(archives) if !journal.folders.contains(&archives.folder) => {
            journal.folders.push(archives.folder.clone())
        }
        _ => {}
    }
    Ok(())
}

/// NVIDIA's packages take over /usr/local/cuda and the like, and remove those links when they go.
fn active_toolkit(journal: &mut Journal, site: &PackageSession) {
    if journal.active_before.is_some() || journal.activated.is_some() {
        return;
    }
    let host = &site.session.host;
    journal.active_before = site
        .machine
        .active_toolkit()
        .map(|toolkit| (toolkit.home.clone(), toolkit.is_registered));
    let major_links = site
        .catalog
        .toolkits
        .iter()
        .map(|toolkit| format!("{}-{}", paths::ACTIVE_TOOLKIT, toolkit.version.major));
    for link in major_links.chain([paths::ACTIVE_TOOLKIT.into()]) {
        if let Some(target) = host
            .link(&link)
            .filter(|target| !target.starts_with("/etc/alternatives/"))
        {
            journal.links_before.entry(link).or_insert(target);
        }
    }
}

pub fn follow_ups_paid(
    journal: &mut Journal,
    site: &PackageSession,
    action: &Action,
) -> Result<()> {
    let owed = journal.owed.len();
    journal
        .owed
        .retain(|follow_up| !site.syntax().performs(action, *follow_up));
    if journal.owed.len() == owed {
        Ok(())
    } else {
        journal.save(site.host())
    }
}

/// So that the next run, or `status`, can say whether the driver came up. `after` is the machine once `plan` has run.
pub fn reboot(journal: &mut Journal, host: &Host, after: &Machine, plan: &Plan) -> Result<()> {
    let is_new_try = plan.touches_driver() || after.is_reboot_due();
    let asked = if !after.is_driver_down() {
        (None, None)
    } else if is_new_try {
        (Some(boot_id(host)), Some(after.next_boot()))
    } else {
        return Ok(());
    };
    if (&asked.0, &asked.1) == (&journal.asked_reboot_in, &journal.asked_reboot_for) {
        return Ok(());
    }
    (journal.asked_reboot_in, journal.asked_reboot_for) = asked;
    journal.save(host)
}

/// Keeps a backup of what is there, and notes what is about to be.
/// `contents` is `None` while the package manager has yet to write it.
pub fn file(
    journal: &mut Journal,
    site: &PackageSession,
    scope: Scope,
    path: &str,
    contents: Option<&[u8]>,
) -> Result<()> {
    let backup = if scope == Scope::Undo {
        None
    } else {
        back_up(journal, site, path)?
    };
    match journal.files.get_mut(path) {
        // What a repair leaves is what `uninstall` should go back to.
        Some(entry) if scope == Scope::Repair && entry.backup.is_some() => {
            journal.files.remove(path);
        }
        Some(entry) => {
            if scope == Scope::Driver {
                entry.scope = scope;
            }
            entry.backup = backup.or(entry.backup.take());
            match contents {
                Some(contents) => entry.written.push(sha256(contents)),
                None => entry.written.clear(),
            }
        }
        None if is_journalled(scope) => {
            let written = contents.map(sha256).into_iter().collect();
            journal.files.insert(
                path.into(),
                FileEntry {
                    scope,
                    backup,
                    written,
                },
            );
        }
        None => return Ok(()),
    }
    journal.save(site.host())
}

/// `None` if there is no such file, or it is as the wizard wrote it.
fn back_up(journal: &Journal, site: &PackageSession, path: &str) -> Result<Option<String>> {
    let Ok(bytes) = site.host().bytes(path) else {
        return Ok(None);
    };
    let hash = sha256(&bytes);
    let entry = journal.files.get(path);
    if entry.is_some_and(|entry| entry.written.is_empty() || entry.written.contains(&hash)) {
        return Ok(None);
    }
    let backup = paths::backup_of(path, &hash);
    site.session
        .output(&format!("A backup of {path} is at {backup}"));
    site.host().write_like(&backup, &bytes, path)?;
    Ok(Some(backup))
}

fn is_journalled(scope: Scope) -> bool {
    !matches!(scope, Scope::Repair | Scope::Prefix | Scope::Undo)
}
