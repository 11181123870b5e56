//! From a selection to the steps that are still missing. Pure, so running again is how a run recovers.
//! Each phase has a file and returns its steps. `install` puts them in order.

mod activate;
mod archives;
mod components;
mod containers;
mod cudnn;
mod driver;
mod driver_release;
pub mod environment;
mod fabric_manager;
mod holds;
mod inputs;
mod install;
mod kernel;
mod model;
mod persistence;
mod repair;
mod repository;
pub mod source_check;
mod source_edits;
mod stakes;
mod toolkit;
mod tools;
mod unfinished;
pub mod uninstall;
mod update;
mod upgrade;

pub use activate::switch_to;
pub use driver::loads_module;
pub use inputs::{Inputs, advice_to_run};
pub use repair::{Remedy, repair};
pub use stakes::{Stakes, Surprise};
pub use unfinished::take_back;

use crate::base::error::Result;
use crate::base::lists::without_repeats;
use crate::catalog::{Catalog, Component, Condition, Placeholders, Role};
use crate::machine::{Index, Machine, Request};
use crate::packages::PackageSyntax;
use crate::steps::Target;

fn target<'a>(
    catalog: &'a Catalog,
    machine: &'a Machine,
    request: &'a Request,
    index: Option<&'a Index>,
) -> Result<Target<'a>> {
    let repository = machine.repository_to_plan_for(catalog)?;
    let target = Target {
        catalog,
        machine,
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

fn syntax(target: &Target) -> &'static dyn PackageSyntax {
    crate::packages::syntax(target.repository.manager())
}

/// The installed packages of an optional component, with their versions.
pub fn installed_of(
    catalog: &Catalog,
    machine: &Machine,
    component: &Component,
) -> Vec<(String, String)> {
    if component.role() == Some(Role::FabricManager) {
        return machine
            .fabric_managers()
            .map(|(name, version)| (name.clone(), version.clone()))
            .collect();
    }
    let manager = machine.manager(catalog);
    let develop = crate::packages::syntax(manager).conventions().develop;
    let templates = component.packages(manager, &[Condition::Headers]);
    let toolkits = catalog.toolkits.iter().map(|toolkit| toolkit.version);
    let names = templates.into_iter().flat_map(|template| {
        toolkits
            .clone()
            .map(|cuda| Placeholders::of_toolkit(cuda, develop).fill(template))
    });
    without_repeats(
        names.filter_map(|name| Some((name.clone(), machine.packages.get(&name)?.clone()))),
    )
}
