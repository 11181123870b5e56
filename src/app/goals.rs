//! `--for`: from names, specifiers and projects' files to the frameworks and goals of a request.

use std::path::Path;

use pep440_rs::{Operator, VersionSpecifier};
use pep508_rs::{MarkerEnvironment, MarkerEnvironmentBuilder, Requirement, VersionOrUrl};

use super::Context;
use crate::base::error::{Error, Result};
use crate::base::text::{self, squash};
use crate::catalog::{Catalog, Framework};
use crate::choose::{PYTORCH, PYTORCH_INDEXES};
use crate::detect::Depth;
use crate::machine::{Request, WantedGoal};
use crate::python::pyproject;
use crate::python::requirements::{self, Project};

/// For the markers of a file, where no Python is found.
const USUAL_PYTHON: &str = "3.12";

/// Splits `torch>=2,<3,jax[a,b]` only where another name starts.
pub fn split(typed: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for piece in typed.split(',') {
        let is_specifier = piece.trim_start().starts_with(['<', '>', '=', '!', '~']);
        match entries.last_mut() {
            Some(last) if is_specifier || (last.contains('[') && !last.contains(']')) => {
                last.extend([",", piece])
            }
            _ => entries.push(piece.trim().into()),
        }
    }
    entries
}

/// A name comes first, since people run this in the folder that holds their `llama.cpp` checkout.
pub fn is_file(context: &Context, entry: &str) -> bool {
    let name = &entry[..end_of_name(entry)];
    let lower = entry.to_lowercase();
    let looks_like_one = entry.contains('/')
        || [".txt", ".toml", ".in"]
            .iter()
            .any(|ending| lower.ends_with(ending));
    looks_like_one
        || (known(&context.catalog, name).is_none() && context.host.running().is_file(entry))
}

pub fn add_typed(catalog: &Catalog, entry: &str, request: &mut Request) -> Result<()> {
    let (name, rest) = entry.split_at(end_of_name(entry));
    let wanted = known(catalog, name).ok_or_else(|| unknown(catalog, name))?;
    // conda's `torch=2.4` is pip's `torch==2.4`.
    let rest = if rest.matches('=').count() == 1 && !rest.contains(['<', '>', '!', '~']) {
        rest.replace('=', "==")
    } else {
        rest.into()
    };
    let requirement = requirements::requirement(&format!("name{}", rest.replace("==v", "==")));
    let Ok(Some(requirement)) = requirement else {
        return Err(
            Error::usage(format!("`{}` is not a version specifier", rest.trim())).hint(format!(
                "write it as pip does, such as `--for '{}>=2.4,<3'`",
                name.trim()
            )),
        );
    };
    let mut wanted = limited_by(wanted, &requirement);
    wanted.specifiers = wanted.specifiers.into_iter().map(as_a_series).collect();
    add(catalog, wanted, request)
}

/// Packages that the catalog does not know are ignored.
pub fn add_file(context: &Context, path: &Path, request: &mut Request) -> Result<()> {
    let catalog = &context.catalog;
    let is_toml = path
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
    let project = if is_toml {
        pyproject::read(path)?
    } else {
        requirements::read(path)?
    };
    let markers = marker_environment(context)?;
    let known_ones = |listed: &[Requirement]| -> Vec<WantedGoal> {
        let applying = listed
            .iter()
            .filter(|requirement| requirement.evaluate_markers(&markers, &[]));
        applying
            .filter_map(|requirement| {
                Some(limited_by(
                    by_package(catalog, requirement.name.as_ref())?,
                    requirement,
                ))
            })
            .collect()
    };

    let required = known_ones(&project.requirements);
    if required.is_empty() {
        request.ignored_files.push(path.display().to_string());
    }
    let mut constraints = known_ones(&project.constraints);
    constraints.retain(|constraint| required.iter().any(|wanted| wanted.name == constraint.name));
    for wanted in required.into_iter().chain(constraints) {
        add(catalog, wanted, request)?;
    }
    if let Some(pytorch) = request
        .frameworks
        .iter_mut()
        .find(|wanted| wanted.name == PYTORCH && wanted.index.is_none())
    {
        pytorch.index = index_of(catalog, &project, pytorch);
    }
    Ok(())
}

fn end_of_name(entry: &str) -> usize {
    entry
        .find(['[', '(', '<', '>', '=', '!', '~', ';'])
        .unwrap_or(entry.len())
}

fn known(catalog: &Catalog, typed: &str) -> Option<WantedGoal> {
    let of_frameworks = catalog
        .frameworks
        .iter()
        .map(|framework| (&framework.name, &framework.aliases));
    let of_goals = catalog.goals.iter().map(|goal| (&goal.name, &goal.aliases));
    for (name, aliases) in of_frameworks.chain(of_goals) {
        if aliases
            .iter()
            .chain([name])
            .any(|known| squash(known) == squash(typed))
        {
            return Some(WantedGoal::any(name));
        }
    }
    by_package(catalog, typed)
}

