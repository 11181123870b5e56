//! Asking the firmware to enrol the driver's key at the next boot.

use super::Context;
use crate::base::error::{Error, Result};
use crate::detect::Depth;

/// What each of shim's screens says, and what to do there.
pub const FIRMWARE_SCREENS: [(&str, &str); 6] = [
    (
        "Press any key to perform MOK management",
        "press a key within 10 s",
    ),
    ("Perform MOK management", "Enroll MOK"),
    ("[Enroll MOK]", "Continue"),
    ("Enroll the key(s)?", "Yes"),
    ("Password", "type your one-time password"),
    ("Perform MOK management", "Reboot"),
];

/// mokutil asks for the one-time password on the terminal itself, so the wizard never sees it.
pub fn import_key(context: &Context) -> Result<()> {
    let host = &context.host;
    let key = context
        .machine_at(Depth::Quick)?
        .module_signing_key(&context.catalog);
    let mut command = if host.is_root() {
        host.interactive_command("mokutil")
    } else {
        let mut sudo = host.interactive_command("sudo");
        sudo.args(["--", "mokutil"]);
        sudo
    };
    match command.args(["--import", key]).status() {
        Ok(status) if status.success() => Ok(()),
        _ => Err(Error::failed("the key was not set up")
            .hint(format!("try again, with the same password twice. By hand, that is `sudo mokutil --import {key}`"))),
    }
}
