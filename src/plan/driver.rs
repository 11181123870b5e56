//! Installing the driver, confirming its module, and getting it onto the GPU.

use super::{fabric_manager, holds, kernel, syntax};
use crate::base::error::Result;
use crate::base::paths;
use crate::catalog::{
    DriverEdition, Modules, PackageFormat, Placeholders, SignedDriver, SignedRpms,
};
use crate::machine::{
    DriverAction, DriverChoice, DriverSource, DriverState, DriverWish, FollowUp, Product,
    SecureBoot, names,
};
use crate::steps::{
    Action, CommandEffect, DriverHolds, DriverSwitch, HEADER, Moment, Package, Plan, Risk, Scope,
    Target, Transaction,
};
use crate::words;

/// The packages of a new driver.
struct Parts {
    names: Vec<String>,
    /// The packages with versions of their own.
    helpers: Vec<Package>,
    reason: &'static str,
    /// The driver's modules come built, for the distribution's kernels.
    is_prebuilt: bool,
}

pub fn install(target: &Target, choice: DriverChoice) -> Result<Plan> {
    if let Some(rpms) = target.machine.signed_rpms(target.catalog)
        && choice.source == DriverSource::SignedRpms
    {
        return install_signed_rpms(target, rpms, choice);
    }
    let (names, reason) = match signed_driver(target, choice) {
        Some(signed) => (
            signed_packages(target, signed, choice),
            "This is Ubuntu's own driver, whose modules are signed for Secure Boot.",
        ),
        None if target.machine.has_desktop => (
            nvidias_packages(target, choice),
            "This machine has a desktop, so it gets the full driver.",
        ),
        None => (
            nvidias_packages(target, choice),
            "This machine has no desktop, so it gets only the driver's compute packages.",
        ),
    };
    let is_prebuilt = choice.is_signed();
    install_parts(
        target,
        choice,
        Parts {
            names,
            helpers: Vec::new(),
            reason,
            is_prebuilt,
        },
    )
}

fn install_signed_rpms(target: &Target, rpms: &SignedRpms, choice: DriverChoice) -> Result<Plan> {
    let names = rpms.packages(target.machine.has_desktop);
    // The modules can be published after the rest, so dnf's newest need not be whole.
    let release = target
        .index
        .zip(choice.branch)
        .and_then(|(index, branch)| index.own_release(&names, branch));
    let is_offered = |name: &&String| {
        target
            .index
            .is_none_or(|index| index.own_rpms.contains_key(*name))
    };
    let helpers = rpms.helpers.iter().filter(is_offered);
    let parts = Parts {
        names,
        helpers: target.missing(helpers.cloned()),
        reason: "This is the system's own driver, whose modules are signed for Secure Boot.",
        is_prebuilt: true,
    };
    let mut plan = install_parts(target, DriverChoice { release, ..choice }, parts)?;
    if release.is_none() {
        plan.notes.push(format!(
            "The driver's branch depends on what {} offers. If no signed driver fits, nothing is changed until you agree to NVIDIA's, for which Secure Boot needs a key to be enrolled.",
            target.machine.system.name
        ));
    }
    plan.advice.push(
        "System upgrades bring the signed driver's new releases, later branches included.".into(),
    );
    Ok(plan)
}

/// Brings back a driver that was made of `names`.
pub fn install_again(
    target: &Target,
    choice: DriverChoice,
    names: Vec<String>,
    helpers: Vec<Package>,
) -> Result<Plan> {
    let parts = Parts {
        is_prebuilt: choice.source == DriverSource::SignedRpms
            || names.iter().any(|name| names::is_signed_modules(name)),
        reason: "The driver had these packages before.",
        names,
        helpers,
    };
    install_parts(target, choice, parts)
}

fn install_parts(target: &Target, choice: DriverChoice, parts: Parts) -> Result<Plan> {
    let Some(branch) = choice.new_branch() else {
        return Ok(Plan::default());
    };
    let syntax = syntax(target);
    let holds = holds::for_driver(target, choice, Scope::Hold);
    // A pinning package has no effect on its own transaction, but a switch brings a pin of its own for that.
    let mut early = syntax.hold_packages(target, choice);
    let with_driver = if holds.is_switching {
        std::mem::take(&mut early)
    } else {
        Transaction::default()
    };

    let mut plan = prepare(target, choice, &parts, early)?;
    if target.machine.is_another_machine && !holds.is_switching && !choice.is_signed() {
        plan.driver_switch = Some(switch_from_any_other(target, holds, &parts));
    }
    if holds.is_switching {
        plan.append(
            syntax
                .hold_driver(target, &holds, Moment::BeforeSwitch)
                .holds_of(&Product::Driver),
        );
    }
    let packages = transaction(target, &holds, &parts, with_driver);
    plan.append(
        target
            .install(
                Scope::Driver,
                &format!("Install {choice}"),
                parts.reason,
                packages,
            )
            .part_of(&Product::Driver),
    );
    if holds.is_switching {
        plan.append(syntax.hold_driver(target, &holds, Moment::AfterSwitch));
    }
    plan.append(
        match signed_driver(target, choice).filter(|_| parts.is_prebuilt) {
            Some(signed) => install_signed_modules(target, signed, choice),
            None if choice.source == DriverSource::SignedRpms => Plan {
                risks: vec![Risk::KernelForSignedRpms],
                ..Plan::default()
            },
            None => confirm_modules(target, branch),
        },
    );
    plan.append(put_into_use(target, choice));
    plan.append(fabric_manager::start(target, Scope::Driver));
    Ok(plan)
}

