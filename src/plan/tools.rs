//! The distribution's packages that goals need, such as git and CMake.

use super::components::package_name;
use crate::base::lists::without_repeats;
use crate::base::text;
use crate::catalog::{Catalog, Cuda, Manager, Placeholders};
use crate::choose::wanted_goals;
use crate::machine::{Machine, Request, Wishes};
use crate::steps::{Plan, Scope, Target, Transaction};

pub fn install(target: &Target) -> Plan {
    let names = templates(target.catalog, target.request, target.repository.manager()).into_iter();
    let names = names.map(|template| package_name(target, template, Cuda::default()));
    let names = without_repeats(names.chain(target.request.model.tools.iter().cloned()));
    let (offered, lacking): (Vec<_>, Vec<_>) = target
        .missing(names)
        .into_iter()
        .partition(|package| target.is_offered(&package.name));

    let title = format!(
        "Install {}",
        text::list(offered.iter().map(|package| &package.name), "and")
    );
    let mut plan = target.install(
        Scope::Component,
        &title,
        "The commands that come next need them.",
        Transaction::of(offered),
    );
    if !lacking.is_empty() {
        let names = text::list(lacking.iter().map(|package| &package.name), "and");
        plan.notes.push(format!(
            "No repository here has {names}. The commands that come next need them, so install them another way."
        ));
    }
    plan
}

/// Those of the goals that a machine is set up for.
pub fn of_wishes(catalog: &Catalog, machine: &Machine, wishes: Option<&Wishes>) -> Vec<String> {
    let goals = wishes.iter().flat_map(|wishes| &wishes.goals);
    let request = Request {
        goals: goals.map(|goal| goal.wanted.clone()).collect(),
        ..Request::default()
    };
    let manager = machine.manager(catalog);
    let placeholders =
        Placeholders::of_any_toolkit(crate::packages::syntax(manager).conventions().develop);
    let templates = templates(catalog, &request, manager).into_iter();
    templates
        .map(|template| placeholders.fill(template))
        .collect()
}

/// Where no package is installed, they are only named.
pub fn note(catalog: &Catalog, request: &Request) -> Option<String> {
    let names = templates(catalog, request, Manager::default())
        .into_iter()
        .map(|template| template.replace("{dev}", "dev"));
    let names = text::list(without_repeats(names), "and");
    (!names.is_empty()).then(|| {
        format!("The commands that come next also need {names}, which this plan does not install.")
    })
}

fn templates<'a>(catalog: &'a Catalog, request: &'a Request, manager: Manager) -> Vec<&'a String> {
    let all = wanted_goals(catalog, request).flat_map(|(goal, _)| &goal.packages);
    all.filter(|template| template.applies(manager, &[]))
        .map(|template| &template.name)
        .collect()
}
