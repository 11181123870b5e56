//! Faults of the active toolkit and cuDNN.

use super::cause::Cause;
use super::{FIX, Finding};
use crate::base::host::Host;
use crate::base::paths;
use crate::catalog::{Catalog, Cuda};
use crate::choose::{Judge, Problem, fitting_pairing};
use crate::detect::installs::nvcc_version;
use crate::machine::{InstalledCudnn, InstalledToolkit, Machine, Pairing, Profile, Request};
use crate::plan::{Remedy, advice_to_run};

pub fn findings(host: &Host, catalog: &Catalog, machine: &Machine) -> Vec<Finding> {
    let Some(toolkit) = machine.current_toolkit() else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    if can_be_judged(catalog, machine, toolkit) {
        findings.extend(does_not_fit(catalog, machine, toolkit));
    }
    if toolkit.has_nvcc {
        findings.extend(nvcc(host, toolkit));
        findings.extend(compiler(host, catalog, machine, toolkit));
    }
    findings
}

fn can_be_judged(catalog: &Catalog, machine: &Machine, toolkit: &InstalledToolkit) -> bool {
    !machine.platform.is_jetson()
        && catalog.toolkit(toolkit.version).is_some()
        && machine
            .gpus
            .iter()
            .all(|gpu| gpu.compute_capability.is_some())
}

fn does_not_fit(catalog: &Catalog, machine: &Machine, toolkit: &InstalledToolkit) -> Vec<Finding> {
    let request = Request {
        profile: if toolkit.has_nvcc {
            Profile::Full
        } else {
            Profile::Runtime
        },
        ..Request::default()
    };
    let judge = Judge::new(catalog, machine, &request);
    let cuda = toolkit.version;
    let problems = judge.verdict(Pairing { cuda, cudnn: None }).problems;
    let evidence = format!(
        "{} is CUDA {cuda}; the machine has {} and driver {}",
        toolkit.home,
        machine.gpu_names(),
        machine.driver
    );
    let mut findings = Vec::new();
    for problem in &problems {
        let cause = Cause::ToolkitDoesNotFit(problem.clone());
        findings.push(Finding::new(cause, &evidence, advice_for_a_fit(&judge)));
    }
    if let Some(cudnn) = machine.cudnn.first()
        && catalog.cudnn_series(cudnn.version).is_some()
    {
        let evidence = format!("{} is cuDNN {}", cudnn.source, cudnn.version);
        for cause in cudnn_causes(&judge, cuda, cudnn, &problems) {
            findings.push(Finding::new(cause, &evidence, advice_for_a_fit(&judge)));
        }
    }
    findings
}

/// What is wrong with this cuDNN, beyond the problems of the toolkit alone.
fn cudnn_causes(
    judge: &Judge,
    cuda: Cuda,
    cudnn: &InstalledCudnn,
    of_toolkit: &[Problem],
) -> Vec<Cause> {
    if let Some(built_for) = cudnn.cuda_major
        && built_for != cuda.major
    {
        return vec![Cause::CudnnFlavour {
            built_for,
            active: cuda,
        }];
    }
    let verdict = judge.verdict(Pairing {
        cuda,
        cudnn: Some(cudnn.version),
    });
    verdict
        .problems
        .into_iter()
        .filter(|problem| !of_toolkit.contains(problem))
        .map(Cause::CudnnDoesNotFit)
        .collect()
}

fn advice_for_a_fit(judge: &Judge) -> String {
    let Judge {
        catalog,
        machine,
        request,
        ..
    } = judge;
    let Some(Pairing {
        cuda,
        cudnn: Some(cudnn),
    }) = fitting_pairing(catalog, machine, request)
    else {
        return advice_to_run(catalog, machine, &Request::default(), "");
    };
    let request = Request {
        cuda: Some(cuda.into()),
        cudnn: Some(cudnn),
        ..Request::default()
    };
    let options = format!("--cuda {cuda} --cudnn {cudnn}");
    advice_to_run(catalog, machine, &request, &options)
}

fn nvcc(host: &Host, toolkit: &InstalledToolkit) -> Option<Finding> {
    let on_path = host.on_path("nvcc");
    match on_path
        .iter()
        .position(|nvcc| belongs_to(host, nvcc, toolkit))
    {
        Some(0) => return None,
        // A profile file takes effect at the next login, so until then an absence proves nothing.
        None if has_profile_for_cuda(host) => return None,
        _ => {}
    }
    let finding = match on_path.first() {
        Some(other) => nvcc_shadowed(host, toolkit, other),
        None => Finding::new(
            Cause::NvccOffPath,
            format!("it is in {}/bin", toolkit.home),
            format!("{FIX}; do not install `nvidia-cuda-toolkit`, which is another, older toolkit"),
        ),
    };
    if host.exists(paths::PROFILE) {
        return Some(finding);
    }
    Some(finding.fixed_by(Remedy::Profile))
}

fn belongs_to(host: &Host, nvcc: &str, toolkit: &InstalledToolkit) -> bool {
    host.follow(nvcc)
        .strip_suffix("/bin/nvcc")
        .is_some_and(|home| host.follow(home) == toolkit.home)
}

fn has_profile_for_cuda(host: &Host) -> bool {
    host.list("/etc/profile.d")
        .iter()
        .filter_map(|name| host.read(format!("/etc/profile.d/{name}")))
        .any(|text| text.contains("/usr/local/cuda"))
}

fn nvcc_shadowed(host: &Host, toolkit: &InstalledToolkit, other: &str) -> Finding {
    let version = nvcc_version(host, other)
        .map(|version| format!(", CUDA {version}"))
        .unwrap_or_default();
    let remedy = if host.exists(paths::PROFILE) {
        "remove that one, or the line in your shell's start-up files that puts it first"
    } else {
        FIX
    };
    Finding::new(
        Cause::NvccShadowed(toolkit.version),
        format!("the first on PATH is {other}{version}"),
        remedy,
    )
}

fn compiler(
    host: &Host,
    catalog: &Catalog,
    machine: &Machine,
    toolkit: &InstalledToolkit,
) -> Option<Finding> {
    let gcc = machine.system.gcc?;
    let newest = catalog.toolkit(toolkit.version)?.max_gcc;
    if gcc <= newest || names_another_compiler(host) {
        return None;
    }
    let evidence = format!("g++ is {gcc}, and nvcc accepts up to {newest}");
    Some(
        Finding::new(Cause::CompilerTooNew(toolkit.version), evidence, FIX)
            .fixed_by(Remedy::Profile),
    )
}

fn names_another_compiler(host: &Host) -> bool {
    let flags = [
        host.variable("NVCC_PREPEND_FLAGS"),
        host.read(paths::PROFILE),
    ];
    host.variable("NVCC_CCBIN").is_some()
        || flags.iter().flatten().any(|text| text.contains("-ccbin"))
}