/// `hold` has the packages that must be in place before the driver is.
fn prepare(
    target: &Target,
    choice: DriverChoice,
    parts: &Parts,
    hold: Transaction,
) -> Result<Plan> {
    let reason = "The driver's module is built with these headers and this compiler, now and for later kernels.";
    if choice.source == DriverSource::SignedRpms {
        return Ok(syntax(target).signed_driver_sources(target));
    }
    if parts.is_prebuilt {
        let title = "Install the package that holds the driver on its branch";
        return Ok(target.install(Scope::Driver, title, "", hold));
    }
    let mut plan = syntax(target).extra_repositories(target, Scope::Driver, "DKMS");
    let mut tools = kernel::build_tools(target, &kernel::running_and_next(target))?;
    plan.risks.extend(kernel::risk_of(&tools));
    tools.install.extend(hold.install);
    tools.remove = hold.remove;
    let title = "Install the kernel headers and build tools";
    plan.append(target.install(Scope::Driver, title, reason, tools));
    plan.append(syntax(target).dkms_settings(target, Scope::Driver));
    Ok(plan)
}

fn transaction(
    target: &Target,
    holds: &DriverHolds,
    parts: &Parts,
    hold: Transaction,
) -> Transaction {
    let choice = holds.choice;
    let mut install: Vec<Package> = parts.names.iter().map(Package::named).collect();
    // No hold keeps signed rpms to the branch that was named.
    let names_branch = choice.source == DriverSource::SignedRpms
        && matches!(target.request.driver, Some(DriverWish::Branch(_)));
    if choice.release.is_some() || names_branch {
        install
            .iter_mut()
            .for_each(|package| package.version = Some(choice.versions()));
    }
    install.extend(parts.helpers.iter().cloned());
    install.extend(hold.install);
    install.extend(fabric_manager::for_new_driver(target, choice));
    let mut transaction = Transaction {
        install,
        driver_branch: choice.branch,
        may_add_kernel: choice.is_signed(),
        may_downgrade: holds.is_switching,
        ..hold
    };
    if holds.is_switching {
        syntax(target).clear_old_driver(target, choice, &mut transaction);
    }
    transaction
}

fn switch_from_any_other(target: &Target, holds: DriverHolds, parts: &Parts) -> DriverSwitch {
    let holds = DriverHolds {
        is_switching: true,
        ..holds
    };
    let hold = syntax(target).hold_packages(target, holds.choice);
    let names = &target.catalog.driver_packages;
    DriverSwitch {
        transaction: transaction(target, &holds, parts, hold),
        versions: holds.choice.versions(),
        names: match target.repository.distribution.format {
            PackageFormat::Deb => names.deb.clone(),
            PackageFormat::Rpm => names.rpm.clone(),
        },
    }
}

fn nvidias_packages(target: &Target, choice: DriverChoice) -> Vec<String> {
    let driver = &target.repository.distribution.driver;
    let set = if target.machine.has_desktop {
        &driver.desktop
    } else {
        &driver.compute
    };
    let mut templates = set.of(choice.modules).to_vec();
    let listed = choice
        .branch
        .and_then(|branch| target.catalog.branch(branch));
    if !target.machine.has_desktop
        && listed.is_some_and(|branch| branch.named && !branch.utils_conflict)
    {
        templates.extend(driver.utilities.clone());
    }
    templates
        .iter()
        .map(|template| package_name(target, template, choice, ""))
        .collect()
}

fn signed_driver<'a>(target: &Target<'a>, choice: DriverChoice) -> Option<&'a SignedDriver> {
    if choice.is_from_ubuntu() {
        target.repository.distribution.signed_driver.as_ref()
    } else {
        None
    }
}

fn signed_packages(target: &Target, signed: &SignedDriver, choice: DriverChoice) -> Vec<String> {
    let kernel = target.kernel_flavour().unwrap_or(target.running_kernel());
    let set = if target.machine.has_desktop {
        &signed.desktop
    } else {
        &signed.compute
    };
    let mut names: Vec<String> = set
        .iter()
        .chain([&signed.modules])
        .map(|template| package_name(target, template, choice, kernel))
        .collect();
    // The modules follow the newest kernel and pull in only its image; this brings the rest of it.
    let whole_kernel = package_name(target, &signed.kernel, choice, kernel);
    if target.kernel_flavour().is_some() && target.machine.has(&whole_kernel) {
        names.push(whole_kernel);
    }
    names
}

