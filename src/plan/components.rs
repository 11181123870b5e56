//! From the catalog's components to package names, and the libraries that are only data.

use wildmatch::WildMatch;

use super::syntax;
use crate::base::error::{Error, Result};
use crate::base::lists::without_repeats;
use crate::base::text;
use crate::catalog::{Component, Condition, Cuda, Placeholders, Span, Version};
use crate::machine::{Index, Product, Profile};
use crate::steps::{Action, Around, BuildHold, Package, Plan, Scope, Target, Transaction};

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

pub fn installed_packages(target: &Target, component: &Component) -> Vec<String> {
    let installed = target.inventory.packages_of(&Product::of(component));
    installed.map(|(name, _)| name.clone()).collect()
}

/// Those of `packages` that are not installed, or are installed at a lower version.
pub fn only_newer(target: &Target, index: &Index, mut packages: Vec<Package>) -> Vec<Package> {
    packages.retain(|package| {
        match (target.machine.packages.get(&package.name), &package.version) {
            (Some(installed), Some(version)) => index.order(version) > index.order(installed),
            (installed, _) => installed.is_none(),
        }
    });
    packages
}

/// `chosen` is the plan's toolkit, if it has one.
pub fn install_libraries(target: &Target, chosen: Option<Cuda>) -> Result<Plan> {
    let mut plan = Plan::default();
    for library in target.catalog.libraries() {
        let is_in_range = |cuda: &Cuda| library.cuda.is_none_or(|range| range.contains(*cuda));
        if target.request.wants(library) {
            let cuda = chosen.or(target
                .machine
                .current_toolkit()
                .map(|toolkit| toolkit.version));
            let cuda = cuda
                .filter(is_in_range)
                .ok_or_else(|| needs_another_cuda(library))?;
            plan.append(install_library(target, library, cuda)?);
        } else if !library.optional
            && let Some(cuda) = chosen.filter(is_in_range)
        {
            plan.append(install_library(target, library, cuda)?);
        }
    }
    Ok(plan)
}

fn needs_another_cuda(library: &Component) -> Error {
    let title = library.title();
    let message = match library.cuda {
        Some(Span(first, last)) => {
            format!("{title} needs a CUDA from {first} to {last}, and this plan has none of those")
        }
        None => {
            format!("{title} is built for one CUDA, and this plan has none that it is built for")
        }
    };
    Error::refused(message).hint("name one with `--cuda X.Y`")
}

fn install_library(target: &Target, library: &Component, cuda: Cuda) -> Result<Plan> {
    let mut names = names(target, library, cuda);
    // Headers that are there move with their library, whatever the profile.
    let with_headers = templates(target, library, &[Condition::Headers])
        .into_iter()
        .map(|template| package_name(target, template, cuda));
    names.extend(with_headers.filter(|name| target.machine.has(name)));
    let names = without_repeats(names);
    let (transaction, holds) = match &library.version {
        Some(template) if !names.is_empty() => {
            let hold = build_for(target, library, template, &names[0], cuda)?;
            let transaction = Transaction {
                may_downgrade: true,
                has_hold: true,
                ..Transaction::of(packages_of_build(target, &hold, &names))
            };
            let holds = if library.hold.is_empty() {
                Around::default()
            } else {
                syntax(target).hold_build(target, &hold)
            };
            (transaction, holds)
        }
        _ => (Transaction::of(target.missing(names)), Around::default()),
    };

    let enabled = &target.machine.setup.enabled_services;
    let is_new = !transaction.is_empty();
    let services = library
        .services
        .iter()
        .filter(|name| is_new || !enabled.contains(name));
    let title = format!("Install {}", text::printable(library.title()));
    let mut plan = holds.around(target.install(Scope::Toolkit, &title, "", transaction));
    for name in services {
        plan.push(
            Scope::Toolkit,
            format!("Start {name}"),
            "The service starts now, and at every boot.",
            Action::StartService { name: name.clone() },
        );
    }
    Ok(plan)
}

/// The build for this CUDA, or else for the nearest earlier one of its major, which runs wherever this one does.
fn build_for<'a>(
    target: &Target,
    component: &'a Component,
    template: &str,
    name: &str,
    cuda: Cuda,
) -> Result<BuildHold<'a>> {
    let mut builds = (0..=cuda.minor).rev().map(|minor| {
        let cuda = Cuda { minor, ..cuda };
        BuildHold {
            component,
            cuda,
            version: package_name(target, template, cuda),
        }
    });
    let known = target
        .machine
        .packages
        .get(name)
        .or(target.request.model.packages.get(name));
    let is_known = |hold: &BuildHold| known.is_some_and(|version| is_of(hold, version));
    let found = builds.clone().find(is_known).or_else(|| {
        builds.find(|hold| target.offers_version(name, |version| is_of(hold, version)))
    });
    found.ok_or_else(|| {
        Error::refused(format!(
            "the repository has no {} for CUDA {cuda}",
            component.title()
        ))
        .hint(format!(
            "leave out `--with {}`; the wheels of PyTorch and JAX bring their own",
            component.name
        ))
    })
}

fn is_of(hold: &BuildHold, version: &str) -> bool {
    WildMatch::new(&hold.version).matches(version)
}

/// They all get one version: the installed one if that is of the build, or else the newest that is.
fn packages_of_build(target: &Target, hold: &BuildHold, names: &[String]) -> Vec<Package> {
    let installed = &target.machine.packages;
    let known = [installed, &target.request.model.packages]
        .into_iter()
        .filter_map(|packages| packages.get(&names[0]));
    let newest = target
        .index
        .and_then(|index| index.newest(&names[0], |version| is_of(hold, version)));
    let version = known
        .chain(newest)
        .find(|version| is_of(hold, version))
        .unwrap_or(&hold.version);
    let differing = names
        .iter()
        .filter(|name| installed.get(*name) != Some(version));
    differing.map(|name| Package::at(name, version)).collect()
}

pub fn newest_of_same_build(target: &Target, index: &Index, library: &Component) -> Plan {
    let newest_of = |(name, installed): (&String, &String)| {
        let newest = index.newest(name, |version| {
            is_same_build(target, library, installed, version)
        })?;
        Some(Package::at(name, newest))
    };
    let installed = target.inventory.packages_of(&Product::of(library));
    let packages = only_newer(target, index, installed.filter_map(newest_of).collect());
    let title = format!("Upgrade {}", text::printable(library.title()));
    target.install(
        Scope::Toolkit,
        &title,
        "The new release is built for the same CUDA.",
        Transaction::of(packages),
    )
}

/// Of the same major release, and allowed by the library's `version` for a CUDA that allows the installed one too.
fn is_same_build(target: &Target, library: &Component, installed: &str, offered: &str) -> bool {
    let major = |version| Version::leading(version).map(Version::major);
    let template = library.version.as_deref().unwrap_or("*");
    let mut builds = target
        .catalog
        .toolkits
        .iter()
        .map(|toolkit| WildMatch::new(&package_name(target, template, toolkit.version)));
    major(installed) == major(offered)
        && builds.any(|build| build.matches(installed) && build.matches(offered))
}
