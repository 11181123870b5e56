//! CUDA and cuDNN on a Jetson, where JetPack decides their versions.

use super::activate::{self, CudnnPlace, ToolkitArrival};
use crate::base::error::{Error, Result};
use crate::catalog::Cuda;
use crate::machine::{Platform, Product, names};
use crate::steps::{Plan, Scope, Target, Transaction};
use crate::words;

/// `cuda` is the release that this JetPack is known to have.
pub fn install(target: &Target, cuda: Option<Cuda>) -> Result<Plan> {
    let machine = target.machine;
    let Platform::Jetson { l4t } = machine.platform else {
        return Ok(Plan::default());
    };
    if !machine.setup.has_jetpack_source {
        return Err(Error::refused("this Jetson has no JetPack repository, and the one for Arm servers would ruin its system image")
            .hint("restore /etc/apt/sources.list.d/nvidia-l4t-apt-source.list for this board's L4T release"));
    }
    let mut names = words![names::JETPACK_CUDA];
    if !target.request.without_cudnn {
        let listed = l4t.and_then(|l4t| target.catalog.jetson.jetpack(l4t)?.cudnn_package.clone());
        names.push(listed.unwrap_or(names::JETPACK_CUDNN.into()));
    }
    let transaction = Transaction {
        is_main: true,
        ..Transaction::of(target.missing(names))
    };
    let mut plan = target.install(
        Scope::Toolkit,
        "Install CUDA and cuDNN from JetPack",
        "JetPack's packages are built for this board's driver.",
        transaction,
    );
    if let Some(cuda) = cuda.or(machine.active_toolkit().map(|toolkit| toolkit.version)) {
        let arrival = if machine.toolkit(cuda).is_some() {
            ToolkitArrival::WasThere
        } else {
            ToolkitArrival::New
        };
        let profile = activate::write_profile(target, cuda, CudnnPlace::System);
        let product = Product::Toolkit(cuda);
        plan = plan.part_of(&product);
        plan.append(activate::with_profile(target, cuda, arrival, profile));
        plan = target.change(&product, plan);
    }
    Ok(plan)
}
