//! Faults of the active toolkit and cuDNN, and of the variables that decide which ones run.

use super::{FIX, Finding};
use crate::base::host::Host;
use crate::base::paths;
use crate::catalog::Catalog;
use crate::choose::{Judge, fitting_pairing};
use crate::detect::installs::{cudnn_libraries, nvcc_version};
use crate::machine::{InstalledToolkit, Machine, Pairing, Profile, Request};
use crate::plan::{Remedy, advice_to_run};

pub fn findings(host: &Host, catalog: &Catalog, machine: &Machine) -> Vec<Finding> {
    let Some(toolkit) = machine.current_toolkit() else {
        return library_path(host, machine, None);
    };
    let mut findings = if machine.platform.is_jetson() {
        Vec::new()
    } else {
        fit(catalog, machine, toolkit)
    };
    if toolkit.has_nvcc {
        findings.extend(nvcc(host, toolkit));
        findings.extend(compiler(host, catalog, machine, toolkit));
    }
    findings.extend(library_path(host, machine, Some(toolkit)));
    findings
}

fn fit(catalog: &Catalog, machine: &Machine, toolkit: &InstalledToolkit) -> Vec<Finding> {
    let request = Request {
        profile: if toolkit.has_nvcc {
            Profile::Full
        } else {
            Profile::Runtime
        },
        ..Request::default()
    };
    let (judge, cuda) = (Judge::new(catalog, machine, &request), toolkit.version);
    let remedy = || {
        let Some(Pairing {
            cuda,
            cudnn: Some(cudnn),
        }) = fitting_pairing(catalog, machine, &request)
        else {
            return advice_to_run(catalog, machine, &Request::default(), "");
        };
        let request = Request {
            cuda: Some(cuda.into()),
            cudnn: Some(cudnn),
            ..Request::default()
        };
        advice_to_run(
            catalog,
            machine,
            &request,
            &format!("--cuda {cuda} --cudnn {cudnn}"),
        )
    };
    let is_known = catalog.toolkit(cuda).is_some()
        && machine
            .gpus
            .iter()
            .all(|gpu| gpu.compute_capability.is_some());
    let own = if is_known {
        judge.verdict(Pairing { cuda, cudnn: None }).problems
    } else {
        return Vec::new();
    };
    let evidence = format!(
        "{} is CUDA {cuda}; the machine has {} and driver {}",
        toolkit.home,
        machine.gpu_names(),
        machine.driver
    );
    let mut findings: Vec<Finding> = own
        .iter()
        .map(|problem| {
            Finding::new(
                if problem.reason.contains("glibc") {
                    "glibc-too-new"
                } else {
                    "toolkit-does-not-fit"
                },
                &problem.reason,
                &evidence,
                remedy(),
            )
        })
        .collect();

    let Some(cudnn) = machine
        .cudnn
        .first()
        .filter(|cudnn| catalog.cudnn_series(cudnn.version).is_some())
    else {
        return findings;
    };
    let evidence = format!("{} is cuDNN {}", cudnn.source, cudnn.version);
    if let Some(major) = cudnn.cuda_major.filter(|major| *major != cuda.major) {
        findings.push(Finding::new(
            "cudnn-flavour",
            format!("cuDNN is built for CUDA {major}, but the active toolkit is CUDA {cuda}"),
            evidence,
            remedy(),
        ));
    } else {
        let problems = judge
            .verdict(Pairing {
                cuda,
                cudnn: Some(cudnn.version),
            })
            .problems
            .into_iter()
            .filter(|problem| own.iter().all(|known| known.reason != problem.reason));
        findings.extend(problems.map(|problem| {
            Finding::new("cudnn-does-not-fit", problem.reason, &evidence, remedy())
        }));
    }
    findings
}

