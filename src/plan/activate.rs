//! Making a toolkit the active one, and putting its nvcc on PATH.

use super::environment::Environment;
use crate::base::paths;
use crate::catalog::{Catalog, Cuda};
use crate::machine::{InstalledToolkit, Machine, Product};
use crate::steps::{Action, CommandEffect, HEADER, Operation, Plan, Scope, Target};

#[derive(Clone, Copy, PartialEq)]
pub enum ToolkitArrival {
    New,
    /// From archives, so `update-alternatives` does not know it.
    Unpacked,
    WasThere,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CudnnPlace {
    /// Where the compiler looks anyway, or nowhere.
    System,
    Archive,
}

impl CudnnPlace {
    pub fn on(machine: &Machine) -> Self {
        if machine.has_cudnn_archive() {
            Self::Archive
        } else {
            Self::System
        }
    }
}

pub fn write_profile(target: &Target, cuda: Cuda, cudnn: CudnnPlace) -> Plan {
    let home = if has_toolkit_in_place_of_link(target.machine) {
        home(target.machine, cuda)
    } else {
        paths::ACTIVE_TOOLKIT.into()
    };
    let environment = Environment::of_system(
        target.catalog,
        target.machine,
        cuda,
        &home,
        cudnn == CudnnPlace::Archive,
    );
    let reason = "NVIDIA's packages do not add nvcc to PATH. LD_LIBRARY_PATH is not set, because it would hide the libraries that pip installs.";
    let mut plan = target.write_file(
        Scope::Toolkit,
        "Put nvcc on PATH",
        reason,
        paths::PROFILE,
        format!("{HEADER}\n{}", environment.for_sh()),
    );
    if !plan.steps.is_empty() {
        plan.advice.push(
            "Log in again to get `nvcc` on PATH, or run: `eval \"$(cuda-wizard env)\"`".into(),
        );
    }
    plan
}

/// Sets the link, and then does `profile`. A profile that is still to be written means that the link may be too.
pub fn with_profile(target: &Target, cuda: Cuda, arrival: ToolkitArrival, profile: Plan) -> Plan {
    let installed = target.machine.toolkit(cuda);
    let is_new = arrival == ToolkitArrival::New;
    let is_done = arrival == ToolkitArrival::WasThere
        && profile.steps.is_empty()
        && installed.is_some_and(|toolkit| toolkit.is_active);
    if is_done || has_toolkit_in_place_of_link(target.machine) {
        return profile;
    }
    let action = Action::Activate {
        home: home(target.machine, cuda),
        is_registered: is_new || installed.is_some_and(|toolkit| toolkit.is_registered),
    };
    let title = format!("Make CUDA {cuda} the active toolkit");
    let mut plan = Plan::of_step(
        Scope::Toolkit,
        title,
        "Without this, the newest installed toolkit would be the active one.",
        action,
    );
    plan.append(profile);
    plan
}

/// For a toolkit that the machine has.
pub fn installed(target: &Target, toolkit: &InstalledToolkit) -> Plan {
    with_profile(
        target,
        toolkit.version,
        ToolkitArrival::WasThere,
        profile_of(target, toolkit),
    )
}

/// For a toolkit that the machine has, or will have again by then.
pub fn unconditionally(target: &Target, toolkit: &InstalledToolkit) -> Plan {
    let title = format!("Make CUDA {} the active toolkit", toolkit.version);
    let mut plan = Plan::default();
    if toolkit.home != paths::ACTIVE_TOOLKIT {
        plan.push(Scope::Toolkit, title, "", link_to(toolkit));
    }
    plan.append(profile_of(target, toolkit));
    plan
}

/// A profile that is there has the last toolkit's settings, so it is written again even for one without nvcc.
fn profile_of(target: &Target, toolkit: &InstalledToolkit) -> Plan {
    if !toolkit.has_nvcc && !target.machine.setup.files.contains_key(paths::PROFILE) {
        return Plan::default();
    }
    write_profile(target, toolkit.version, CudnnPlace::on(target.machine))
}

pub fn link_to(toolkit: &InstalledToolkit) -> Action {
    Action::Activate {
        home: toolkit.home.clone(),
        is_registered: toolkit.is_registered,
    }
}

/// A toolkit's packages take the link over as they come, and remove it as they go. This undoes that, after `plan`.
pub fn again_after(catalog: &Catalog, machine: &Machine, plan: &Plan, scope: Scope) -> Plan {
    let products = crate::packages::products(catalog, machine);
    let is_of_toolkit =
        |name: &String| matches!(products.part_of(name, ""), Some(Product::Toolkit(_)));
    let mut active = machine.active_toolkit().map(link_to);
    let mut is_at_risk = false;
    for step in &plan.steps {
        match &step.action {
            Action::Activate { .. } => (active, is_at_risk) = (Some(step.action.clone()), false),
            Action::Transact(transaction) => {
                let mut named = transaction
                    .install
                    .iter()
                    .map(|package| &package.name)
                    .chain(&transaction.remove);
                is_at_risk |=
                    named.any(is_of_toolkit) || transaction.goal == Operation::UpgradeSystem;
            }
            // Half-installed packages are removed by dpkg itself.
            Action::Run {
                effect: CommandEffect::Removes(names) | CommandEffect::Reinstalls(names),
                ..
            } => is_at_risk |= names.iter().any(is_of_toolkit),
            _ => {}
        }
    }
    let Some(Action::Activate {
        home,
        is_registered,
    }) = active.filter(|_| is_at_risk)
    else {
        return Plan::default();
    };
    // The packages' own scripts choose well where there is one toolkit, and a removal leaves a registered choice alone.
    let is_safe = is_registered && (machine.toolkits.len() < 2 || scope == Scope::Undo);
    if is_safe || has_toolkit_in_place_of_link(machine) {
        return Plan::default();
    }
    let reason = "The packages' own scripts may have moved the link.";
    Plan::of_step(
        scope,
        format!("Keep {home} the active toolkit"),
        reason,
        Action::Activate {
            home,
            is_registered,
        },
    )
}

fn home(machine: &Machine, cuda: Cuda) -> String {
    machine
        .toolkit(cuda)
        .map_or(cuda.home(), |toolkit| toolkit.home.clone())
}

fn has_toolkit_in_place_of_link(machine: &Machine) -> bool {
    machine
        .active_toolkit()
        .is_some_and(|active| active.home == paths::ACTIVE_TOOLKIT)
}
