//! `upgrade`: the newest fixes within the driver's branch and each toolkit's release.

use super::inputs::advice_to_leave_branch;
use super::owners_holds::unless_held;
use super::repository::Need;
use super::{archives, components, containers, driver_release, groundwork, syntax, update};
use crate::base::error::Result;
use crate::catalog::{Catalog, Repository, Role, Version};
use crate::machine::{
    DriverChoice, Index, Install, InstalledToolkit, Machine, Origin, Product, Selection,
};
use crate::steps::{Around, DriverHold, Package, Plan, Scope, Target, Transaction};

pub fn plan(target: &Target) -> Result<(Selection, Plan)> {
    let selection = Selection {
        driver: DriverChoice::keeping(&target.machine.driver),
        reason: "the newest fixes".into(),
        ..Selection::default()
    };
    let mut work = match target.index {
        Some(index) => from_packages(target, index, selection.driver)?,
        None => draft(target),
    };
    for toolkit in &target.machine.toolkits {
        work.append(archives::newest_update(target, toolkit));
    }
    work.notes.extend(note_on_foreign_driver(target));

    let is_only_the_distributions = !can_upgrade_from_nvidia(target);
    let need = if work.has_transactions() && !is_only_the_distributions {
        Need::Packages
    } else {
        Need::RepairsOnly
    };
    let plan = groundwork::with_groundwork(target, &selection, work, need)?;
    Ok((selection, plan))
}

/// It only tells the index which packages to look up.
fn draft(target: &Target) -> Plan {
    let of_driver = if is_driver_upgradable(target) {
        driver_release::members(target)
    } else {
        Vec::new()
    };
    let names = of_driver
        .into_iter()
        .map(|(name, _)| name.clone())
        .chain(nvidias_other_packages(target));
    let transaction = Transaction::of(names.map(Package::named).collect());
    target.install(Scope::Repair, "Look for fixes", "", transaction)
}

/// Those of the toolkits, the libraries and the Container Toolkit. cuDNN stays, and Fabric Manager goes with the driver.
fn nvidias_other_packages(target: &Target) -> Vec<String> {
    let fabric_manager = Product::of(target.catalog.component(Role::FabricManager));
    let gets_fixes = |install: &&Install| match &install.product {
        Product::Driver | Product::Cudnn(_) => false,
        product => *product != fabric_manager,
    };
    let installs = target.inventory.installs.iter().filter(gets_fixes);
    installs
        .flat_map(|install| install.packages.keys().cloned())
        .collect()
}

fn can_upgrade_from_nvidia(target: &Target) -> bool {
    target.machine.driver.origin == Origin::Nvidia || !nvidias_other_packages(target).is_empty()
}

fn is_driver_upgradable(target: &Target) -> bool {
    let machine = target.machine;
    machine.repository.is_some()
        && matches!(machine.driver.origin, Origin::Nvidia | Origin::Distribution)
}

fn note_on_foreign_driver(target: &Target) -> Option<String> {
    let driver = &target.machine.driver;
    (driver.is_installed() && !is_driver_upgradable(target)).then(|| {
        format!(
            "The driver is from {}, and gets its fixes from there.",
            driver.origin
        )
    })
}

fn from_packages(target: &Target, index: &Index, choice: DriverChoice) -> Result<Plan> {
    let mut plan = Plan::default();
    let mut add = |product: Product, fixes: Plan| plan.append(unless_held(target, &product, fixes));
    if is_driver_upgradable(target) {
        add(Product::Driver, driver(target, index, choice));
    }
    for toolkit in target
        .machine
        .toolkits
        .iter()
        .filter(|toolkit| toolkit.is_packaged)
    {
        add(
            Product::Toolkit(toolkit.version),
            self::toolkit(target, index, toolkit)?,
        );
    }
    for library in target.catalog.libraries() {
        add(
            Product::of(library),
            components::newest_of_same_build(target, index, library),
        );
    }
    let container_toolkit = target.catalog.component(Role::ContainerToolkit);
    add(
        Product::of(container_toolkit),
        containers::newest(target, index),
    );
    Ok(plan)
}

/// A new release of the system starts at a later branch, and NVIDIA withdraws old ones.
pub fn note_on_lost_source(
    catalog: &Catalog,
    machine: &Machine,
    repository: &Repository,
    branch: u32,
) -> String {
    format!(
        "NVIDIA's repository for {} does not have driver {branch}, so that gets no more fixes. To leave it, {}.",
        repository.system(),
        advice_to_leave_branch(catalog, machine)
    )
}

fn driver(target: &Target, index: &Index, choice: DriverChoice) -> Plan {
    let machine = target.machine;
    let members = driver_release::members(target);
    let format = target.repository.distribution.format;
    let core = members.iter().filter(|(name, version)| {
        target
            .catalog
            .driver_packages
            .core_version(format, name, version)
            .is_some()
    });
    let newest_of_each = core.map(|(name, installed)| {
        let newest = driver_release::on_offer(target, name, |release| {
            Some(release.major()) == choice.branch
        })?;
        Version::leading(if index.order(newest) > index.order(installed) {
            newest
        } else {
            installed
        })
    });
    if let Some(branch) = choice.branch
        && machine.driver.origin == Origin::Nvidia
        && newest_of_each.clone().all(|newest| newest.is_none())
    {
        return Plan::of_note(note_on_lost_source(
            target.catalog,
            machine,
            target.repository,
            branch,
        ));
    }
    // A release counts only once every package of it is there.
    let Some(release) = newest_of_each
        .flatten()
        .min()
        .filter(|release| Some(*release) > machine.driver.version)
    else {
        return Plan::default();
    };

    let hold = match machine.setup.held_driver {
        Some(_) => DriverHold::Release(release),
        None => super::holds::for_what_is_installed(target),
    };
    driver_release::move_to(target, choice, release, hold)
}

fn toolkit(target: &Target, index: &Index, toolkit: &InstalledToolkit) -> Result<Plan> {
    let machine = target.machine;
    let cuda = toolkit.version;
    let newest = update::updates_in(index, cuda).pop();
    let (packages, holds) = match machine.setup.held_update(cuda).zip(newest) {
        Some((held, newest)) => {
            let hold = update::exactly(target, index, newest.max(held), &[])?;
            let holds = syntax(target).hold_update(target, &hold);
            (hold.packages, holds)
        }
        None => {
            let newest_of = |(name, _): (&String, &String)| {
                Some(Package::at(name, index.newest(name, |_| true)?))
            };
            (
                target.packages_of(cuda).filter_map(newest_of).collect(),
                Around::default(),
            )
        }
    };
    let transaction = Transaction {
        has_hold: true,
        ..Transaction::of(components::only_newer(target, index, packages))
    };

    let update = newest.map_or(cuda.to_string(), String::from);
    Ok(holds.around(target.install(
        Scope::Toolkit,
        &format!("Move CUDA {cuda} to {update}"),
        "",
        transaction,
    )))
}
