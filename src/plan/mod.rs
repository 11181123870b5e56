//! From a selection to the steps that are still missing. Pure, so running again is how a run recovers.
//! Each phase has a file and returns its steps. `install` puts them in order.

mod activate;
mod archives;
mod components;
mod cudnn;
mod driver;
pub mod environment;
mod fabric_manager;
mod holds;
mod inputs;
mod install;
mod kernel;
mod repair;
mod repository;
pub mod source_check;
mod stakes;
mod toolkit;
mod unfinished;
pub mod uninstall;

pub use activate::switch_to;
pub use inputs::{Inputs, advice_to_run};
pub use repair::{Remedy, repair};
pub use stakes::{Stakes, Surprise};
pub use unfinished::take_back;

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
    let repository = machine.supported_repository(catalog)?;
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
