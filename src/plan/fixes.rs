//! The newest fix of one product: within the driver's branch, a toolkit's release or a library's build.

use super::{archives, components, containers, driver_release, holds, library, syntax, update};
use crate::base::error::Result;
use crate::catalog::{Cuda, Role, Version};
use crate::machine::{DriverChoice, Index, Origin, Product, toolkit_named_by};
use crate::steps::{DriverHold, HoldSteps, Package, Plan, Scope, Target, Transaction};

pub fn of(target: &Target, product: &Product, choice: DriverChoice) -> Result<Plan> {
    let machine = target.machine;
    if let Product::Toolkit(cuda) = product
        && let Some(toolkit) = machine
            .toolkit(*cuda)
            .filter(|toolkit| !toolkit.is_packaged)
    {
        return Ok(archives::newest_update(target, toolkit));
    }
    let is_packaged = matches!(machine.driver.origin, Origin::Nvidia | Origin::Distribution);
    if *product == Product::Driver && (machine.repository.is_none() || !is_packaged) {
        let origin = machine.driver.origin;
        return Ok(Plan::of_note(format!(
            "The driver is from {origin}, and gets its fixes from there."
        )));
    }
    let Some(index) = target.index else {
        return Ok(draft(target, product));
    };
    Ok(match (product, product.component(target.catalog)) {
        (Product::Driver, _) => driver(target, index, choice),
        (Product::Toolkit(cuda), _) if machine.toolkit(*cuda).is_some() => {
            toolkit(target, index, *cuda)?
        }
        (_, Some(addon)) if addon.role() == Some(Role::ContainerToolkit) => {
            containers::newest(target, index)
        }
        (_, Some(library)) => library::newest_of_same_build(target, index, library),
        (_, None) => Plan::default(),
    })
}

/// A draft only tells the index which packages to look up.
fn draft(target: &Target, product: &Product) -> Plan {
    let packages = match product {
        Product::Driver => driver_release::members(target),
        _ => target.inventory.packages_of(product).collect(),
    };
    let names = packages.into_iter().map(|(name, _)| Package::named(name));
    target.install(
        Scope::Repair,
        "Look for fixes",
        "",
        Transaction::of(names.collect()),
    )
}

/// Otherwise only the distribution's driver can have any.
pub fn come_from_nvidia(target: &Target) -> bool {
    target.desired.present().any(|product| match product {
        Product::Driver => target.machine.driver.origin == Origin::Nvidia,
        _ => target.inventory.packages_of(product).next().is_some(),
    })
}

/// The branch of NVIDIA's driver that is installed, if the repository has been asked and has no release of it.
pub fn lost_branch(target: &Target) -> Option<u32> {
    let driver = &target.machine.driver;
    let branch = driver.version?.major();
    let is_lost = newest_of_each_core_package(target, target.index?).is_empty();
    (driver.origin == Origin::Nvidia && is_lost).then_some(branch)
}

fn newest_of_each_core_package(target: &Target, index: &Index) -> Vec<Version> {
    let branch = target.machine.driver.version.map(Version::major);
    let format = target.repository.distribution.format;
    let newest_of = |(name, installed): (&String, &String)| {
        target
            .catalog
            .driver_packages
            .core_version(format, name, installed)?;
        let newest =
            driver_release::on_offer(target, name, |release| Some(release.major()) == branch)?;
        Version::leading(std::cmp::max_by_key(newest, installed, |version| {
            index.order(version)
        }))
    };
    driver_release::members(target)
        .into_iter()
        .filter_map(newest_of)
        .collect()
}

fn driver(target: &Target, index: &Index, choice: DriverChoice) -> Plan {
    let machine = target.machine;
    // A release counts only once every package of it is there.
    let Some(release) = newest_of_each_core_package(target, index)
        .into_iter()
        .min()
        .filter(|release| Some(*release) > machine.driver.version)
    else {
        return Plan::default();
    };

    let hold = match machine.setup.held_driver {
        Some(_) => DriverHold::Release(release),
        None => holds::for_what_is_installed(target),
    };
    driver_release::move_to(target, choice, release, hold)
}

fn toolkit(target: &Target, index: &Index, cuda: Cuda) -> Result<Plan> {
    let machine = target.machine;
    let newest = update::updates_in(index, cuda).pop();
    let (packages, holds) = match machine.setup.held_update(cuda).zip(newest) {
        Some((held, newest)) => {
            // An earlier step completes these, so the hold has to name them too.
            let unfinished = machine.setup.unfinished_packages.keys();
            let own = Vec::from_iter(
                unfinished
                    .filter(|name| toolkit_named_by(name) == Some(cuda))
                    .cloned(),
            );
            let hold = update::exactly(target, index, newest.max(held), &own)?;
            let holds = syntax(target).hold_update(target, &hold);
            (hold.packages, holds)
        }
        None => {
            let newest_of = |(name, _): (&String, &String)| {
                Some(Package::at(name, index.newest(name, |_| true)?))
            };
            (
                target.packages_of(cuda).filter_map(newest_of).collect(),
                HoldSteps::default(),
            )
        }
    };
    let transaction = Transaction::of(components::only_newer(target, index, packages));

    let update = newest.map_or(cuda.to_string(), String::from);
    Ok(holds.around(
        &Product::Toolkit(cuda),
        target.install(
            Scope::Toolkit,
            &format!("Move CUDA {cuda} to {update}"),
            "",
            transaction,
        ),
    ))
}
