//! Bringing a product back as it once was.

pub mod driver;
mod packages;
mod withdrawn;

use super::archives;
use crate::base::error::Result;
use crate::catalog::Role;
use crate::machine::{Difference, DriverChoice, Earlier, Form};
use crate::steps::{Plan, Target};

pub fn restore(target: &Target, earlier: &Earlier, choice: DriverChoice) -> Result<Plan> {
    let install = &earlier.install;
    let difference = Difference {
        product: &install.product,
        from: target.inventory.get(&install.product),
        to: Some(install),
    };
    let moves_with_driver = install.product.role(target.catalog) == Some(Role::FabricManager)
        && difference.from.is_some();
    match &install.form {
        Form::Driver { .. } => driver::restore(target, earlier, choice),
        Form::Packages if !moves_with_driver => packages::restore(target, earlier),
        Form::Archives(contents) if difference.moves_files() => {
            Ok(archives::unpack_again(target, contents))
        }
        Form::Other if difference.from.is_none() => Ok(Plan::of_note(format!(
            "{install} did not come from cuda-wizard or from packages, so it cannot be put back."
        ))),
        _ => Ok(Plan::default()),
    }
}
