//! cuDNN's packages, each at one exact version.

use super::{components, syntax};
use crate::catalog::{Condition, Cuda, CudnnSeries, Role, Version};
use crate::machine::{InstalledCudnn, Machine, names};
use crate::steps::{Package, Target, Transaction, VersionHold};

/// The hold on the chosen cuDNN, with every package of it that should end up installed. `None` where it is not packaged.
pub fn packaged(target: &Target, cuda: Cuda, cudnn: Version) -> Option<VersionHold> {
    let installed = installed(target.machine, cuda, cudnn);
    let is_offered = target.repository.cudnn.is_some()
        || target
            .index
            .is_some_and(|index| index.has_cudnn(cudnn, cuda));
    if !installed.map_or(is_offered, |installed| installed.is_packaged) {
        return None;
    }
    let series = target.catalog.cudnn_series(cudnn)?;
    let (flavour, usual_version) = match series
        .built_with
        .iter()
        .find(|built| built.major == cuda.major)
    {
        Some(built) => (
            String::new(),
            format!(
                "{cudnn}-1{}{built}",
                syntax(target).conventions().built_with
            ),
        ),
        None => (names::cudnn_flavour(cuda), format!("{cudnn}-1")),
    };
    let installed_version =
        installed.and_then(|installed| target.machine.packages.get(&installed.source));
    let version = installed_version.cloned().unwrap_or(usual_version);

    let component = target.catalog.component(Role::Cudnn);
    let conditions = conditions(target, series, cudnn, &flavour, &version);
    let placeholders = components::placeholders(target, cuda).and_cudnn(cudnn.major(), &flavour);
    let name = |template: &String| placeholders.fill(template);
    let templates = components::templates(target, component, &conditions);
    Some(VersionHold {
        version: cudnn,
        patterns: component.hold.iter().map(name).collect(),
        packages: templates
            .into_iter()
            .map(|template| Package::at(name(template), &version))
            .collect(),
    })
}

pub fn installed(machine: &Machine, cuda: Cuda, cudnn: Version) -> Option<&InstalledCudnn> {
    machine.cudnn.iter().find(|installed| {
        installed.version == cudnn && installed.cuda_major.is_none_or(|major| major == cuda.major)
    })
}

/// A part that is there already moves with the rest, whatever the profile.
fn conditions(
    target: &Target,
    series: &CudnnSeries,
    cudnn: Version,
    flavour: &str,
    version: &str,
) -> Vec<Condition> {
    let request = target.request;
    let library = names::cudnn_library(cudnn);
    let has = |part: &str| {
        target
            .machine
            .packages
            .keys()
            .any(|name| name.starts_with(&format!("{library}-{part}")))
    };
    // cuDNN 8 has no flavours, and its static libraries come with its headers.
    let with_static = (request.with_static || has("static")) && !flavour.is_empty();
    let with_headers =
        request.profile.has_compiler() || request.with_static || with_static || has("dev");
    let headers = format!("{library}-headers{flavour}");
    let is_split = target.index.map_or(series.headers_package, |index| {
        index.has_version(&headers, |listed| listed == version)
    });
    let all = [
        (with_headers, Condition::Headers),
        (with_headers && is_split, Condition::SplitHeaders),
        (with_static, Condition::Static),
        (request.with_samples, Condition::Samples),
    ];
    all.into_iter()
        .filter(|(holds, _)| *holds)
        .map(|(_, condition)| condition)
        .collect()
}

/// Adds what differs to `transaction`, with the removal of the parts that have no successor.
pub fn add_to(transaction: &mut Transaction, machine: &Machine, cudnn: &VersionHold) {
    let differs =
        |package: &&Package| machine.packages.get(&package.name) != package.version.as_ref();
    transaction
        .install
        .extend(cudnn.packages.iter().filter(differs).cloned());
    if !cudnn
        .packages
        .first()
        .is_some_and(|library| differs(&library))
    {
        return;
    }
    let is_covered = cudnn.matcher();
    for old in machine
        .packages
        .keys()
        .filter(|name| is_covered(name) && !name.ends_with("samples"))
    {
        transaction.may_downgrade = true;
        if cudnn.packages.iter().all(|package| package.name != *old) {
            transaction.remove.push(old.clone());
        }
    }
}
