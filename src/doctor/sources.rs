//! Faults in the package sources and the package database.

use super::cause::Cause;
use super::row::{Examined, Skip};
use super::{FIX, Finding};
use crate::base::text;
use crate::catalog::{Catalog, Repository};
use crate::machine::{Machine, Platform, Request, Source, names};
use crate::plan::Remedy;
pub use crate::plan::source_check::SourceFault;
use crate::plan::source_check::{check_sources, takes_our_key};

pub fn examine(catalog: &Catalog, machine: &Machine) -> Examined {
    let Some(repository) = machine.known_repository(catalog) else {
        return Examined::skipped(Skip::NoRepository);
    };
    let mut findings = faulty_sources(catalog, machine, repository);
    if machine.has(names::KEYRING) && machine.sources.is_empty() && !machine.platform.is_jetson() {
        findings.push(
            repairable(
                Cause::KeyringWithoutSource,
                "no enabled apt source points at NVIDIA's repository",
            )
            .into_note(),
        );
    }
    if machine.setup.dpkg_is_interrupted {
        findings.push(repairable(
            Cause::DpkgInterrupted,
            "/var/lib/dpkg has pending updates or half-installed packages",
        ));
    }
    let enabled = machine
        .sources
        .iter()
        .filter(|source| source.is_enabled)
        .count();
    let seen = match enabled {
        0 => "no NVIDIA repository".into(),
        count => format!("{} for NVIDIA's repository", text::count(count, "source")),
    };
    Examined::seen(seen)
        .with(findings)
        .with(server_sources_on_jetson(machine))
}

fn faulty_sources(catalog: &Catalog, machine: &Machine, repository: &Repository) -> Vec<Finding> {
    let check = check_sources(catalog, machine, &Request::default(), repository);
    let mut findings = Vec::new();
    for (source, fault) in &check.faults {
        let evidence = format!("{} points at {}", source.place(), source.url);
        let is_harmless = match fault {
            SourceFault::Repeat => true,
            SourceFault::OtherRelease => still_updates(catalog, repository, source),
            _ => false,
        };
        findings.push(repairable(Cause::Source(*fault), evidence).note_if(is_harmless));
    }
    if !check.has_key
        && let Some(source) = check.kept
        && let Some(key) = &source.key
        && takes_our_key(
            crate::packages::syntax(repository.manager()).conventions(),
            source,
        )
    {
        let evidence = format!("{} names {key}", source.place());
        findings.push(repairable(Cause::SigningKey, evidence));
    }
    findings
}

/// Images often keep another release's repository, and it works for as long as it shares this release's key.
fn still_updates(catalog: &Catalog, own: &Repository, source: &Source) -> bool {
    let (directory, _) = source.directory.split_once('/').unwrap_or_default();
    let needs_own_key = crate::packages::syntax(own.manager())
        .conventions()
        .has_key_per_source;
    catalog
        .repository(directory)
        .is_some_and(|other| other.key == own.key)
        && !(needs_own_key && source.key_fingerprints.is_empty())
}

fn server_sources_on_jetson(machine: &Machine) -> Vec<Finding> {
    let is_before_sbsa =
        matches!(machine.platform, Platform::Jetson { l4t: Some(l4t) } if l4t.major() < 38);
    if !is_before_sbsa {
        return Vec::new();
    }
    let remedy = "comment that entry out before any upgrade";
    machine
        .sources
        .iter()
        .filter(|source| source.directory.ends_with("/sbsa"))
        .map(|source| Finding::new(Cause::JetsonServerSource, source.place(), remedy))
        .collect()
}

fn repairable(cause: Cause, evidence: impl Into<String>) -> Finding {
    Finding::new(cause, evidence, FIX).fixed_by(Remedy::Groundwork)
}
