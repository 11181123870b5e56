//! The one home of apt and dnf. Everything else goes through `PackageSyntax` and `PackageManager`.

pub mod apt;
pub mod dnf;
pub mod locks;
mod manager;
mod old_driver;
mod resolution;
mod retry;
pub mod sections;
mod syntax;
mod workspace;

pub use manager::{Lists, PackageManager, Prepared, Purpose, Relations, Site, titled_transactions};
pub use resolution::{Incoming, Resolution, disk_needs, require_space};
pub use syntax::{AnsibleModule, AnsibleValue, Conventions, PackageSyntax, TakeBack};
pub use workspace::{OwnSources, Workspace};

use crate::base::host::Host;
use crate::catalog::Manager;

pub fn syntax(manager: Manager) -> &'static dyn PackageSyntax {
    match manager {
        Manager::Apt => &apt::Apt,
        Manager::Dnf => &dnf::Dnf,
    }
}

pub fn manager(manager: Manager) -> &'static dyn PackageManager {
    match manager {
        Manager::Apt => &apt::Apt,
        Manager::Dnf => &dnf::Dnf,
    }
}

/// For a system that the catalog does not know.
pub fn manager_with_a_database(host: &Host) -> Option<Manager> {
    [Manager::Apt, Manager::Dnf]
        .into_iter()
        .find(|kind| manager(*kind).has_database(host))
}
