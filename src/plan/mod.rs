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
mod groundwork;
mod holds;
mod inputs;
mod install;
mod kernel;
mod missing_files;
mod model;
mod owners_holds;
mod persistence;
mod repair;
mod repository;
pub mod rollback;
pub mod source_check;
mod source_edits;
mod stakes;
mod toolkit;
mod tools;
mod unfinished;
pub mod uninstall;
mod update;
mod upgrade;

pub use activate::{link_to, switch_to};
pub use driver::loads_module;
pub use inputs::{Inputs, advice_to_leave_branch, advice_to_run};
pub use repair::{Remedy, repair};
pub use stakes::{Stakes, Surprise};
pub use unfinished::take_back;
pub use upgrade::note_on_lost_source;

use crate::base::error::Result;
use crate::catalog::Catalog;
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
        inventory: crate::packages::inventory(catalog, machine),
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
