//! Fabric Manager, which has to run behind an NVSwitch, at the driver's version.

use super::{Cause, FIX, Finding};
use crate::base::lists::without_repeats;
use crate::base::text;
use crate::catalog::{Catalog, Version};
use crate::machine::{Machine, Platform};
use crate::plan::Remedy;

const SYMPTOM: &str = "programs fail with CUDA error 802";

pub fn finding(catalog: &Catalog, machine: &Machine) -> Option<Finding> {
    if machine.switch.is_none() || machine.platform != Platform::Native {
        return None;
    }
    let driver = machine.driver.version?;
    wrong_version(catalog, machine, driver).or_else(|| not_enabled(machine, driver))
}

fn wrong_version(catalog: &Catalog, machine: &Machine, driver: Version) -> Option<Finding> {
    let has_own_version = catalog
        .branch(driver.major())
        .is_some_and(|branch| branch.fabric_manager.own_version);
    let installed = without_repeats(
        machine
            .fabric_managers()
            .filter_map(|(_, version)| Version::leading(version)),
    );
    if has_own_version || installed.is_empty() || installed.contains(&driver) {
        return None;
    }
    let installed = text::list(installed, "and");
    Some(Finding::new(
        Cause::FabricManagerVersion,
        format!("driver {driver}, Fabric Manager {installed}; {SYMPTOM}"),
        "upgrade the two together, then reboot",
    ))
}

fn not_enabled(machine: &Machine, driver: Version) -> Option<Finding> {
    if machine.setup.fabric_manager_is_enabled {
        return None;
    }
    let cause = Cause::FabricManagerMissing;
    let evidence = format!("this machine has an NVSwitch; {SYMPTOM}");
    if machine.has_fabric_manager() || machine.can_get_fabric_manager() {
        return Some(Finding::new(cause, evidence, FIX).fixed_by(Remedy::FabricManager));
    }
    let remedy = format!(
        "install Fabric Manager {driver} from where the driver came, and enable its service"
    );
    Some(Finding::new(cause, evidence, remedy))
}
