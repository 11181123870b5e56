//! The reboot that a new driver needs: doing it when asked, and saying how it went.

use super::Context;
use super::propose::job;
use crate::apply::Work;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::doctor::way_back;
use crate::machine::{DriverState, Machine};
use crate::session::Event;
use crate::steps::{Action, Plan, Scope};
use crate::words;

pub const ANNOUNCEMENT: &str =
    "Rebooting now. Afterwards, `cuda-wizard status` says whether the driver came up.";

pub fn start(context: &Context) -> Result<()> {
    let plan = Plan::of_step(
        Scope::Repair,
        "Reboot",
        "",
        Action::run(words!["systemctl", "reboot"]),
    );
    let running = job(context, Work::Reboot, &context.machine()?, plan).start(&context.host)?;
    match running.events.iter().last() {
        Some(Event::Failed(error)) => Err(error),
        _ => Ok(()),
    }
}

/// `None` unless a run asked for a reboot, and its result can be seen.
pub fn result(host: &Host, machine: &Machine) -> Option<String> {
    if machine.reboot_did_not_help() {
        let way_back = way_back(host, machine).map(|way| format!(" You can {way}."));
        return Some(format!(
            "The driver did not come up after the reboot. `cuda-wizard doctor` finds the cause.{}",
            way_back.unwrap_or_default()
        ));
    }
    let loaded = machine.setup.reboot.and(machine.driver.loaded)?;
    (machine.driver.state == DriverState::Loaded)
        .then(|| format!("Driver {loaded} came up after the reboot."))
}
