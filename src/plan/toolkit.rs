//! The toolkit with cuDNN, and a compiler that it accepts.

use super::activate::{
    Arrival, CudnnPlace, {self},
};
use super::environment::older_compiler_package;
use super::{archives, components, cudnn, syntax};
use crate::base::error::{Error, Result};
use crate::catalog::{Cuda, Role};
use crate::machine::{InstalledToolkit, Machine, Pairing, Platform, Selection};
use crate::steps::{Package, Plan, Scope, Target, Transaction, VersionHold};
use crate::words;

/// `earlier` is the plan so far.
pub fn install(target: &Target, selection: &Selection, earlier: &Plan) -> Plan {
    let Some(Pairing { cuda, cudnn }) = selection.pairing() else {
        return Plan::default();
    };
    let toolkit = missing_packages(target, cuda);
    let arrival = if toolkit.is_empty() {
        Arrival::WasThere
    } else {
        Arrival::New
    };
    let packaged_cudnn = cudnn.and_then(|cudnn| cudnn::packaged(target, cuda, cudnn));
    let mut plan = install_packages(target, cuda, toolkit, packaged_cudnn.as_ref(), earlier);

    let mut place = CudnnPlace::on(target.machine);
    if let Some(cudnn) = cudnn
        && packaged_cudnn.is_none()
        && let Some(steps) = archives::cudnn_from_archive(target, cuda, cudnn, &[earlier, &plan])
    {
        plan.append(steps);
        place = CudnnPlace::Archive;
    }
    plan.append(components::install_libraries(target, cuda));
    if target.request.with_samples {
        plan.append(prepare_samples(target, selection, cuda));
    }
    let has_nvcc = target.request.profile.has_compiler()
        || target
            .machine
            .toolkit(cuda)
            .is_some_and(|toolkit| toolkit.has_nvcc);
    let profile = if has_nvcc {
        activate::write_profile(target, cuda, place)
    } else {
        Plan::default()
    };
    let activation = activate::with_profile(target, cuda, arrival, profile);
    // How to get nvcc on PATH is the first thing to know afterwards.
    let advice = [activation.advice.clone(), plan.advice.clone()].concat();
    plan.append(activation);
    Plan { advice, ..plan }
}

fn install_packages(
    target: &Target,
    cuda: Cuda,
    toolkit: Vec<Package>,
    cudnn: Option<&VersionHold>,
    earlier: &Plan,
) -> Plan {
    let new_toolkit =
        (!toolkit.is_empty() && target.request.profile.has_compiler()).then_some(cuda);
    let mut transaction = Transaction {
        is_main: true,
        ..Transaction::of(toolkit)
    };
    let held = held_packages(target.machine, cuda);
    if !held.is_empty() && !transaction.is_empty() {
        syntax(target).match_held_packages(target, cuda, &held, &mut transaction);
    }
    if let Some(cudnn) = cudnn {
        cudnn::add_to(&mut transaction, target.machine, cudnn);
    }
    transaction
        .install
        .extend(target.missing(compiler(target, cuda)));

    let holds = syntax(target).hold_toolkit(target, earlier, cudnn, new_toolkit, &mut transaction);
    let title = format!(
        "Install {}",
        Pairing {
            cuda,
            cudnn: cudnn.map(|cudnn| cudnn.version)
        }
    );
    let reason =
        "Named by version: the shorter names follow the newest release, or bring a driver.";
    let mut plan = holds.before;
    plan.append(target.install(Scope::Toolkit, &title, reason, transaction));
    plan.append(holds.after);
    plan
}

fn missing_packages(target: &Target, cuda: Cuda) -> Vec<Package> {
    let machine = target.machine;
    let is_offered = target
        .index
        .map_or(target.repository.toolkits.contains(cuda), |index| {
            index.has_toolkit(cuda)
        });
    // One from a runfile shares its folder with the packages, which must not be unpacked over it.
    let can_add_to = |toolkit: &InstalledToolkit| {
        is_offered && (toolkit.is_packaged || machine.setup.is_interrupted())
    };
    if !machine.toolkit(cuda).is_none_or(can_add_to) || machine.has(&cuda.package("cuda-toolkit")) {
        return Vec::new();
    }
    components::missing_packages(target, target.catalog.component(Role::Toolkit), cuda)
}

/// NVIDIA's images hold cuBLAS, which the newest update of their toolkit would have to replace.
fn held_packages(machine: &Machine, cuda: Cuda) -> Vec<(&String, &String)> {
    let suffix = cuda.package("");
    let setup = &machine.setup;
    let is_held = |name: &String| {
        setup.held_packages.contains(name)
            || setup
                .version_locks
                .iter()
                .any(|lock| lock.starts_with(&format!("{name}-")))
    };
    machine
        .packages
        .iter()
        .filter(|(name, _)| name.ends_with(&suffix) && is_held(name))
        .collect()
}

fn compiler(target: &Target, cuda: Cuda) -> Option<String> {
    if !target.request.profile.has_compiler() {
        return None;
    }
    match older_compiler_package(target.catalog, target.machine, cuda) {
        Some(older) => target.is_offered(&older).then_some(older),
        None => Some(target.repository.distribution.compiler.clone()),
    }
}

fn prepare_samples(target: &Target, selection: &Selection, cuda: Cuda) -> Plan {
    // A new driver has brought the same repositories already.
    let mut plan = match selection.driver.new_branch() {
        Some(_) => Plan::default(),
        None => syntax(target).extra_repositories(target, Scope::Toolkit, "FreeImage"),
    };
    let packages =
        components::missing_packages(target, target.catalog.component(Role::Samples), cuda);
    plan.append(target.install(
        Scope::Toolkit,
        "Install what the samples need",
        "",
        Transaction::of(packages),
    ));
    plan
}

pub fn from_jetpack(target: &Target, selection: &Selection) -> Result<Plan> {
    let machine = target.machine;
    let Platform::Jetson { l4t } = machine.platform else {
        return Ok(Plan::default());
    };
    if !machine.setup.has_jetpack_source {
        return Err(Error::refused("this Jetson has no JetPack repository, and the one for Arm servers would ruin its system image")
            .hint("restore /etc/apt/sources.list.d/nvidia-l4t-apt-source.list for this board's L4T release"));
    }
    let mut names = words!["nvidia-cuda-dev"];
    if !target.request.without_cudnn {
        let listed = l4t.and_then(|l4t| target.catalog.jetson.jetpack(l4t)?.cudnn_package.clone());
        names.push(listed.unwrap_or("nvidia-cudnn-dev".into()));
    }
    let transaction = Transaction {
        is_main: true,
        ..Transaction::of(target.missing(names))
    };
    let mut plan = target.install(
        Scope::Toolkit,
        "Install CUDA and cuDNN from JetPack",
        "They are built for this board's driver.",
        transaction,
    );
    if let Some(cuda) = selection
        .cuda
        .or(machine.active_toolkit().map(|toolkit| toolkit.version))
    {
        let arrival = if machine.toolkit(cuda).is_some() {
            Arrival::WasThere
        } else {
            Arrival::New
        };
        let profile = activate::write_profile(target, cuda, CudnnPlace::System);
        plan.append(activate::with_profile(target, cuda, arrival, profile));
    }
    Ok(plan)
}
