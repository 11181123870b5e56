//! What the journal says of a machine, and how the things in it stand today.

use std::collections::BTreeSet;

use super::installs::toolkit_version;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::catalog::Manager;
use crate::machine::{Machine, Present, Progress};
use crate::packages::installed::{self, Package, Relations};
use crate::packages::{apt, dnf};
use crate::stored::journal::Journal;
use crate::stored::receipt;

/// A journal that cannot be read stops whatever would change the machine, so here it is passed over.
pub fn read(host: &Host, packages: Option<&[Package]>, machine: &mut Machine) {
    let Ok(journal) = Journal::load(host) else { return };
    let setup = &mut machine.setup;
    let edited = setup.files.keys().filter(|path| journal.is_edited(path, |path| host.sha256(path)));
    setup.foreign_files.extend(edited.cloned());
    setup.owed = journal.owed.into_iter().collect();
    setup.unfinished_change = journal.unfinished.filter(|change| {
        packages.is_some_and(|packages| {
            installed::progress_of(host, change, &installed::versions_of(packages)) == Progress::HalfWay
        })
    });
}

/// The journal, brought up to date with the package database, and how its entries stand.
pub fn journal_and_present(host: &Host, manager: Manager) -> Result<(Journal, Present)> {
    let mut journal = Journal::load(host)?;
    if journal == Journal::default() {
        return Ok((journal, Present::default()));
    }
    let mut packages = installed::read(host, manager, Relations::Read)?;
    let versions = installed::versions_of(&packages);
    journal.catch_up(host, &versions);
    if manager == Manager::Dnf {
        let ours =
            journal.packages.keys().filter(|name| versions.contains_key(*name) && !name.starts_with("gpg-pubkey"));
        dnf::database::add_programs(host, &ours.cloned().collect(), &mut packages);
    }
    let dependencies: BTreeSet<String> =
        journal.dependencies.iter().filter(|name| versions.contains_key(*name)).cloned().collect();
    let files = journal.files.iter().flat_map(|(path, entry)| [path].into_iter().chain(&entry.backup));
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
    let present = Present {
        files: files.filter_map(|path| Some((path.clone(), hash_of(path)?))).collect(),
        asked_for: installed::asked_for(host, manager, &dependencies)?,
        from_nvidia: installed::from_nvidia(host, manager, &packages),
        folders,
        edited_configuration: apt::database::edited_configuration(host, |name| journal.packages.contains_key(name)),
        links: links.map(|link| (link.clone(), host.follow(link))).collect(),
        has_earlier_toolkit: earlier_home.is_some_and(|home| toolkit_version(host, home).is_some()),
        packages,
    };
    Ok((journal, present))
}
