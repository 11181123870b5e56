//! The one home of apt and dnf. Everything else goes through `PackageSyntax` and `PackageManager`.

pub mod apt;
mod batching;
pub mod dnf;
mod holds;
mod inventory;
mod library_set;
pub mod locks;
mod manager;
mod old_driver;
mod own_source;
mod planned_sources;
mod prepared;
mod resolution;
mod retry;
pub mod sections;
mod syntax;
mod workspace;

pub use apt::decoder::serve_if_called_by_dpkg;
pub use holds::Holds;
pub use inventory::{inventory, products};
pub use library_set::LibrarySet;
pub use manager::{
    Lists, ListsFor, PackageManager, PackageSession, Relations, titled_transactions,
};
pub use planned_sources::OwnSources;
pub use prepared::Prepared;
pub use resolution::{Incoming, Resolution, disk_needs, require_space};
pub use syntax::{AnsibleModule, AnsibleValue, Conventions, PackageSyntax, Program, TakeBack};
pub use workspace::Workspace;

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::text;
use crate::catalog::{Catalog, Manager};
use crate::download::Client;
use crate::machine::Machine;
use crate::session::Session;

struct Known {
    name: Manager,
    syntax: &'static dyn PackageSyntax,
    manager: &'static dyn PackageManager,
}

/// The first also stands in for a name that only a machine file from a later release has.
static KNOWN: [Known; 2] = [
    Known {
        name: Manager("apt"),
        syntax: &apt::Apt,
        manager: &apt::Apt,
    },
    Known {
        name: Manager("dnf"),
        syntax: &dnf::Dnf,
        manager: &dnf::Dnf,
    },
];

pub fn syntax(name: Manager) -> &'static dyn PackageSyntax {
    find(name).unwrap_or(&KNOWN[0]).syntax
}

pub fn manager(name: Manager) -> &'static dyn PackageManager {
    find(name).unwrap_or(&KNOWN[0]).manager
}

impl<'a> PackageSession<'a> {
    pub fn new(session: &Arc<Session>, catalog: &'a Catalog, machine: &'a Machine) -> Self {
        let name = machine.manager(catalog);
        Self {
            session: session.clone(),
            client: Client::new(manager(name).network_settings(&session.host)),
            catalog,
            machine,
            manager: manager(name),
            syntax: syntax(name),
            unreadable_sources: Vec::new(),
            broken_sources: Vec::new(),
        }
    }
}

/// For a system that the catalog does not know.
pub fn manager_with_a_database(host: &Host) -> Option<Manager> {
    KNOWN
        .iter()
        .find(|known| known.manager.has_database(host))
        .map(|known| known.name)
}

pub fn require_known_managers(catalog: &Catalog) -> Result<()> {
    let mut names = catalog.managers();
    let Some(Manager(unknown)) = names.find(|name| find(*name).is_none()) else {
        return Ok(());
    };
    let known = text::list(KNOWN.iter().map(|known| known.name.0), "or");
    Err(Error::usage(format!(
        "the catalog names the package manager `{unknown}`, which this release does not have"
    ))
    .hint(format!("use {known}")))
}

fn find(name: Manager) -> Option<&'static Known> {
    KNOWN.iter().find(|known| known.name == name)
}
