//! What is left for the owner to do once a run has ended, and the way back if the screen stays dark.

use std::fmt;

use super::Context;
use super::enrolment::FIRMWARE_SCREENS;
use crate::base::shell::quote;
use crate::machine::Machine;
use crate::packages::inventory;

/// Plain output prints each as a sentence. The wizard has a button for most.
#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    /// With the steps for someone who does it by hand, the reboot among them.
    EnrolKey(String),
    Reboot,
    /// The key has been set up, and the firmware will ask about it.
    RebootToEnrol,
    /// With the prefix, if the install went into one.
    TestGpu(Option<String>),
    /// With why, and how to manage until then.
    RestartDocker(String),
    /// A fault with its remedy.
    Fix(String),
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::EnrolKey(steps) => {
                write!(f, "Secure Boot is on, so enrol the driver's key: {steps}.")
            }
            Self::Reboot => f.write_str("Reboot to load the driver."),
            Self::RebootToEnrol => {
                let answers = FIRMWARE_SCREENS.map(|(_, answer)| answer).join(" › ");
                write!(
                    f,
                    "Reboot, at the machine's own keyboard. On the blue screens: {answers}."
                )
            }
            Self::TestGpu(None) => f.write_str("Test the GPU with `cuda-wizard verify`."),
            Self::TestGpu(Some(prefix)) => write!(
                f,
                "Test the GPU with `cuda-wizard verify --prefix {}`.",
                quote(prefix)
            ),
            Self::RestartDocker(words) | Self::Fix(words) => f.write_str(words),
        }
    }
}

/// For someone who has only a text console left.
#[derive(Clone, Debug)]
pub struct WayBack {
    /// In this order. They are not joined by `&&`, since a rollback that needs a reboot exits 5.
    pub commands: [String; 2],
}

impl WayBack {
    pub const INTRODUCTION: &str =
        "If the screen stays dark after the reboot, press Ctrl+Alt+F3, log in, and run:";

    /// `None` on a machine with no screen to lose, or whose driver came from no run on record.
    pub(super) fn of(context: &Context, machine: &Machine) -> Option<Self> {
        if !may_lose_screen(machine) {
            return None;
        }
        let history = context.history().ok()?;
        let run = history
            .last_run_on_driver(&inventory(&context.catalog, machine))?
            .number;
        let rollback = format!("{} rollback {run}", program(context));
        Some(Self {
            commands: [rollback, "sudo reboot".into()],
        })
    }
}

pub(super) fn may_lose_screen(machine: &Machine) -> bool {
    machine.has_desktop || machine.driver.conflicting_driver.is_some()
}

/// A console's PATH may lack the folder that this copy runs from.
fn program(context: &Context) -> String {
    let name = env!("CARGO_PKG_NAME");
    let is_installed = ["/usr/bin", "/usr/local/bin"]
        .iter()
        .any(|folder| context.host.exists(format!("{folder}/{name}")));
    match context.host.current_exe() {
        Ok(path) if !is_installed => quote(&path.to_string_lossy()),
        _ => name.into(),
    }
}
