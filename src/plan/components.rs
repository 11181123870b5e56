//! From the catalog's components to package names, and the components that come with every toolkit.

use super::syntax;
use crate::base::text;
use crate::catalog::{Component, Condition, Cuda, fill};
use crate::machine::Profile;
use crate::steps::{Action, Package, Plan, Scope, Target, Transaction};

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
    fill(
        template,
        &[
            ("cuda", format!("{}-{}", cuda.major, cuda.minor)),
            ("release", cuda.to_string()),
            ("cuda_major", cuda.major.to_string()),
            ("dev", syntax(target).conventions().develop.into()),
        ],
    )
}

pub fn missing_packages(target: &Target, component: &Component, cuda: Cuda) -> Vec<Package> {
    let conditions: &[Condition] = if target.request.profile.has_compiler() {
        &[Condition::Headers]
    } else {
        &[]
    };
    let templates = templates(target, component, conditions);
    let names = templates
        .into_iter()
        .map(|template| package_name(target, template, cuda));
    let version = component
        .version
        .as_ref()
        .map(|template| package_name(target, template, cuda));
    target
        .missing(names)
        .into_iter()
        .map(|package| Package {
            version: version.clone(),
            ..package
        })
        .collect()
}

pub fn install_libraries(target: &Target, cuda: Cuda) -> Plan {
    let mut plan = Plan::default();
    let libraries = target
        .catalog
        .components
        .iter()
        .filter(|component| component.role().is_none());
    for library in libraries.filter(|library| library.cuda.is_none_or(|range| range.contains(cuda)))
    {
        let transaction = Transaction::of(missing_packages(target, library, cuda));
        if transaction.is_empty() {
            continue;
        }
        let title = format!("Install {}", text::printable(&library.name));
        plan.append(target.install(Scope::Toolkit, &title, "", transaction));
        for name in &library.services {
            plan.push(
                Scope::Toolkit,
                format!("Start {name}"),
                "Now, and at every boot.",
                Action::StartService { name: name.clone() },
            );
        }
    }
    plan
}
