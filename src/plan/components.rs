//! From the catalog's components to package names.

use super::syntax;
use crate::catalog::{Component, Condition, Cuda, Placeholders};
use crate::machine::{Index, Profile};
use crate::steps::{Package, Target};

/// `more` are the conditions that hold beside the request's profile.
pub fn templates<'a>(
    target: &Target,
    component: &'a Component,
    more: &[Condition],
) -> Vec<&'a String> {
    let profile = match target.request.profile {
        Profile::Full => Condition::Full,
        Profile::Develop => Condition::Develop,
        Profile::Runtime => Condition::Runtime,
    };
    component.packages(target.repository.manager(), &[&[profile], more].concat())
}

pub fn package_name(target: &Target, template: &str, cuda: Cuda) -> String {
    placeholders(target, cuda).fill(template)
}

pub fn placeholders(target: &Target, cuda: Cuda) -> Placeholders {
    Placeholders::of_toolkit(cuda, syntax(target).conventions().develop)
}

pub fn names(target: &Target, component: &Component, cuda: Cuda) -> Vec<String> {
    let conditions: &[Condition] = if target.request.profile.has_compiler() {
        &[Condition::Headers]
    } else {
        &[]
    };
    let templates = templates(target, component, conditions);
    templates
        .into_iter()
        .map(|template| package_name(target, template, cuda))
        .collect()
}

/// The packages that are not installed, or are installed at a lower version.
pub fn only_newer(target: &Target, index: &Index, mut packages: Vec<Package>) -> Vec<Package> {
    packages.retain(|package| {
        match (target.machine.packages.get(&package.name), &package.version) {
            (Some(installed), Some(version)) => index.order(version) > index.order(installed),
            (installed, _) => installed.is_none(),
        }
    });
    packages
}
