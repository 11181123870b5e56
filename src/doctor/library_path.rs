//! Folders in `LD_LIBRARY_PATH` that hide the libraries that should run.

use super::{Cause, Finding};
use crate::base::host::Host;
use crate::detect::installs::cudnn_libraries;
use crate::machine::Machine;
use crate::stored::receipt;

const REMEDY: &str = "take that folder out of LD_LIBRARY_PATH in your shell's start-up files; the packages do not need it";

pub fn findings(host: &Host, machine: &Machine) -> Vec<Finding> {
    let path = host.variable("LD_LIBRARY_PATH").unwrap_or_default();
    path.split(':')
        .map(|folder| folder.trim_end_matches('/'))
        .filter(|folder| folder.starts_with('/') && !is_in_a_prefix(host, folder))
        .filter_map(|folder| what_it_hides(host, machine, folder))
        .map(|evidence| Finding::new(Cause::LibraryPath, evidence, REMEDY))
        .collect()
}

fn is_in_a_prefix(host: &Host, folder: &str) -> bool {
    host.exists(format!("{folder}/../{}", receipt::NAME))
}

fn what_it_hides(host: &Host, machine: &Machine, folder: &str) -> Option<String> {
    hidden_cudnn(host, machine, folder)
        .or_else(|| hidden_runtime(host, machine, folder))
        .or_else(|| hidden_driver(host, folder))
        .or_else(|| hidden_wheel(host, folder))
}

fn hidden_cudnn(host: &Host, machine: &Machine, folder: &str) -> Option<String> {
    for (found, file) in cudnn_libraries(host, folder) {
        for installed in machine.cudnn.iter().map(|cudnn| cudnn.version) {
            let may_differ = !installed.agrees_with(found) || found.parts() == 1;
            if installed.major() == found.major() && may_differ {
                return Some(format!("{file} hides cuDNN {installed}"));
            }
        }
    }
    None
}

fn hidden_runtime(host: &Host, machine: &Machine, folder: &str) -> Option<String> {
    let toolkit = machine.current_toolkit()?;
    let cuda = toolkit.version;
    if !host.exists(format!("{folder}/libcudart.so.{}", cuda.major)) {
        return None;
    }
    let home = folder.split("/lib").next()?.split("/targets").next()?;
    (host.follow(home) != toolkit.home)
        .then(|| format!("{folder} hides the runtime of CUDA {cuda}"))
}

fn hidden_driver(host: &Host, folder: &str) -> Option<String> {
    let has_stub = folder.ends_with("/stubs")
        && ["libcuda.so", "libcuda.so.1"]
            .iter()
            .any(|name| host.exists(format!("{folder}/{name}")));
    has_stub.then(|| format!("{folder} hides the driver's libcuda"))
}

fn hidden_wheel(host: &Host, folder: &str) -> Option<String> {
    let wheel = pip_cudnn(host)?;
    if wheel == folder || cudnn_libraries(host, folder).is_empty() {
        return None;
    }
    Some(format!("the cuDNN in {folder} hides the one in {wheel}"))
}

/// Where pip put cuDNN in the active environment, or for the user.
fn pip_cudnn(host: &Host) -> Option<String> {
    let roots = [
        host.variable("VIRTUAL_ENV"),
        host.variable("CONDA_PREFIX"),
        host.variable("HOME").map(|home| format!("{home}/.local")),
    ];
    for root in roots.iter().flatten() {
        for python in host.list(format!("{root}/lib")) {
            let folder = format!("{root}/lib/{python}/site-packages/nvidia/cudnn/lib");
            if host.exists(&folder) {
                return Some(folder);
            }
        }
    }
    None
}
