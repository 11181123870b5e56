//! What apt's lists say of the packages that a transaction brings: their sizes, files and needs.

use super::database::{FOREIGN_ARCHITECTURES, name_in};
use super::output::{self, field};
use crate::catalog::PackageFormat;
use crate::machine::{PackageVersion, Reason, Versions};
use crate::packages::{Incoming, Resolution};
use crate::steps::Transaction;

/// `shown` is what `apt-cache show` prints for the incoming packages.
pub fn add(resolution: &mut Resolution, shown: &[String], installed: &Versions) {
    let described: Vec<(String, &[String])> = resolution
        .incoming
        .iter()
        .filter_map(|package| Some((package.name.clone(), stanza_of(package, shown)?)))
        .collect();
    let sizes = output::installed_sizes(shown);
    for package in &mut resolution.incoming {
        package.installed_bytes = sizes.get(&package.name).copied().unwrap_or(0);
        let Some(stanza) = stanza_of(package, shown) else {
            continue;
        };
        package.sha256 = field(stanza, "SHA256: ").into();
        let relations = ["Pre-Depends: ", "Depends: "].map(|name| field(stanza, name));
        let unmet = relations
            .iter()
            .flat_map(|relations| relations.split_terminator(','))
            .filter(|choices| !choices.split('|').any(|choice| is_met(choice, installed)));
        let wanted: Vec<&str> = unmet
            .flat_map(|choices| choices.split('|'))
            .map(name_in)
            .collect();
        let providers = described
            .iter()
            .filter(|(_, other)| names_of(other).any(|name| wanted.contains(&name)));
        package.needs = providers.map(|(name, _)| name.clone()).collect();
    }
}

/// apt marks what a command names as asked for, and all else as automatic.
pub fn add_reasons(resolution: &mut Resolution, transaction: &Transaction) {
    for package in &mut resolution.incoming {
        let is_named = transaction
            .install
            .iter()
            .any(|named| named.name == package.name);
        package.reason = if is_named {
            Reason::AskedFor
        } else {
            Reason::Dependency
        };
    }
}

/// apt gives the architecture only in the name of a foreign package.
fn stanza_of<'a>(package: &Incoming, shown: &'a [String]) -> Option<&'a [String]> {
    let (name, architecture) = package.name.split_once(':').unwrap_or((&package.name, ""));
    output::stanzas(shown).find(|stanza| {
        let found = field(stanza, "Architecture: ");
        let is_native = !FOREIGN_ARCHITECTURES.contains(&found);
        field(stanza, "Package: ") == name
            && (found == architecture || (is_native && architecture.is_empty()))
    })
}

fn names_of(stanza: &[String]) -> impl Iterator<Item = &str> {
    let provided = field(stanza, "Provides: ").split_terminator(',');
    provided.map(name_in).chain([field(stanza, "Package: ")])
}

/// Only where that is plain. Otherwise the package waits for its need, which is never wrong.
fn is_met(relation: &str, installed: &Versions) -> bool {
    let Some(Some(present)) = installed.get(name_in(relation)) else {
        return false;
    };
    let version = |text: &str| PackageVersion::new(PackageFormat::Deb, text.trim_end_matches(')'));
    match relation.split_whitespace().collect::<Vec<_>>()[..] {
        [_] => true,
        [_, "(>=", lowest] => version(present) >= version(lowest),
        _ => false,
    }
}
