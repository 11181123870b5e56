//! `upgrade`: the newest fixes within the driver's branch and each toolkit's release.

use super::repository::Need;
use super::{archives, components, containers, driver_release, install, syntax, update};
use crate::base::error::Result;
use crate::catalog::{Role, Version};
use crate::machine::{DriverChoice, Index, InstalledToolkit, Origin, Selection, numbers_in};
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
    let plan = install::with_groundwork(target, &selection, work, need)?;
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

fn nvidias_other_packages(target: &Target) -> Vec<String> {
    let machine = target.machine;
    let of_toolkits = machine
        .toolkits
        .iter()
        .flat_map(|toolkit| machine.packages_of(toolkit.version));
    let libraries = target.catalog.components.iter().filter(|component| {
        component
            .role()
            .is_none_or(|role| role == Role::ContainerToolkit)
    });
    let of_components =
        libraries.flat_map(|component| components::installed_packages(target, component));
    of_toolkits
        .map(|(name, _)| name.clone())
        .chain(of_components)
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
    let mut plan = if is_driver_upgradable(target) {
        driver(target, choice)
    } else {
        Plan::default()
    };
    for toolkit in target
        .machine
        .toolkits
        .iter()
        .filter(|toolkit| toolkit.is_packaged)
    {
        plan.append(self::toolkit(target, index, toolkit)?);
    }
    for library in target.catalog.libraries() {
        plan.append(components::newest_of_same_build(target, index, library));
    }
    plan.append(containers::newest(target, index));
    Ok(plan)
}

fn driver(target: &Target, choice: DriverChoice) -> Plan {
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
        Version::leading(if numbers_in(newest) > numbers_in(installed) {
            newest
        } else {
            installed
        })
    });
    // A release counts only once every package of it is there.
    let Some(release) = newest_of_each
        .flatten()
        .min()
        .filter(|release| Some(*release) > machine.driver.version)
    else {
        return Plan::default();
    };

    let is_pinned_by_package = machine
        .packages
        .keys()
        .any(|name| name.contains("pinning") && name.contains('.'));
    if is_pinned_by_package
        || members
            .iter()
            .any(|(name, _)| machine.setup.held_packages.contains(name))
    {
        return Plan::of_note(format!(
            "Driver {release} is out, but a hold of your own keeps the installed one."
        ));
    }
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
                machine.packages_of(cuda).filter_map(newest_of).collect(),
                Around::default(),
            )
        }
    };
    let transaction = Transaction {
        has_hold: true,
        ..Transaction::of(components::only_newer(target, packages))
    };

    let update = newest.map_or(cuda.to_string(), String::from);
    let is_held_by_owner = machine.setup.held_update(cuda).is_none()
        && !super::toolkit::held_by_owner(target, cuda).is_empty();
    if is_held_by_owner && !transaction.is_empty() {
        return Ok(Plan::of_note(format!(
            "CUDA {update} is out, but a hold of your own keeps the installed one."
        )));
    }
    Ok(holds.around(target.install(
        Scope::Toolkit,
        &format!("Move CUDA {cuda} to {update}"),
        "",
        transaction,
    )))
}
