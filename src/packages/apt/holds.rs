//! Holds as apt's pins, which can be in place before the source is.

use super::pins::Pins;
use super::{files, pins};
use crate::catalog::Cuda;
use crate::machine::{DriverChoice, Gpu, Origin, SecureBoot};
use crate::steps::hold::{BRANCH_REASON, EXACT_REASON, HIDE_REASON, HIDE_TITLE};
use crate::steps::{
    Action, DriverHold, DriverHolds, HEADER, Moment, Plan, Scope, Target, Transaction,
};
use crate::words;

const PINNING_PACKAGES: &str = "nvidia-driver-pinning";

/// Packages that are to be replaced keep their own pin until they are.
pub fn of_driver(target: &Target, holds: &DriverHolds, moment: Moment) -> Plan {
    let is_before_source = matches!(moment, Moment::BeforeNewSource | Moment::BeforeKeptSource);
    if is_before_source && holds.is_for_new_driver() && !holds.is_switching {
        let pin = for_new_driver(target, holds);
        return if target.has_file(files::DRIVER_PIN, &pin.contents) {
            Plan::default()
        } else {
            pin.required()
        };
    }
    match moment {
        Moment::BeforeKeptSource if holds.is_switching || holds.present == DriverHold::None => {
            Plan::default()
        }
        Moment::BeforeNewSource | Moment::BeforeKeptSource => {
            for_kept_driver(target, holds.present, holds.kept_scope)
        }
        Moment::WithinBranch => for_kept_driver(target, holds.wanted, holds.kept_scope),
        Moment::AfterSource => Plan::default(),
        // The freeze of a switch that was cut off holds whichever driver is installed.
        Moment::AfterUninstall => Plan::default(),
        Moment::BeforeSwitch => {
            let reason =
                "If the switch is interrupted, this stops an upgrade from mixing the two drivers.";
            PinFile::new(
                "Hold the driver's packages during the switch",
                reason,
                &Pins::of(target).freezing_the_driver(),
            )
            .required()
        }
        Moment::AfterSwitch => {
            let mut plan = purge_old_pinning_packages(target, holds.choice);
            plan.append(for_new_driver(target, holds).required());
            plan
        }
    }
}

fn for_kept_driver(target: &Target, hold: DriverHold, scope: Scope) -> Plan {
    let has_pinning_package = target
        .machine
        .packages
        .keys()
        .any(|name| name.starts_with(PINNING_PACKAGES));
    let held_by = if has_pinning_package {
        BranchHeldBy::PinningPackage
    } else {
        BranchHeldBy::OurPin
    };
    let pin = PinFile::of(target, hold, held_by);
    target.write_file(
        scope,
        &pin.title,
        pin.reason,
        files::DRIVER_PIN,
        pin.contents,
    )
}

fn for_new_driver(target: &Target, holds: &DriverHolds) -> PinFile {
    let held_by = match pinning_package(target, holds.choice) {
        Some(_) => BranchHeldBy::PinningPackage,
        None => BranchHeldBy::OurPin,
    };
    PinFile::of(target, holds.wanted, held_by)
}

/// Whose driver the owner may install by hand. NVIDIA's guide is for servers, and its modules are not signed.
fn favoured_origin(target: &Target) -> Origin {
    let machine = target.machine;
    let present_pin = machine.setup.pin_texts.get(files::DRIVER_PIN);
    let is_workstation = machine.has_desktop || machine.gpus.iter().any(Gpu::is_for_workstations);
    if is_workstation
        || machine.secure_boot != SecureBoot::Off
        || present_pin.is_some_and(|text| pins::favours_distribution(text))
    {
        Origin::Distribution
    } else {
        Origin::Nvidia
    }
}

/// For after NVIDIA's driver has been removed.
pub fn without_driver(target: &Target) -> (&'static str, String) {
    let pin = PinFile::without_driver(target, Origin::Distribution);
    (files::DRIVER_PIN, pin.contents)
}

