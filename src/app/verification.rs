//! `verify`: what is expected, and which checks prove it.

use super::{Context, Outcome, diagnose, prefix};
use crate::base::error::{Error, Exit, Result};
use crate::catalog::Component;
use crate::choose::expand;
use crate::detect::detect;
use crate::machine::{Machine, Product, Request};
use crate::stored::journal::Journal;
use crate::verify::{
    Check, Expected, Skip, verify, verify_component, verify_frameworks, verify_sample,
};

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

pub(super) fn checks(
    context: &Context,
    machine: &Machine,
    expected: Option<&Expected>,
    request: &Request,
) -> Vec<Check> {
    let mut checks = verify(&context.host, &context.catalog, machine, expected);
    if request.with_samples
        && let Some(expected) = expected
    {
        checks.push(verify_sample(&context.host, machine, expected));
    }
    if request.prefix.is_none() {
        checks.extend(of_components(context, machine, request));
    }
    checks
}

/// Those that the wizard installed, or that were asked for.
fn of_components(context: &Context, machine: &Machine, request: &Request) -> Vec<Check> {
    let catalog = &context.catalog;
    let request = expand(catalog, request).unwrap_or_default();
    let (journal, unreadable) = match Journal::load(&context.host) {
        Ok(journal) => (journal, None),
        Err(error) => {
            let skip = Skip::Unreadable(error.message);
            (Journal::default(), Some(Check::skipped("Components", skip)))
        }
    };
    let inventory = crate::packages::inventory(catalog, machine);
    let is_checked = |component: &&Component| {
        let install = inventory.get(&Product::of(component));
        install
            .is_some_and(|install| journal.has_added(catalog, install) || request.wants(component))
    };
    catalog
        .additions()
        .filter(is_checked)
        .filter_map(|component| verify_component(&context.host, machine, component))
        .chain(unreadable)
        .collect()
}
