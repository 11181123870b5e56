//! Making a toolkit the active one, and putting its nvcc on PATH.

use super::environment::Environment;
use super::groundwork;
use super::inputs::advice_to_run;
use crate::base::error::{Error, Result};
use crate::base::{paths, text};
use crate::catalog::{Catalog, Cuda, Version};
use crate::choose::Judge;
use crate::machine::{InstalledToolkit, Machine, Pairing, Product, Request};
use crate::steps::{Action, HEADER, Operation, Plan, Scope, Target};

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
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
pub fn with_profile(target: &Target, cuda: Cuda, arrival: Arrival, profile: Plan) -> Plan {
    let installed = target.machine.toolkit(cuda);
    let is_new = arrival == Arrival::New;
    let is_done = arrival == Arrival::WasThere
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
        Arrival::WasThere,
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
            Action::Run { command, .. } => is_at_risk |= command.iter().any(is_of_toolkit),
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

/// The plan of `use X.Y`.
pub fn switch_to(catalog: &Catalog, machine: &Machine, typed: Version) -> Result<Plan> {
    let named = machine
        .toolkits
        .iter()
        .rfind(|toolkit| toolkit.version.agrees_with(typed));
    let toolkit = named.ok_or_else(|| not_installed(catalog, machine, typed))?;
    let request = Request::default();
    let target = super::target(catalog, machine, &request, None)?;
    let mut plan = Plan {
        notes: notes_on_fit(&Judge::new(catalog, machine, &request), toolkit.version),
        ..Plan::default()
    };
    plan.append(installed(&target, toolkit));
    groundwork::finish(&target, plan)
}

fn not_installed(catalog: &Catalog, machine: &Machine, typed: Version) -> Error {
    let installed = text::list(
        machine.toolkits.iter().map(|toolkit| toolkit.version),
        "and",
    );
    let others = if installed.is_empty() {
        installed
    } else {
        format!("this machine has {installed}; ")
    };
    let install = advice_to_install(catalog, machine, typed);
    Error::refused(format!("CUDA {typed} is not installed"))
        .hint(format!("{others}to install it, {install}"))
}

fn notes_on_fit(judge: &Judge, cuda: Cuda) -> Vec<String> {
    let problems = judge.verdict(Pairing { cuda, cudnn: None }).problems;
    let mut notes: Vec<String> = problems
        .iter()
        .map(|problem| text::sentence(&problem.to_string()))
        .collect();
    if let Some(cudnn) = judge.machine.cudnn.first()
        && judge.installed_cudnn(cuda).next().is_none()
    {
        let built_for = cudnn
            .cuda_major
            .map_or("another toolkit".into(), |major| format!("CUDA {major}"));
        let swap = advice_to_install(judge.catalog, judge.machine, cuda.into());
        notes.push(format!("The installed cuDNN {} is built for {built_for} and does not suit CUDA {cuda}. To swap it, {swap}.", cudnn.version));
    }
    notes
}

fn advice_to_install(catalog: &Catalog, machine: &Machine, cuda: Version) -> String {
    let request = Request {
        cuda: Some(cuda),
        ..Request::default()
    };
    advice_to_run(catalog, machine, &request, &format!("--cuda {cuda}"))
}