fn package_name(target: &Target, template: &str, choice: DriverChoice, kernel: &str) -> String {
    let branch = choice.branch.unwrap_or_default();
    let is_named = target
        .catalog
        .branch(branch)
        .is_some_and(|branch| branch.named);
    let edition = DriverEdition {
        branch,
        is_branch_in_names: is_named,
        is_open: choice.modules == Some(Modules::Open),
        is_for_servers: target.wants_server_driver(),
        kernel,
    };
    Placeholders::of_driver(&edition).fill(template)
}

fn install_signed_modules(target: &Target, signed: &SignedDriver, choice: DriverChoice) -> Plan {
    let package = Package::named(package_name(
        target,
        &signed.modules,
        choice,
        target.running_kernel(),
    ));
    let transaction = Transaction {
        is_optional: true,
        may_add_kernel: true,
        driver_branch: choice.branch,
        ..Transaction::of(vec![package])
    };
    let reason = "If no signed module matches the running kernel, the driver loads after a reboot.";
    let mut plan = target.install(
        Scope::Driver,
        "Install the signed modules for the running kernel",
        reason,
        transaction,
    );
    plan.risks.push(Risk::KernelForSignedModules);
    plan
}

/// A driver whose module does not build is taken back.
pub fn confirm_modules(target: &Target, branch: u32) -> Plan {
    let mut plan = kernel::confirm_module(target, Scope::Driver, branch, target.running_kernel());
    if let Some(next) = target.next_kernel() {
        plan.append(kernel::build_module(
            Scope::Driver,
            next,
            "That kernel boots next.",
        ));
        plan.append(kernel::confirm_module(target, Scope::Driver, branch, next));
    }
    plan.part_of(&Product::Driver)
}

fn put_into_use(target: &Target, choice: DriverChoice) -> Plan {
    let machine = target.machine;
    let mut plan = Plan {
        needs_console: machine.secure_boot == SecureBoot::On && !choice.is_signed(),
        ..Plan::default()
    };
    if plan.needs_console {
        let steps = machine.enrolment_steps(target.catalog);
        plan.risks.push(Risk::KeyEnrolment(steps));
    }
    if machine.driver.conflicting_driver.is_some() {
        plan.append(blacklist_conflicting_driver(target, Scope::Driver));
    } else if machine.driver.loaded.is_some() {
        plan.risks.push(outage(target));
    } else if machine.has_gpu && !plan.needs_console {
        plan.append(load_module(target, Scope::Driver));
    }
    plan
}

pub fn outage(target: &Target) -> Risk {
    Risk::Outage(target.machine.driver.programs.clone())
}

/// What an interrupted run, or a guide, left undone around a driver that stays. `earlier` is the plan so far.
pub fn finish_kept(target: &Target, choice: DriverChoice, earlier: &Plan) -> Plan {
    let mut plan = Plan::default();
    if choice.action != DriverAction::Keep || target.request.driver == Some(DriverWish::None) {
        return plan;
    }
    let driver = &target.machine.driver;
    if driver.state == DriverState::NotLoaded && driver.module_on_disk.is_some() {
        // Other steps left mean that an earlier run may have been stopped before its initramfs was done.
        let is_unfinished = !earlier.steps.is_empty();
        if driver.conflicting_driver.is_some()
            && (!driver.conflict_is_blacklisted || driver.initramfs_is_stale || is_unfinished)
        {
            plan = blacklist_conflicting_driver(target, Scope::Driver);
        } else if driver.conflicting_driver.is_none() && target.machine.has_gpu && is_unfinished {
            plan = load_module(target, Scope::Driver);
        }
    }
    plan.append(fabric_manager::for_kept_driver(
        target,
        choice.release,
        Scope::Driver,
    ));
    plan
}

pub fn blacklist_conflicting_driver(target: &Target, scope: Scope) -> Plan {
    let other = target
        .machine
        .driver
        .conflicting_driver
        .as_deref()
        .unwrap_or("nouveau");
    let contents =
        format!("{HEADER}\nblacklist nouveau\nblacklist nova_core\noptions nouveau modeset=0\n");
    let reason = format!(
        "{other} is using the GPU. It stays loaded until the reboot, because it may be drawing the screen."
    );
    let mut plan = target.write_file(
        scope,
        "Blacklist nouveau and nova",
        &reason,
        paths::BLACKLIST,
        contents,
    );
    plan.append(syntax(target).follow_up(
        scope,
        FollowUp::RebuildInitramfs,
        "This makes the blacklist work from the start of the boot. A real run passes over the images that have one.",
    ));
    plan.reboot_cause = Some(format!(
        "A reboot is needed afterwards, because {other} is using the GPU."
    ));
    plan
}

pub fn load_module(target: &Target, scope: Scope) -> Plan {
    if target.machine.has_desktop {
        let cause = "The driver loads at the next reboot. Loading it now could take the screen away from the desktop.";
        return Plan {
            reboot_cause: Some(cause.into()),
            ..Plan::default()
        };
    }
    let reason = "Nothing else is using the GPU. If this fails, the driver loads after a reboot.";
    Plan::of_step(
        scope,
        "Load the driver",
        reason,
        Action::Run {
            command: words!["modprobe", "nvidia"],
            may_fail: true,
            effect: CommandEffect::LoadsDriver,
        },
    )
}
