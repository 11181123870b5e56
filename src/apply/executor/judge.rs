//! Whether a run of the package manager did what it was to do.

use super::module;
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::text;
use crate::detect::dkms;
use crate::machine::{Versions, names};
use crate::packages::{Incoming, PackageSession, Prepared};
use crate::session::process::Ran;

/// Goes by the package database, since a package manager may fail and still exit 0.
pub fn judge(
    site: &PackageSession,
    ran: &Ran,
    prepared: &Prepared,
    installed: &Versions,
) -> Result<()> {
    if !ran.succeeded {
        return Err(failed_build(site.host(), installed).unwrap_or_else(|| ran.failure()));
    }
    // A module that did not build is reported by a later step, with its cause.
    let builds_module = prepared
        .resolution
        .incoming
        .iter()
        .any(|package| names::is_module_source(&package.name));
    if site.manager().hides_failed_script(ran) && !builds_module {
        return Err(Error::failed(format!(
            "a package's install script failed: {}",
            ran.cause()
        ))
        .hint("fix the cause, then try again"));
    }
    let faults = differences(prepared, installed);
    if faults.is_empty() {
        return Ok(());
    }
    if ran.mentions(&["Error"]) {
        return Err(ran.failure());
    }
    Err(Error::failed(format!(
        "the package manager reported success, but {}",
        text::list(faults.iter().take(4), "and")
    ))
    .hint("try again"))
}

/// DKMS builds for every kernel that has headers, and any of those builds can fail a transaction.
fn failed_build(host: &Host, installed: &Versions) -> Option<Error> {
    if !installed
        .iter()
        .any(|(name, version)| names::is_module_source(name) && version.is_none())
    {
        return None;
    }
    host.list("/lib/modules").iter().find_map(|kernel| {
        Some(module::not_built(
            host,
            kernel,
            Some(dkms::build_error(host, kernel)?),
        ))
    })
}

fn differences(prepared: &Prepared, installed: &Versions) -> Vec<String> {
    let mut faults = Vec::new();
    for Incoming { name, version, .. } in &prepared.resolution.incoming {
        // Several versions of a kernel's packages are installed side by side.
        let found = installed.get(name).and_then(Option::as_deref);
        if !found.is_some_and(|found| found == version || names::is_installed_per_kernel(name)) {
            faults.push(format!("{name} {version} is not installed"));
        }
    }
    let lingering = prepared
        .transaction
        .remove
        .iter()
        .filter(|name| installed.contains_key(*name));
    faults.extend(lingering.map(|name| format!("{name} is still installed")));
    faults
}
