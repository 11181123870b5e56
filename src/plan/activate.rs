//! Making a toolkit the active one, and putting its nvcc on PATH.

use super::environment::Environment;
use super::inputs::advice_to_run;
use super::install;
use crate::base::error::{Error, Result};
use crate::base::{paths, text};
use crate::catalog::{Catalog, Cuda, Version};
use crate::choose::Judge;
use crate::machine::{InstalledToolkit, Machine, Pairing, Request};
use crate::steps::{Action, HEADER, Plan, Scope, Target};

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
    let profile = if toolkit.has_nvcc {
        write_profile(target, toolkit.version, CudnnPlace::on(target.machine))
    } else {
        Plan::default()
    };
    with_profile(target, toolkit.version, Arrival::WasThere, profile)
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
    install::finish(&target, plan)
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
