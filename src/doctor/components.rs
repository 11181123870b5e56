//! The optional components, as far as their packages and files show.

use super::{Cause, Examination, Finding};
use crate::base::lists::without_repeats;
use crate::base::text;
use crate::catalog::{Cuda, Role, Version};
use crate::machine::Product;
use crate::machine::Request;
use crate::packages::inventory;
use crate::plan::advice_to_run;

pub fn container_toolkit(examination: &Examination) -> Option<Finding> {
    let Examination {
        catalog, machine, ..
    } = *examination;
    let component = catalog.component(Role::ContainerToolkit);
    let versions = without_repeats(
        inventory(catalog, machine)
            .packages_of(&Product::of(component))
            .filter_map(|(_, version)| Version::leading(version)),
    );
    let evidence = format!("it is at {}", text::list(&versions, "and"));
    let remedy = || advice_to_add(examination, &component.name);
    if machine.containers.restart.is_some() && !versions.is_empty() {
        let evidence = "it has not been started with the Container Toolkit's settings";
        return Some(Finding::new(
            Cause::DockerNeedsRestart,
            evidence,
            "when its containers can stop, run `sudo systemctl restart docker`",
        ));
    }
    // A Jetson has JetPack's own build.
    if machine.platform.is_jetson() {
        return None;
    }
    if versions
        .iter()
        .any(|version| Some(*version) < component.min_version)
    {
        return Some(Finding::new(Cause::ContainerToolkitUnsafe, evidence, remedy()).into_note());
    }
    (versions.len() > 1)
        .then(|| Finding::new(Cause::ContainerToolkitMixed, evidence, remedy()).into_note())
}

/// NCCL's runtime is linked in, so only the driver limits it.
pub fn nccl(examination: &Examination) -> Option<Finding> {
    let Examination {
        catalog, machine, ..
    } = *examination;
    let component = catalog
        .components
        .iter()
        .find(|component| component.name == crate::probe::nccl::COMPONENT)?;
    let inventory = inventory(catalog, machine);
    let packages = inventory.packages_of(&Product::of(component));
    let (name, version) = packages.min_by_key(|(name, _)| name.len())?;
    let built_for = Cuda::from(Version::leading(version.split_once("+cuda")?.1)?);
    let driver = machine.driver.version?;
    if driver.major() >= catalog.cuda_major(built_for)?.driver.major()
        || machine.platform.is_jetson()
    {
        return None;
    }
    let cause = Cause::NcclTooNew {
        cuda_major: built_for.major,
    };
    Some(Finding::new(
        cause,
        format!("{name} is {version}, and the driver is {driver}"),
        advice_to_add(examination, &component.name),
    ))
}

pub fn persistence(examination: &Examination) -> Option<Finding> {
    let Examination {
        host,
        catalog,
        machine,
        ..
    } = *examination;
    let component = catalog.component(Role::Persistence);
    let service = component
        .services
        .iter()
        .find(|service| machine.setup.enabled_services.contains(service))?;
    let packages = component.packages(machine.manager(catalog), &[]);
    let is_gone = !host.exists(format!("/usr/bin/{service}"))
        && !packages.iter().any(|name| machine.has(name));
    let evidence = format!("{service}.service is enabled, and /usr/bin/{service} is missing");
    is_gone.then(|| {
        Finding::new(
            Cause::PersistenceMissing,
            evidence,
            advice_to_add(examination, &component.name),
        )
        .into_note()
    })
}

fn advice_to_add(
    Examination {
        catalog, machine, ..
    }: &Examination,
    component: &str,
) -> String {
    let needs_toolkit = component == crate::probe::nccl::COMPONENT && machine.toolkits.is_empty();
    let request = Request {
        components: vec![component.into()],
        only_driver: !needs_toolkit,
        ..Request::default()
    };
    let options = if needs_toolkit { "" } else { " --cuda none" };
    advice_to_run(
        catalog,
        machine,
        &request,
        &format!("--with {component}{options}"),
    )
}
