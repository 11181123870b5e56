//! Fabric Manager, without which GPUs behind an NVSwitch do not start.

use super::{HEADER, Planner};
use crate::base::paths;
use crate::catalog::{Manager, Version};
use crate::machine::{Origin, Platform, Switch};
use crate::steps::{Action, Package, Scope, Transaction};
use crate::words;

const FABRIC_MANAGER: &str = "nvidia-fabricmanager";

const SUBNET_MODULE: &str = "ib_umad";

impl Planner<'_> {
    /// `exact` is the version of a driver that is already there.
    pub(super) fn fabric_manager(
        &self,
        branch: u32,
        from_ubuntu: bool,
        exact: Option<Version>,
    ) -> Vec<Package> {
        let Some(switch) = self.machine.switch else {
            return Vec::new();
        };
        let listed = self
            .catalog
            .branch(branch)
            .map(|branch| &branch.fabric_manager);
        let names = match (listed.filter(|_| !from_ubuntu), self.manager) {
            (Some(listed), Manager::Apt) => listed.deb.clone(),
            (Some(listed), Manager::Dnf) => listed.rpm.clone(),
            (None, Manager::Apt) => words![
                format!("{FABRIC_MANAGER}-{branch}"),
                format!("libnvidia-nscq-{branch}")
            ],
            (None, Manager::Dnf) => words!["nvidia-fabric-manager"],
        };
        let version = exact
            .filter(|_| !listed.is_some_and(|listed| listed.own_version))
            .map(|version| format!("{version}-*"));
        let subnet_manager = if switch == Switch::NvLink5 {
            words!["nvlsm", "infiniband-diags"]
        } else {
            Vec::new()
        };
        // A build that has no use for its library comes without one.
        let on_offer = names
            .into_iter()
            .enumerate()
            .filter(|(position, name)| *position == 0 || self.is_in_index(name));
        on_offer
            .map(|(_, name)| Package {
                name,
                version: version.clone(),
            })
            .chain(self.missing(subnet_manager))
            .collect()
    }

    /// For a driver that stays.
    pub(super) fn add_fabric_manager(&mut self, scope: Scope) {
        let (machine, driver) = (self.machine, &self.machine.driver);
        let Some(version) = driver
            .version
            .filter(|_| machine.switch.is_some() && machine.platform == Platform::Native)
        else {
            return;
        };
        if machine.can_get_fabric_manager() {
            let mut packages = self.fabric_manager(
                version.major(),
                driver.origin == Origin::Distribution,
                Some(version),
            );
            if machine.has_fabric_manager() {
                // Whichever build of the service is there has the library that it needs.
                packages.retain(|package| !package.name.contains("nvidia"));
            }
            let reason = "GPUs behind an NVSwitch do not start without it.";
            self.install_packages(
                scope,
                "Install Fabric Manager",
                reason,
                Transaction::of(packages),
            );
        } else if !machine.has_fabric_manager() {
            return self.plan.notes.push(format!(
                "This machine's NVSwitch needs Fabric Manager {version}, and no package of it suits the installed driver. Install it from where the driver came."
            ));
        }
        self.start_fabric_manager(scope);
    }

    pub(super) fn start_fabric_manager(&mut self, scope: Scope) {
        if self.machine.switch == Some(Switch::NvLink5) {
            let reason = "Fabric Manager reaches these switches through it.";
            let contents = format!("{HEADER}\n{SUBNET_MODULE}\n");
            let title = format!("Load {SUBNET_MODULE} at every boot");
            let is_new = self.write_file(scope, &title, reason, paths::MODULES_TO_LOAD, contents);
            if is_new || !self.machine.setup.fabric_manager_is_enabled {
                let action = Action::Run {
                    command: words!["modprobe", SUBNET_MODULE],
                    may_fail: true,
                };
                self.plan
                    .push(scope, format!("Load {SUBNET_MODULE}"), reason, action);
            }
        }
        if self.machine.switch.is_some() && !self.machine.setup.fabric_manager_is_enabled {
            self.plan.push(
                scope,
                "Start Fabric Manager",
                "Now, and at every boot.",
                Action::StartService {
                    name: FABRIC_MANAGER.into(),
                },
            );
        }
    }
}
