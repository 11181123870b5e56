//! The checks that prove an install, after a run and for `verify`.

use super::Context;
use crate::catalog::Component;
use crate::choose::expand;
use crate::machine::{Machine, Product, Request};
use crate::stored::journal::Journal;
use crate::verify::{Check, Expected, Skip, verify, verify_component, verify_sample};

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

/// The components that the wizard installed, or that were asked for.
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
