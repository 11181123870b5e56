//! What the journal says of a machine, and how the things in it stand today.

use std::collections::BTreeSet;

use super::engines::{docker_starts_only_with_runtime, settings_that_name_runtime};
use super::installs::toolkit_version;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::paths;
use crate::catalog::Catalog;
use crate::machine::{
    DriverState, InstalledPackage, JournalStatus, Machine, Progress, Reboot, Versions,
    is_signing_key, versions_of,
};
use crate::packages::{PackageManager, Relations};
use crate::stored::journal::Journal;
use crate::stored::{receipt, wishes};

pub fn read(
    host: &Host,
    journal: &Journal,
    packages: Option<&[InstalledPackage]>,
    machine: &mut Machine,
) {
    match wishes::load(host) {
        Ok(wishes) => machine.setup.wishes = wishes,
        Err(_) => machine.unreadable.push(paths::WISHES.into()),
    }
    let manager = crate::packages::manager(machine.system.package_manager.unwrap_or_default());
    let setup = &mut machine.setup;
    let edited = setup
        .files
        .keys()
        .filter(|path| journal.is_edited(path, |path| host.sha256(path)));
    setup.foreign_files.extend(edited.cloned());
    setup.own_locks = journal
        .lines
        .iter()
        .map(|entry| entry.line.clone())
        .collect();
    setup
        .own_locks
        .retain(|line| setup.version_locks.contains(line));
    setup.has_set_up_docker = journal.files.contains_key(paths::DOCKER_SETTINGS);
    // Where systemd is not what starts the services, its links say nothing.
    if !host.is_dir("/run/systemd/system") {
        journal
            .services
            .keys()
            .for_each(|service| setup.note_enabled(service));
    }
    setup.owed = journal.owed.iter().copied().collect();
    if let Some((mut change, packages)) = journal.unfinished.clone().zip(packages) {
        let installed = versions_of(packages);
        change.leave_to_owner(&installed);
        let is_half_way = manager.progress_of(host, &change, &installed) == Progress::HalfWay;
        setup.unfinished_change = is_half_way.then_some(change);
    }
}

/// A reboot says something only of the driver and the kernel that it was asked for.
pub fn reboot(host: &Host, journal: &Journal, machine: &Machine) -> Option<Reboot> {
    let asked_in = journal.asked_reboot_in.as_ref()?;
    let is_for_the_same = match &journal.asked_reboot_for {
        Some(asked_for) => *asked_for == machine.next_boot(),
        // Release 0.2.0 did not record that. A loaded module shows that some driver did come up.
        None => machine.driver.state != DriverState::Mismatched,
    };
    let has_rebooted = *asked_in != boot_id(host);
    is_for_the_same.then_some(if has_rebooted {
        Reboot::Done
    } else {
        Reboot::Awaited
    })
}

pub fn boot_id(host: &Host) -> String {
    host.read("/proc/sys/kernel/random/boot_id")
        .unwrap_or_default()
        .trim()
        .into()
}

/// The journal, brought up to date with the package database, and how its entries stand.
pub fn journal_with_status(
    host: &Host,
    catalog: &Catalog,
    machine: &Machine,
) -> Result<(Journal, JournalStatus)> {
    let mut journal = Journal::load(host)?;
    if journal == Journal::default() {
        return Ok((journal, JournalStatus::default()));
    }
    let manager = crate::packages::manager(machine.manager(catalog));
    let has_no_database = machine.repository.is_none() && machine.system.package_manager.is_none();
    let mut packages = if has_no_database {
        Vec::new()
    } else {
        manager.installed(host, Relations::Read)?
    };
    let versions = versions_of(&packages);
    manager.catch_up(host, &mut journal, &versions);
    let ours = journal
        .packages
        .keys()
        .filter(|name| versions.contains_key(*name) && !is_signing_key(name));
    manager.add_provided_files(host, &ours.cloned().collect(), &mut packages);
    let present = present(host, manager, &journal, packages, &versions)?;
    Ok((journal, present))
}

fn present(
    host: &Host,
    manager: &dyn PackageManager,
    journal: &Journal,
    packages: Vec<InstalledPackage>,
    versions: &Versions,
) -> Result<JournalStatus> {
    let dependencies: BTreeSet<String> = journal
        .dependencies
        .iter()
        .filter(|name| versions.contains_key(*name))
        .cloned()
        .collect();
    let files = journal
        .files
        .iter()
        .flat_map(|(path, entry)| [path].into_iter().chain(&entry.backup));
    // A file that is there but cannot be read matches no hash.
    let hash_of = |path: &String| host.sha256(path).or(host.exists(path).then(String::new));
    let links = journal.links_before.keys().filter(|link| host.exists(link));
    let earlier_home = journal.active_before.as_ref().map(|(home, _)| home);
    let mut folders = Vec::new();
    for folder in &journal.folders {
        if receipt::has_something_of_ours(host, folder)? {
            folders.push(folder.clone());
        }
    }
    let mut edited_configuration =
        manager.edited_configuration(host, &|name| journal.packages.contains_key(name));
    // Our own edit is taken back first.
    edited_configuration.retain(|path, _| {
        !journal.files.contains_key(path) || journal.is_edited(path, |path| host.sha256(path))
    });
    Ok(JournalStatus {
        files: files
            .filter_map(|path| Some((path.clone(), hash_of(path)?)))
            .collect(),
        asked_for: manager.asked_for(host, &dependencies)?,
        from_nvidia: manager.nvidias_packages(host, &packages),
        folders,
        edited_configuration,
        links: links
            .map(|link| (link.clone(), host.follow(link)))
            .collect(),
        has_earlier_toolkit: earlier_home.is_some_and(|home| toolkit_version(host, home).is_some()),
        settings_with_runtime: settings_that_name_runtime(host, journal),
        docker_needs_runtime: docker_starts_only_with_runtime(host),
        packages,
    })
}
