//! `uninstall`

use super::{Invocation, change};
use crate::base::error::{Exit, Result};
use crate::choose::DriverWish;

pub fn run(invocation: &Invocation) -> Result<Exit> {
    let Invocation { context, request, .. } = invocation;
    let machine = change::machine(invocation)?;
    let proposal = match &request.prefix {
        Some(prefix) => context.uninstall_prefix(&machine, prefix)?,
        None => context.uninstall(&machine, request.driver == Some(DriverWish::Auto))?,
    };
    change::run(invocation, proposal)
}
