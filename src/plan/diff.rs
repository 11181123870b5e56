//! The one comparison of what is desired with what is installed. Whatever the command, products move in this order.

use super::{
    containers, copy, driver, driver_release, earlier, fixes, library, missing_files, owners_holds,
    persistence, toolkit,
};
use crate::base::error::Result;
use crate::catalog::Role;
use crate::machine::{DriverChoice, Product, Spec, Want};
use crate::steps::{Plan, Target};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Driver,
    /// A toolkit's packages take the link over, so these come before the toolkit that is to have it.
    OtherToolkits,
    ChosenToolkit,
    Cudnn,
    Libraries,
    FabricManager,
    Persistence,
    ContainerToolkit,
}

/// What becomes of the driver. The holds around NVIDIA's source depend on it.
pub fn driver_choice(target: &Target) -> Result<DriverChoice> {
    match target.desired.wants.get(&Product::Driver) {
        Some(Want::Present(Spec::Driver(choice))) => Ok(*choice),
        Some(Want::AsBefore(earlier)) => earlier::driver::choice(target, earlier),
        Some(Want::Absent) => Ok(DriverChoice::default()),
        _ => Ok(DriverChoice::keeping(&target.machine.driver)),
    }
}

/// The changes that add or move a product. Only the journal can plan those that remove one.
pub fn changes(target: &Target, driver: DriverChoice) -> Result<Plan> {
    let mut wants: Vec<(&Product, &Want)> = target.desired.wants.iter().collect();
    wants.sort_by_key(|(product, want)| turn(target, product, want));
    let first_addon =
        wants.partition_point(|(product, want)| turn(target, product, want) < Turn::FabricManager);
    let (software, addons) = wants.split_at(first_addon);

    let mut plan = Plan::default();
    for (product, want) in software {
        plan.append(change(target, product, want, driver, &plan)?);
    }
    if let Some(Want::Present(_) | Want::CopyOf(_)) = target.desired.wants.get(&Product::Driver) {
        plan.append(target.change(&Product::Driver, driver::finish_kept(target, driver, &plan)));
    }
    for (product, want) in addons {
        plan.append(change(target, product, want, driver, &plan)?);
    }
    Ok(plan)
}

fn turn(target: &Target, product: &Product, want: &Want) -> Turn {
    match (product, want) {
        (Product::Driver, _) => Turn::Driver,
        (Product::Toolkit(_), Want::Present(_)) => Turn::ChosenToolkit,
        (Product::Toolkit(_), _) => Turn::OtherToolkits,
        (Product::Cudnn(_), _) => Turn::Cudnn,
        (Product::Component(_), _) => match product.role(target.catalog) {
            Some(Role::FabricManager) => Turn::FabricManager,
            Some(Role::Persistence) => Turn::Persistence,
            Some(Role::ContainerToolkit) => Turn::ContainerToolkit,
            _ => Turn::Libraries,
        },
    }
}

/// Every want answers to the owner's holds. `so_far` is the plan before this change.
fn change(
    target: &Target,
    product: &Product,
    want: &Want,
    driver: DriverChoice,
    so_far: &Plan,
) -> Result<Plan> {
    let steps = match want {
        Want::Present(spec) => {
            let steps = present(target, product, *spec, driver, so_far)?;
            owners_holds::require_no_file_against(target, &steps)?;
            steps
        }
        Want::CopyOf(original) => copy::install(target, original),
        Want::AsBefore(earlier) => {
            let steps = earlier::restore(target, earlier, driver)?;
            owners_holds::require_none_against(target, &steps)?;
            steps
        }
        Want::NewestFix => {
            owners_holds::unless_held(target, product, fixes::of(target, product, driver)?)
        }
        Want::Absent => {
            owners_holds::require_none_on(target, product)?;
            Plan::default()
        }
    };
    // The toolkit's steps may be for cuDNN alone, so it records which of the two change.
    if let Want::Present(Spec::Toolkit(_)) = want {
        return Ok(steps);
    }
    Ok(target.change(product, steps))
}

fn present(
    target: &Target,
    product: &Product,
    spec: Spec,
    driver: DriverChoice,
    so_far: &Plan,
) -> Result<Plan> {
    let steps = match (spec, product.component(target.catalog)) {
        (Spec::Driver(choice), _) => {
            let mut plan = driver::install(target, choice)?;
            plan.append(driver_release::as_asked(target, choice));
            return Ok(plan);
        }
        (Spec::Toolkit(cuda), _) => return toolkit::install(target, cuda, so_far),
        // cuDNN comes with the toolkit.
        (_, None) => return Ok(Plan::default()),
        (Spec::Library { cuda, release }, Some(library)) => {
            library::install(target, library, cuda, release)?
        }
        (Spec::Addon, Some(addon)) => match addon.role() {
            Some(Role::Persistence) => persistence::install(target, driver)?,
            Some(Role::ContainerToolkit) => containers::install(target)?,
            // Fabric Manager comes with the driver.
            _ => Plan::default(),
        },
    };
    let mut plan = missing_files::of_installs(target, |install| install.product == *product);
    plan.append(steps);
    Ok(plan)
}
