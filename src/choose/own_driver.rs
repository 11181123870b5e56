//! The steps by which the owner gets a driver on a system where it has to come from the system's own packages.

use crate::catalog::Catalog;
use crate::machine::{Machine, SecureBoot};

const TURING: u32 = 75;
/// What a step in the catalog starts with if it is needed only then.
const WITH_SECURE_BOOT: &str = "with Secure Boot";

/// Numbered, and ending in the reboot. `None` on a system that cuda-wizard installs a driver on.
pub fn own_driver_steps(catalog: &Catalog, machine: &Machine) -> Option<Vec<String>> {
    let system = machine.other_system(catalog)?;
    let is_old = machine.capabilities().iter().any(|gpu| gpu.sm() < TURING);
    let steps = match &system.driver_before_turing {
        Some(steps) if is_old => steps,
        _ => &system.driver,
    };
    // Of a machine that was only described, it is not known.
    let is_off = machine.secure_boot == SecureBoot::Off && machine.kernel.is_some();
    let needed = steps
        .lines()
        .filter(|step| !(is_off && step.starts_with(WITH_SECURE_BOOT)))
        .chain(["reboot, and run cuda-wizard again"]);
    let numbered = (1..).zip(needed);
    Some(
        numbered
            .map(|(number, step)| format!("{number}. {step}"))
            .collect(),
    )
}
