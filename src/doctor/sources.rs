//! Faults in the package sources and the package database.

use super::{FIX, Finding};
use crate::base::paths;
use crate::catalog::{Catalog, Manager};
use crate::machine::{Machine, Request};
use crate::plan::Remedy;
use crate::plan::audit::{Fault, audit};

pub fn findings(catalog: &Catalog, machine: &Machine) -> Vec<Finding> {
    let Some(repository) = machine.known_repository(catalog) else {
        return Vec::new();
    };
    let audit = audit(catalog, machine, &Request::default(), repository);
    let mut findings = Vec::new();
    for (source, fault) in &audit.faults {
        let id = match fault {
            Fault::OtherRelease => "source-for-other-release",
            Fault::RetiredKey => "retired-key",
            Fault::WrongKey => "source-key",
            Fault::Clash => "sources-clash",
            Fault::Repeat | Fault::OtherServer => "source-repeated",
        };
        findings.push(Finding::new(
            id,
            format!("an NVIDIA source {}", fault.clause()),
            format!("{} points at {}", source.place(), source.url),
            FIX,
        ));
    }
    let names_our_key =
        |key: &String| repository.manager() == Manager::Apt || key.ends_with(paths::RPM_KEY);
    if let Some((source, key)) = audit
        .kept
        .filter(|_| !audit.has_key)
        .and_then(|kept| Some((kept, kept.key.as_ref().filter(|key| names_our_key(key))?)))
    {
        findings.push(Finding::new(
            "source-key",
            "NVIDIA's signing key is missing or is not this release's",
            format!("{} names {key}", source.place()),
            FIX,
        ));
    }
    if machine.has("cuda-keyring") && machine.sources.is_empty() && !machine.platform.is_jetson() {
        findings.push(Finding::new(
            "keyring-without-source",
            "cuda-keyring is installed, but its source is gone or disabled",
            "no enabled apt source points at NVIDIA's repository",
            FIX,
        ));
    }
    if machine.setup.dpkg_is_interrupted {
        findings.push(Finding::new(
            "dpkg-interrupted",
            "dpkg was interrupted",
            "/var/lib/dpkg has pending updates or half-installed packages",
            FIX,
        ));
    }
    let mut findings: Vec<Finding> = findings
        .into_iter()
        .map(|finding| finding.fixed_by(Remedy::Groundwork))
        .collect();

    let is_before_sbsa = matches!(machine.platform, crate::machine::Platform::Jetson { l4t: Some(l4t) } if l4t.major() < 38);
    for source in machine
        .sources
        .iter()
        .filter(|source| is_before_sbsa && source.directory.ends_with("/sbsa"))
    {
        findings.push(Finding::new(
            "jetson-server-source",
            "this Jetson has the repository for Arm servers, whose CUDA cannot run on it",
            source.place(),
            "comment that entry out before any upgrade",
        ));
    }
    findings
}
