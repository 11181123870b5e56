//! `verify`: what is expected, and which checks prove it.

use super::checks::checks;
use super::{Context, Outcome, diagnose, prefix};
use crate::base::error::{Error, Exit, Result};
use crate::detect::detect;
use crate::machine::{Machine, Request};
use crate::verify::{Check, Expected, verify_frameworks};

/// Of the request's prefix, or else of the system, as it is now.
pub fn of_request(context: &Context, request: &Request) -> Result<Outcome> {
    if context.is_described() {
        return Err(
            Error::usage("`verify` can test only the machine that it runs on")
                .hint("run it on that machine, or use `cuda-wizard check`"),
        );
    }
    let machine = detect(&context.host, &context.catalog);
    of_machine(context, &machine, request)
}

pub fn of_machine(context: &Context, machine: &Machine, request: &Request) -> Result<Outcome> {
    let catalog = &context.catalog;
    let expected = match &request.prefix {
        Some(folder) => {
            let contents = prefix::contents(context, folder)?;
            Some(Expected::in_prefix(catalog, machine, folder, &contents))
        }
        None => Expected::on_system(catalog, machine, None),
    };
    let mut checks = checks(context, machine, expected.as_ref(), request);
    let mut is_incomplete = checks.iter().any(Check::was_skipped);
    if let Some(python) = context.python_environment() {
        let of_frameworks = verify_frameworks(
            &diagnose::examination(context, machine, Some(&python)),
            &python,
        );
        // Root may prove a machine that happens to have PyTorch, unless it has asked about PyTorch.
        is_incomplete |= python.is_named && of_frameworks.iter().any(Check::was_skipped);
        checks.extend(of_frameworks);
    }
    let outcome = Outcome::of_checks(checks);
    // Where proof is all that was asked for, a skipped check is a problem too.
    let exit = if is_incomplete {
        Exit::Problem
    } else {
        outcome.exit
    };
    Ok(Outcome { exit, ..outcome })
}
