//! The two repositories that DKMS and the samples need on RHEL.

use super::Planner;
use crate::catalog::{Catalog, Manager};
use crate::steps::{Action, Scope, SignedPackage, Transaction};

const EPEL: &str = "https://dl.fedoraproject.org/pub/epel";

impl Planner<'_> {
    pub(super) fn extra_repositories(&mut self, scope: Scope, needed_for: &str) {
        let is_planned = self.plan.steps.iter().any(|step| {
            step.title.ends_with("EPEL") || matches!(step.action, Action::SwitchRepository { .. })
        });
        if self.manager != Manager::Dnf || is_planned {
            return;
        }
        let (machine, major) = (self.machine, self.repository.release.major());
        let known = &machine.setup.repositories;
        let is_builder = |id: &str| {
            let id = id.to_lowercase();
            ["crb", "powertools"].contains(&id.as_str())
                || (id.contains("codeready")
                    && !["debug", "source", "eus", "beta"]
                        .iter()
                        .any(|other| id.contains(other)))
        };
        let usual = match machine.system.id.as_str() {
            "rhel" => Some(format!(
                "codeready-builder-for-rhel-{major}-{}-rpms",
                machine.system.arch.uname()
            )),
            "ol" => None,
            _ => self.repository.builder_repository.clone(),
        };
        let builder = known
            .keys()
            .find(|id| is_builder(id))
            .cloned()
            .or(usual.filter(|_| machine.kernel.is_none()));
        let builder = builder.filter(|_| {
            !known
                .iter()
                .any(|(id, is_enabled)| *is_enabled && is_builder(id))
        });
        let epel = known
            .iter()
            .filter(|(id, _)| id.to_lowercase().ends_with("epel"))
            .max_by_key(|(_, is_enabled)| **is_enabled);
        let to_enable: Vec<String> = builder
            .into_iter()
            .chain(
                epel.filter(|(_, is_enabled)| !**is_enabled)
                    .map(|(id, _)| id.clone()),
            )
            .collect();
        let by_subscription =
            |id: &str| id.starts_with("codeready-builder-for-rhel") && !id.contains("rhui");

        // Their own repositories have no `epel-release`.
        let needs_address = epel.is_none() && ["rhel", "ol"].contains(&machine.system.id.as_str());
        let signed_package = if needs_address {
            epel_release(self.catalog, major)
        } else {
            None
        };
        let release = signed_package
            .as_ref()
            .map_or("epel-release".into(), |package| package.url.clone());
        let plugin = to_enable
            .iter()
            .any(|id| !by_subscription(id))
            .then(|| "dnf-plugins-core".to_owned());
        let packages = self.missing(epel.is_none().then_some(release).into_iter().chain(plugin));
        let transaction = Transaction {
            signed_package,
            ..Transaction::of(packages)
        };
        self.install_packages(
            scope,
            "Add EPEL",
            &format!("{needed_for} comes from there."),
            transaction,
        );
        for id in to_enable {
            let action = Action::SwitchRepository {
                by_subscription: by_subscription(&id),
                id: id.clone(),
                enable: true,
            };
            self.plan.push(
                scope,
                format!("Enable {id}"),
                format!("{needed_for} depends on it."),
                action,
            );
        }
    }
}

/// `None` for a release whose key is not pinned: nothing could vouch for that package.
fn epel_release(catalog: &Catalog, major: u32) -> Option<Box<SignedPackage>> {
    Some(Box::new(SignedPackage {
        url: format!("{EPEL}/epel-release-latest-{major}.noarch.rpm"),
        key_url: format!("{EPEL}/RPM-GPG-KEY-EPEL-{major}"),
        pin: catalog.epel_pin(major)?,
    }))
}
