//! EPEL and CodeReady Builder, which DKMS and the samples need on RHEL.

use super::removal;
use crate::base::paths;
use crate::catalog::Placeholders;
use crate::steps::{Action, Package, Plan, Scope, SignedPackage, Target, Transaction};
use crate::stored::bundle::EPEL_RELEASE;

const EPEL: &str = "https://dl.fedoraproject.org/pub/epel";

pub fn add(target: &Target, scope: Scope, needed_for: &str) -> Plan {
    if !target.repository.distribution.needs_epel {
        return Plan::default();
    }
    let known = &target.machine.setup.repositories;
    let epel = known
        .iter()
        .filter(|(id, _)| id.to_lowercase().ends_with("epel"))
        .max_by_key(|(_, is_enabled)| **is_enabled);
    let disabled_epel = epel
        .filter(|(_, is_enabled)| !**is_enabled)
        .map(|(id, _)| id.clone());
    let to_enable: Vec<String> = disabled_builder(target)
        .into_iter()
        .chain(disabled_epel)
        .collect();

    let mut transaction = if epel.is_none() {
        epel_release(target)
    } else {
        Transaction::default()
    };
    if !to_enable.iter().all(|id| is_by_subscription(id)) {
        transaction
            .install
            .extend(target.missing([removal::CONFIG_PLUGIN.into()]));
    }
    let mut plan = target.install(
        scope,
        "Add EPEL",
        &format!("{needed_for} comes from there."),
        transaction,
    );
    // A bundle has what they would be enabled for, and a subscription cannot be asked offline.
    if target.uses_bundle() {
        return plan;
    }
    for id in to_enable {
        let action = Action::SwitchRepository {
            by_subscription: is_by_subscription(&id),
            id: id.clone(),
            enable: true,
        };
        plan.push(
            scope,
            format!("Enable {id}"),
            format!("{needed_for} depends on it."),
            action,
        );
    }
    plan
}

/// The id of CodeReady Builder, unless it is enabled already.
fn disabled_builder(target: &Target) -> Option<String> {
    let builders: Vec<(&String, &bool)> = target
        .machine
        .setup
        .repositories
        .iter()
        .filter(|(id, _)| is_builder(id))
        .collect();
    if builders.iter().any(|(_, is_enabled)| **is_enabled) {
        return None;
    }
    match builders.first() {
        Some((id, _)) => Some(id.to_string()),
        None if target.machine.kernel.is_none() => usual_builder(target),
        None => None,
    }
}

/// For a machine that was only described.
fn usual_builder(target: &Target) -> Option<String> {
    let system = target.catalog.known_system(&target.machine.system.id);
    let Some(template) = system.and_then(|system| system.builder_repository.as_ref()) else {
        return target.repository.builder_repository.clone();
    };
    let placeholders = Placeholders::of_builder_repository(
        target.repository.release.major(),
        target.machine.system.arch.uname(),
    );
    (!template.is_empty()).then(|| placeholders.fill(template))
}

fn is_builder(id: &str) -> bool {
    let id = id.to_lowercase();
    let is_variant = ["debug", "source", "eus", "beta"]
        .iter()
        .any(|other| id.contains(other));
    ["crb", "powertools"].contains(&id.as_str()) || (id.contains("codeready") && !is_variant)
}

fn is_by_subscription(id: &str) -> bool {
    id.starts_with("codeready-builder-for-rhel") && !id.contains("rhui")
}

/// By its address where the system has no such package, and its key is pinned so that something can vouch for it.
fn epel_release(target: &Target) -> Transaction {
    let major = target.repository.release.major();
    let needs_address = target
        .catalog
        .known_system(&target.machine.system.id)
        .is_some_and(|system| system.lacks_epel_release);
    let pin = if needs_address {
        target.catalog.epel_pin(major)
    } else {
        None
    };
    let Some(pin) = pin else {
        return Transaction::of(target.missing(["epel-release".into()]));
    };
    if target.uses_bundle() {
        return Transaction::of(vec![Package::named(format!(
            "{}/files/{EPEL_RELEASE}",
            paths::OFFLINE_COPY
        ))]);
    }
    let url = format!("{EPEL}/epel-release-latest-{major}.noarch.rpm");
    let signed = SignedPackage {
        url: url.clone(),
        key_url: format!("{EPEL}/RPM-GPG-KEY-EPEL-{major}"),
        pin,
    };
    Transaction {
        signed_package: Some(signed.into()),
        ..Transaction::of(vec![Package::named(url)])
    }
}