fn nvcc(host: &Host, toolkit: &InstalledToolkit) -> Option<Finding> {
    let is_toolkits = |nvcc: &String| {
        host.follow(nvcc)
            .strip_suffix("/bin/nvcc")
            .is_some_and(|home| host.follow(home) == toolkit.home)
    };
    let on_path = host.on_path("nvcc");
    // The profile file takes effect at the next login, so until then an absence proves nothing.
    let awaits_login = !on_path.iter().any(is_toolkits)
        && host.list("/etc/profile.d").iter().any(|name| {
            host.read(&format!("/etc/profile.d/{name}"))
                .is_some_and(|text| text.contains("/usr/local/cuda"))
        });
    let finding = match on_path.first() {
        _ if awaits_login => return None,
        Some(first) if is_toolkits(first) => return None,
        Some(first) => {
            let version = nvcc_version(host, first)
                .map(|version| format!(", CUDA {version}"))
                .unwrap_or_default();
            let remedy = if host.exists(paths::PROFILE) {
                "remove that one, or the line in your shell's start-up files that puts it first"
            } else {
                FIX
            };
            Finding::new(
                "nvcc-shadowed",
                format!("another nvcc hides that of CUDA {}", toolkit.version),
                format!("the first on PATH is {first}{version}"),
                remedy,
            )
        }
        None => Finding::new(
            "nvcc-off-path",
            "nvcc is not on PATH",
            format!("it is in {}/bin", toolkit.home),
            format!("{FIX}; do not install `nvidia-cuda-toolkit`, which is another, older toolkit"),
        ),
    };
    Some(Finding {
        fix: (!host.exists(paths::PROFILE)).then_some(Remedy::Profile),
        ..finding
    })
}

fn compiler(
    host: &Host,
    catalog: &Catalog,
    machine: &Machine,
    toolkit: &InstalledToolkit,
) -> Option<Finding> {
    let (gcc, newest) = (
        machine.system.gcc?,
        catalog.toolkit(toolkit.version)?.max_gcc,
    );
    let flags = host
        .variable("NVCC_PREPEND_FLAGS")
        .into_iter()
        .chain(host.read(paths::PROFILE));
    let has_other = host.variable("NVCC_CCBIN").is_some()
        || flags.into_iter().any(|text| text.contains("-ccbin"));
    let cause = format!(
        "the default compiler is too new for the nvcc of CUDA {}",
        toolkit.version
    );
    (gcc > newest && !has_other).then(|| {
        Finding::new(
            "compiler-too-new",
            cause,
            format!("g++ is {gcc}, and nvcc accepts up to {newest}"),
            FIX,
        )
        .fixed_by(Remedy::Profile)
    })
}

fn library_path(
    host: &Host,
    machine: &Machine,
    toolkit: Option<&InstalledToolkit>,
) -> Vec<Finding> {
    let path = host.variable("LD_LIBRARY_PATH").unwrap_or_default();
    let hidden = |folder: &str| {
        let has = |name: &str| host.exists(&format!("{folder}/{name}"));
        let other_cudnn = cudnn_libraries(host, folder)
            .into_iter()
            .find_map(|(version, file)| {
                let hides = machine.cudnn.iter().find(|installed| {
                    installed.version.major() == version.major()
                        && (!installed.version.agrees_with(version) || version.parts() == 1)
                });
                Some(format!("{file} hides cuDNN {}", hides?.version))
            });
        let other_runtime = toolkit
            .filter(|toolkit| has(&format!("libcudart.so.{}", toolkit.version.major)))
            .and_then(|toolkit| {
                let is_own = host.follow(folder.split("/lib").next()?.split("/targets").next()?)
                    == toolkit.home;
                (!is_own).then(|| format!("{folder} hides the runtime of CUDA {}", toolkit.version))
            });
        let stub = (folder.ends_with("/stubs") && (has("libcuda.so") || has("libcuda.so.1")))
            .then(|| format!("{folder} hides the driver's libcuda"));
        let wheel = pip_cudnn(host)
            .filter(|_| !cudnn_libraries(host, folder).is_empty())
            .filter(|wheel| wheel != folder)
            .map(|wheel| format!("the cuDNN in {folder} hides the one in {wheel}"));
        other_cudnn.or(other_runtime).or(stub).or(wheel)
    };
    let folders = path
        .split(':')
        .map(|folder| folder.trim_end_matches('/'))
        .filter(|folder| {
            folder.starts_with('/')
                && !host.exists(&format!("{folder}/../{}", crate::stored::receipt::NAME))
        });
    let remedy = "take that folder out of LD_LIBRARY_PATH in your shell's start-up files; the packages do not need it";
    folders
        .filter_map(hidden)
        .map(|evidence| {
            Finding::new(
                "library-path",
                "LD_LIBRARY_PATH hides a library",
                evidence,
                remedy,
            )
        })
        .collect()
}

/// Where pip put cuDNN in the active environment, or for the user.
fn pip_cudnn(host: &Host) -> Option<String> {
    let roots = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(|name| host.variable(name))
        .chain(host.variable("HOME").map(|home| format!("{home}/.local")));
    let pythons = roots.flat_map(|root| {
        host.list(&format!("{root}/lib"))
            .into_iter()
            .map(move |python| format!("{root}/lib/{python}"))
    });
    pythons
        .map(|python| format!("{python}/site-packages/nvidia/cudnn/lib"))
        .find(|folder| host.exists(folder))
}
