//! Bringing back an earlier driver, from the origin that it had.

use super::super::{driver, driver_release, syntax};
use super::withdrawn::{earlier_or_nearest, nearest_to};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::Version;
use crate::machine::{Desired, DriverAction, DriverChoice, Form, Install, Origin, names};
use crate::steps::{DriverHold, DriverHolds, Moment, Package, Plan, Scope, Target};

pub fn restore(
    target: &Target,
    desired: &Desired,
    earlier: &Install,
) -> Result<(DriverChoice, Plan)> {
    let present = &target.machine.driver;
    let kept = DriverChoice::keeping(present);
    let (Form::Driver { origin, modules }, Some(recorded)) =
        (&earlier.form, Version::leading(&earlier.version))
    else {
        return Ok((kept, Plan::default()));
    };
    let has_its_packages = earlier
        .packages
        .iter()
        .any(|(name, version)| is_core(target, name, version) && target.machine.has(name));
    let is_same_kind =
        present.origin == *origin && kept.branch == Some(recorded.major()) && has_its_packages;
    let release = if is_same_kind && present.version == Some(recorded) {
        recorded
    } else {
        require_reachable(target, earlier, *origin)?;
        on_offer(target, desired, earlier, *origin, recorded)?
    };
    let is_nvidias = *origin == Origin::Nvidia;
    let is_exact = earlier.own_hold.exact.is_some();
    let (choice, mut plan) = if is_same_kind {
        let hold = match (is_nvidias, is_exact) {
            (false, _) => DriverHold::Hide,
            (true, false) => DriverHold::Branch(release.major()),
            (true, true) => DriverHold::Release(release),
        };
        let choice = DriverChoice {
            release: (is_nvidias && is_exact).then_some(release),
            ..kept
        };
        (choice, within_branch(target, choice, release, hold))
    } else {
        let choice = DriverChoice {
            action: if present.is_installed() {
                DriverAction::Replace
            } else {
                DriverAction::Install
            },
            branch: Some(release.major()),
            release: is_nvidias.then_some(release),
            follows_branch: !is_exact,
            modules: *modules,
            from_ubuntu: !is_nvidias,
        };
        (
            choice,
            driver::install_again(
                target,
                choice,
                parts(target, earlier, recorded),
                helpers(target, earlier, recorded),
            )?,
        )
    };
    if desired.was_untouched {
        plan.notes.push(
            "NVIDIA's repository stays, with the hold that protects the driver from it.".into(),
        );
    }
    if release != recorded {
        plan.notes.push(format!(
            "Driver {recorded} has been withdrawn, so {release} takes its place."
        ));
    }
    if is_same_kind && is_nvidias && !is_exact && present.version > Some(release) {
        plan.advice.push(format!(
            "The next upgrade brings the later driver again. To stay on this one, run `cuda-wizard --driver {release}`."
        ));
    }
    Ok((choice, plan))
}

fn within_branch(
    target: &Target,
    choice: DriverChoice,
    release: Version,
    hold: DriverHold,
) -> Plan {
    if target.machine.driver.version != Some(release) {
        return driver_release::move_to(target, choice, release, hold);
    }
    // A switch that was taken back may have left the packages frozen, which looks like any other hold.
    let holds = DriverHolds {
        wanted: hold,
        ..super::super::holds::for_driver(target, choice, Scope::Hold)
    };
    syntax(target).hold_driver(target, &holds, Moment::WithinBranch)
}

/// Only apt can be told to prefer the distribution's packages to NVIDIA's of the same names.
fn require_reachable(target: &Target, earlier: &Install, origin: Origin) -> Result<()> {
    let has_pins = syntax(target).conventions().hold_folder.is_some();
    if origin == Origin::Nvidia || (origin == Origin::Distribution && has_pins) {
        return Ok(());
    }
    Err(Error::refused(format!(
        "{earlier} was from {origin}, and cuda-wizard cannot install from there"
    ))
    .hint(format!(
        "run `cuda-wizard uninstall --driver`, then install these yourself: {}",
        text::list(earlier.packages.keys(), "and")
    )))
}

fn on_offer(
    target: &Target,
    desired: &Desired,
    earlier: &Install,
    origin: Origin,
    recorded: Version,
) -> Result<Version> {
    let core = earlier
        .packages
        .iter()
        .find(|(name, version)| is_core(target, name, version) && !name.contains('.'));
    let Some((index, (name, _))) = target.index.zip(core) else {
        return Ok(recorded);
    };
    let releases = index
        .versions_of(name)
        .filter(|version| index.is_foreign(name, version) == (origin != Origin::Nvidia))
        .filter_map(|version| Version::leading(version))
        .filter(|release| release.major() == recorded.major());
    let nearest = nearest_to(&recorded, releases, |release| *release);
    earlier_or_nearest(desired, "driver", recorded, nearest)
}

/// Those that carried its version, and what follows a kernel's. Those named after one release or kernel come with them.
fn parts(target: &Target, earlier: &Install, release: Version) -> Vec<String> {
    let flavour = target.kernel_flavour();
    let is_wanted = |(name, version): &(&String, &String)| {
        let follows_kernel = names::is_signed_modules(name)
            && flavour.is_some_and(|flavour| {
                name.strip_suffix(flavour)
                    .is_some_and(|start| !start.contains('.'))
            });
        let is_member = Version::leading(version) == Some(release)
            && !name.contains('.')
            && !names::is_pinning_package(name);
        (is_member || follows_kernel) && target.is_offered(name)
    };
    earlier
        .packages
        .iter()
        .filter(is_wanted)
        .map(|(name, _)| name.clone())
        .collect()
}

/// Such as Ubuntu's settings program, which serves every branch and which a switch replaces.
fn helpers(target: &Target, earlier: &Install, release: Version) -> Vec<Package> {
    let was_replaced = |(name, version): &(&String, &String)| {
        let is_helper = Version::leading(version)
            .is_some_and(|own| own.is_of_driver() && own.major() != release.major());
        is_helper
            && target.machine.packages.get(*name) != Some(version)
            && target.offers_version(name, |offered| offered == *version)
    };
    earlier
        .packages
        .iter()
        .filter(was_replaced)
        .map(|(name, version)| Package::at(name, version))
        .collect()
}

fn is_core(target: &Target, name: &str, version: &str) -> bool {
    let format = target.repository.distribution.format;
    target
        .catalog
        .driver_packages
        .core_version(format, name, version)
        .is_some()
}
