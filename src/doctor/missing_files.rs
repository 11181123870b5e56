//! Files that a package or an archive brought, and that are gone.

use super::FIX;
use super::cause::Cause;
use super::finding::Finding;
use crate::catalog::Catalog;
use crate::machine::{Install, Machine};
use crate::plan::Remedy;

pub fn findings(catalog: &Catalog, machine: &Machine) -> Vec<Finding> {
    let finding = |install: &Install| {
        let evidence = match install.missing_file(&machine.setup) {
            Some(file) => format!("its packages are installed, but {file} is not there"),
            None => format!(
                "{} lacks some of what was unpacked there",
                install.damaged_folder(machine)?
            ),
        };
        let cause = Cause::FilesMissing(install.to_string());
        Some(Finding::new(cause, evidence, FIX).fixed_by(Remedy::MissingFiles))
    };
    let inventory = crate::packages::inventory(catalog, machine);
    inventory.installs.iter().filter_map(finding).collect()
}
