//! The reboot that a new driver needs: doing it when asked, and saying how it went.

use super::Context;
use super::propose::job;
use crate::apply::Work;
use crate::base::error::Result;
use crate::machine::{DriverState, Machine, Reboot};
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
    let running = job(context, Work::Steps, &context.machine()?, plan).start(&context.host)?;
    match running.events.iter().last() {
        Some(Event::Failed(error)) => Err(error),
        _ => Ok(()),
    }
}

/// `None` unless a run asked for a reboot, and its result can be seen.
pub fn result(machine: &Machine) -> Option<String> {
    match (
        machine.setup.reboot?,
        machine.driver.state,
        machine.driver.loaded,
    ) {
        (_, DriverState::Loaded, Some(loaded)) => {
            Some(format!("Driver {loaded} came up after the reboot."))
        }
        (Reboot::Done, ..) => Some(
            "The driver did not come up after the reboot. `cuda-wizard doctor` finds the cause."
                .into(),
        ),
        (Reboot::Awaited, ..) => None,
    }
}

pub fn is_due(machine: &Machine) -> bool {
    machine.is_driver_down()
        && machine.driver.reboot_would_cure()
        && machine.setup.reboot != Some(Reboot::Done)
}