/// Only by its name on PyPI: there, `docker` and `onnx` are other things than here.
fn by_package(catalog: &Catalog, name: &str) -> Option<WantedGoal> {
    let name = squash(name);
    for framework in &catalog.frameworks {
        if let Some(build) = framework
            .builds
            .iter()
            .find(|build| squash(build.package()) == name)
        {
            let package = has_several_packages(framework).then(|| build.package().into());
            return Some(WantedGoal {
                package,
                ..WantedGoal::any(&framework.name)
            });
        }
    }
    let goal = catalog
        .goals
        .iter()
        .find(|goal| goal.pip.as_deref().is_some_and(|pip| squash(pip) == name))?;
    Some(WantedGoal::any(&goal.name))
}

fn has_several_packages(framework: &Framework) -> bool {
    framework
        .builds
        .windows(2)
        .any(|pair| pair[0].package() != pair[1].package())
}

fn unknown(catalog: &Catalog, name: &str) -> Error {
    let frameworks = catalog.frameworks.iter().map(|framework| &framework.name);
    let names = frameworks.chain(catalog.goals.iter().map(|goal| &goal.name));
    Error::usage(format!(
        "`{}` is not a known framework or goal",
        name.trim()
    ))
    .hint(format!(
        "use {}, or name a requirements.txt or pyproject.toml",
        text::list(names, "or")
    ))
}

fn limited_by(mut wanted: WantedGoal, requirement: &Requirement) -> WantedGoal {
    wanted.extras = requirement.extras.iter().map(ToString::to_string).collect();
    if let Some(VersionOrUrl::VersionSpecifier(specifiers)) = &requirement.version_or_url {
        let local = specifiers
            .iter()
            .find_map(|specifier| specifier.version().local().first());
        if wanted.name == PYTORCH {
            wanted.index = local.map(ToString::to_string);
        }
        wanted.specifiers = specifiers.iter().map(without_local).collect();
    }
    wanted
}

fn without_local(specifier: &VersionSpecifier) -> VersionSpecifier {
    VersionSpecifier::from_version(
        *specifier.operator(),
        specifier.version().clone().without_local(),
    )
    .unwrap_or_else(|_| specifier.clone())
}

/// On the command line, `==2.14` takes that release's fixes too.
fn as_a_series(specifier: VersionSpecifier) -> VersionSpecifier {
    if *specifier.operator() == Operator::Equal && specifier.version().release().len() < 3 {
        return VersionSpecifier::equals_star_version(specifier.version().clone());
    }
    specifier
}

fn add(catalog: &Catalog, wanted: WantedGoal, request: &mut Request) -> Result<()> {
    let listed = if catalog.framework(&wanted.name).is_some() {
        &mut request.frameworks
    } else {
        &mut request.goals
    };
    let Some(earlier) = listed
        .iter_mut()
        .find(|earlier| earlier.name == wanted.name)
    else {
        listed.push(wanted);
        return Ok(());
    };
    *earlier = earlier.and(&wanted).ok_or_else(|| {
        Error::usage(format!(
            "`--for` names {} twice, and no release matches both",
            wanted.name
        ))
        .hint("name one release of it")
    })?;
    Ok(())
}

/// pip turns to an extra index only for a release that it has.
fn index_of(catalog: &Catalog, project: &Project, pytorch: &WantedGoal) -> Option<String> {
    let name_in = |address: &String| {
        let below = address.strip_prefix(PYTORCH_INDEXES)?;
        below
            .split('/')
            .find(|part| part.starts_with("cu") || *part == "cpu")
            .map(String::from)
    };
    let has_release = |index: &String| {
        let from_there = WantedGoal {
            index: Some(index.clone()),
            ..pytorch.clone()
        };
        let mut builds = catalog
            .framework(PYTORCH)
            .into_iter()
            .flat_map(|framework| &framework.builds);
        !pytorch.specifiers.is_empty() && builds.any(|build| from_there.release_of(build).is_some())
    };
    let extra = project
        .extra_indexes
        .iter()
        .filter_map(name_in)
        .find(has_release);
    project.index.as_ref().and_then(name_in).or(extra)
}

fn marker_environment(context: &Context) -> Result<MarkerEnvironment> {
    let found = context
        .python_environment()
        .and_then(|python| python.version);
    let python = found.map_or(USUAL_PYTHON.into(), |version| {
        version.truncated(2).to_string()
    });
    let builder = MarkerEnvironmentBuilder {
        implementation_name: "cpython",
        implementation_version: &python,
        os_name: "posix",
        platform_machine: context.machine_at(Depth::Quick)?.system.arch.uname(),
        platform_python_implementation: "CPython",
        platform_release: "",
        platform_system: "Linux",
        platform_version: "",
        python_full_version: &python,
        python_version: &python,
        sys_platform: "linux",
    };
    MarkerEnvironment::try_from(builder).map_err(|error| Error::failed(error.to_string()))
}
