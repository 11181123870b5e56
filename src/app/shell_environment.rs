//! `env`: the variables of the toolkit that a request means.

use super::{Context, prefix};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::catalog::{Cuda, Version};
use crate::machine::{Machine, Request};
use crate::plan::environment::Environment;

pub fn of(context: &Context, request: &Request) -> Result<Environment> {
    let catalog = &context.catalog;
    let machine = context.machine()?;
    if let Some(folder) = &request.prefix {
        let cuda = prefix::contents(context, folder)?.cuda;
        return Ok(Environment::of_prefix(catalog, &machine, cuda, folder));
    }
    let (cuda, home) = toolkit_and_home(&machine, request.cuda)?;
    let has_archive = machine.has_cudnn_archive();
    Ok(Environment::of_system(
        catalog,
        &machine,
        cuda,
        home,
        has_archive,
    ))
}

/// The named toolkit, or else the active one by way of its link, or else the newest.
fn toolkit_and_home(machine: &Machine, named: Option<Version>) -> Result<(Cuda, &str)> {
    if named.is_none()
        && let Some(active) = machine.active_toolkit()
    {
        return Ok((active.version, paths::ACTIVE_TOOLKIT));
    }
    let found = machine
        .toolkits
        .iter()
        .rfind(|toolkit| named.is_none_or(|named| toolkit.version.agrees_with(named)));
    if let Some(toolkit) = found {
        return Ok((toolkit.version, &toolkit.home));
    }
    let message = match named {
        Some(cuda) => format!("CUDA {cuda} is not installed"),
        None => "no CUDA toolkit is installed".into(),
    };
    Err(Error::refused(message).hint("`cuda-wizard detect` lists the installed toolkits, and `cuda-wizard matrix` those that fit"))
}