#[derive(PartialEq)]
enum BranchHeldBy {
    PinningPackage,
    OurPin,
}

struct PinFile {
    title: String,
    reason: &'static str,
    contents: String,
}

impl PinFile {
    fn of(target: &Target, hold: DriverHold, held_by: BranchHeldBy) -> Self {
        let pins = Pins::of(target);
        let to_pin = |branch: u32| (held_by == BranchHeldBy::OurPin).then_some(branch);
        match hold {
            DriverHold::None => Self::without_driver(target, favoured_origin(target)),
            DriverHold::Hide => Self::new(HIDE_TITLE, HIDE_REASON, &pins.hiding_nvidias_driver()),
            DriverHold::Branch(branch) => Self::new(
                &format!("Hold the driver on NVIDIA's branch {branch}"),
                BRANCH_REASON,
                &pins.holding_nvidias_driver(to_pin(branch), None),
            ),
            DriverHold::Release(release) => Self::new(
                &format!("Hold the driver at {release}"),
                EXACT_REASON,
                &pins.holding_nvidias_driver(to_pin(release.major()), Some(release)),
            ),
        }
    }

    fn without_driver(target: &Target, favoured: Origin) -> Self {
        Self::new(
            "Rank NVIDIA's repository below the others",
            "Without this, an upgrade would replace your distribution's packages with NVIDIA's.",
            &Pins::of(target).offering_nvidias_driver(target.machine, favoured),
        )
    }

    fn new(title: &str, reason: &'static str, stanzas: &str) -> Self {
        Self {
            title: title.into(),
            reason,
            contents: format!("{HEADER}\n{stanzas}"),
        }
    }

    /// A new driver cannot do without it, so it is a step even where the owner has taken the file over.
    fn required(self) -> Plan {
        let action = Action::WriteFile {
            path: files::DRIVER_PIN.into(),
            contents: self.contents,
        };
        Plan::of_step(Scope::Driver, self.title, self.reason, action)
    }
}

/// Adds the branch's pinning package, and removes any other, whose pin would outrank ours.
pub fn pinning_packages(target: &Target, choice: DriverChoice) -> Transaction {
    let wanted = pinning_package(target, choice);
    let installed = target
        .machine
        .packages
        .keys()
        .filter(|name| name.starts_with(PINNING_PACKAGES));
    let remove = installed
        .filter(|name| Some(*name) != wanted.as_ref())
        .cloned()
        .collect();
    Transaction {
        remove,
        ..Transaction::of(target.missing(wanted))
    }
}

/// A pinning package's pin is a configuration file, which a mere removal leaves in force.
fn purge_old_pinning_packages(target: &Target, choice: DriverChoice) -> Plan {
    let removed = pinning_packages(target, choice).remove;
    if removed.is_empty() {
        return Plan::default();
    }
    let action = Action::remove_with(words!["dpkg", "--purge"], removed);
    Plan::of_step(
        Scope::Driver,
        "Remove the old branch's pin",
        "The old hold would make the next upgrade go back to the old branch.",
        action,
    )
}

fn pinning_package(target: &Target, choice: DriverChoice) -> Option<String> {
    let branch = target.catalog.branch(choice.new_branch()?)?;
    let name = format!("{PINNING_PACKAGES}-{}", branch.number);
    (branch.pinning && !choice.is_from_ubuntu() && target.is_offered(&name)).then_some(name)
}

pub fn matching_held_packages(target: &Target, cuda: Cuda, held: &[(&String, &String)]) -> String {
    let suffix = cuda.package("");
    let headers = held.iter().map(|(name, version)| {
        (
            name.replace(&suffix, &format!("-dev{suffix}")),
            version.to_string(),
        )
    });
    let libraries = target.machine.packages.get(&cuda.package("cuda-libraries"));
    let update = libraries.or(held.first().map(|(_, version)| *version));
    let rest = update.map(|update| (format!("*{suffix}"), update.clone()));
    pins::preferring(&headers.chain(rest).collect::<Vec<_>>())
}
