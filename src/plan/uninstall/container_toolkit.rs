//! Whether the Container Toolkit stays. With a runtime in its settings that is gone, an engine may start no container.

use super::removal::Uninstall;
use crate::base::{paths, text};
use crate::catalog::Role;

pub fn stays(uninstall: Uninstall) -> bool {
    let is_ours = |name: &String| {
        uninstall.journal.packages.contains_key(name) && uninstall.present.has(name)
    };
    !uninstall.present.settings_with_runtime.is_empty() && packages(uninstall).any(is_ours)
}

pub fn keeps_package(uninstall: Uninstall, name: &str) -> bool {
    stays(uninstall) && packages(uninstall).any(|package| package == name)
}

/// The Container Toolkit's settings for the engines, and its own repository with its key and pin.
pub fn keeps_file(uninstall: Uninstall, path: &str) -> bool {
    let component = uninstall.catalog.component(Role::ContainerToolkit);
    let is_of_source = component
        .source
        .as_ref()
        .is_some_and(|source| path.contains(&source.name));
    let is_needed_by_docker =
        path == paths::DOCKER_SETTINGS && uninstall.present.docker_needs_runtime;
    is_needed_by_docker || (stays(uninstall) && (is_of_source || path == paths::CDI_SETTINGS))
}

pub fn note(uninstall: Uninstall) -> Option<String> {
    stays(uninstall).then(|| {
        format!(
            "Kept the Container Toolkit: its runtime is still named in {}. Take it out there, and `cuda-wizard uninstall --with container-toolkit` removes it.",
            text::list(&uninstall.present.settings_with_runtime, "and")
        )
    })
}

fn packages(uninstall: Uninstall<'_>) -> impl Iterator<Item = &String> {
    let manager = uninstall.machine.manager(uninstall.catalog);
    let component = uninstall.catalog.component(Role::ContainerToolkit);
    component.packages(manager, &[]).into_iter()
}
