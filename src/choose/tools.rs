//! The distribution's packages that goals need, such as git and CMake.

use crate::base::lists::without_repeats;
use crate::catalog::{Catalog, Cuda, Manager, Placeholders};
use crate::machine::WantedGoal;

pub fn tools_for<'a>(
    catalog: &Catalog,
    manager: Manager,
    goals: impl IntoIterator<Item = &'a WantedGoal>,
) -> Vec<String> {
    let develop = crate::packages::syntax(manager).conventions().develop;
    let placeholders = Placeholders::of_toolkit(Cuda::default(), develop);
    let goals = goals
        .into_iter()
        .filter_map(|wanted| catalog.goal(&wanted.name));
    let templates = goals
        .flat_map(|goal| &goal.packages)
        .filter(|template| template.applies(manager, &[]));
    without_repeats(templates.map(|template| placeholders.fill(&template.name)))
}
