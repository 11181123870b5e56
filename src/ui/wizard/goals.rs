//! What the first screen offers, each already judged for this machine.

use crate::base::error::Result;
use crate::base::text;
use crate::catalog::Catalog;
use crate::choose::choose;
use crate::machine::{DriverWish, Machine, Request, Selection, WantedGoal};

/// The rest are one screen further.
const FEATURED: [&str; 7] = [
    "pytorch",
    "ollama",
    "llama.cpp",
    "vllm",
    "docker",
    "tensorflow",
    "jax",
];

/// A framework, a goal or a component.
pub struct GoalRow {
    pub name: String,
    pub title: String,
    pub summary: String,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Framework,
    Goal,
    Component,
}

pub struct PurposeRow {
    pub label: String,
    pub summary: String,
    pub request: Request,
    pub selection: Result<Selection>,
}

pub fn all(catalog: &Catalog) -> Vec<GoalRow> {
    let goal = |kind, name: &str, title: &str, summary: &str| GoalRow {
        name: name.into(),
        title: title.into(),
        summary: summary.into(),
        kind,
    };
    let frameworks = catalog
        .frameworks
        .iter()
        .map(|it| goal(Kind::Framework, &it.name, &it.title, &it.summary));
    let goals = catalog
        .goals
        .iter()
        .map(|it| goal(Kind::Goal, &it.name, &it.title, &it.summary));
    let components = catalog.optional_components().filter_map(|it| {
        Some(goal(
            Kind::Component,
            &it.name,
            it.title(),
            it.summary.as_ref()?,
        ))
    });
    frameworks.chain(goals).chain(components).collect()
}

impl GoalRow {
    pub fn is_in(&self, request: &Request) -> bool {
        let mut wanted = request
            .frameworks
            .iter()
            .chain(&request.goals)
            .map(|wanted| &wanted.name)
            .chain(&request.components);
        wanted.any(|name| *name == self.name)
    }

    pub fn toggle(&self, request: &mut Request) {
        if self.is_in(request) {
            request.frameworks.retain(|wanted| wanted.name != self.name);
            request.goals.retain(|wanted| wanted.name != self.name);
            return request.components.retain(|name| *name != self.name);
        }
        match self.kind {
            Kind::Framework => request.frameworks.push(WantedGoal::any(&self.name)),
            Kind::Goal => request.goals.push(WantedGoal::any(&self.name)),
            Kind::Component => request.components.push(self.name.clone()),
        }
    }
}

/// The recommendation, or what the command line asked for, comes first.
pub fn rows(catalog: &Catalog, machine: &Machine, base: &Request) -> Vec<PurposeRow> {
    let is_asked = base.names_versions() || base.only_driver;
    let mut first = row(catalog, machine, base.clone());
    first.label = first
        .selection
        .as_ref()
        .map_or("CUDA and cuDNN".into(), label);
    first.summary = if is_asked {
        "as you asked"
    } else {
        "recommended, for general use"
    }
    .into();
    if base.names_a_goal()
        && let Ok(selection) = &first.selection
    {
        first.summary.clone_from(&selection.reason);
    }

    let mut rows = vec![first];
    if machine.platform.is_jetson() {
        return rows;
    }
    let goals = all(catalog);
    let featured = FEATURED
        .iter()
        .filter_map(|name| goals.iter().find(|goal| goal.name == *name));
    for goal in featured.filter(|goal| !goal.is_in(base)) {
        let mut request = base.clone();
        goal.toggle(&mut request);
        rows.push(PurposeRow {
            label: goal.title.clone(),
            summary: goal.summary.clone(),
            ..row(catalog, machine, request)
        });
    }
    rows
}

/// Where only the installed driver is in the way, the row replaces it. The review then says so, and asks.
pub fn row(catalog: &Catalog, machine: &Machine, mut request: Request) -> PurposeRow {
    let mut selection = choose(catalog, machine, &request, None);
    if selection.is_err() && machine.driver.is_installed() && request.driver.is_none() {
        let upgrading = Request {
            driver: Some(DriverWish::Upgrade),
            ..request.clone()
        };
        if let Ok(with_new_driver) = choose(catalog, machine, &upgrading, None) {
            (request, selection) = (upgrading, Ok(with_new_driver));
        }
    }
    PurposeRow {
        label: String::new(),
        summary: String::new(),
        request,
        selection,
    }
}

pub fn label(selection: &Selection) -> String {
    match selection.pairing() {
        Some(pairing) => pairing.to_string(),
        None if selection.components.is_empty() => "Only the driver".into(),
        None => text::sentence(&text::list(&selection.components, "and"))
            .trim_end_matches('.')
            .into(),
    }
}
