//! `doctor`: when a machine can be diagnosed.

use super::Context;
use crate::base::error::{Error, Result};
use crate::doctor::Diagnosis;
use crate::machine::Machine;

pub fn check_is_this_machine(context: &Context) -> Result<()> {
    if context.is_for_another_system() {
        return Err(Error::usage(
            "`doctor` reads this machine's files, so it cannot judge a described one",
        )
        .hint("run it on that machine, or use `cuda-wizard check`"));
    }
    Ok(())
}

pub fn of(context: &Context, machine: &Machine) -> Diagnosis {
    Diagnosis::of(&context.host, &context.catalog, machine)
}

/// For a diagnosis that nobody asked for: a described machine has no findings.
pub fn unless_described(context: &Context, machine: &Machine) -> Diagnosis {
    if context.is_described() {
        return Diagnosis::default();
    }
    of(context, machine)
}
