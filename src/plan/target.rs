//! Gathering the facts that a plan is made from. This is where it reads the inventory.

use super::repository;
use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::machine::{Desired, Index, Machine, Request};
use crate::steps::Target;

pub fn target<'a>(
    catalog: &'a Catalog,
    machine: &'a Machine,
    request: &'a Request,
    index: Option<&'a Index>,
) -> Result<Target<'a>> {
    let repository = machine.repository_to_plan_for(catalog)?;
    let target = Target {
        catalog,
        machine,
        inventory: crate::packages::inventory(catalog, machine),
        desired: Desired::default(),
        request,
        index,
        repository,
        options: Vec::new(),
    };
    Ok(Target {
        options: repository::transaction_options(&target),
        ..target
    })
}
