//! The goals that a request names, and the driver that they need.

use super::problem::DriverNeed;
use crate::catalog::{Catalog, Goal};
use crate::machine::{Machine, Request, WantedGoal};

pub fn wanted_goals<'a>(
    catalog: &'a Catalog,
    request: &'a Request,
) -> impl Iterator<Item = (&'a Goal, &'a WantedGoal)> {
    request
        .goals
        .iter()
        .filter_map(|wanted| Some((catalog.goal(&wanted.name)?, wanted)))
}

pub(super) fn is_known_release(goal: &Goal, wanted: &WantedGoal) -> bool {
    goal.release.is_none_or(|release| wanted.allows(release))
}

/// The highest of the goals' own minimums.
pub(super) fn minimum_driver(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
) -> Option<DriverNeed> {
    let gpus = machine.capabilities();
    let mut needs = Vec::new();
    for (goal, wanted) in wanted_goals(catalog, request) {
        for floor in &goal.drivers {
            let applies = floor
                .only_for
                .is_none_or(|span| gpus.iter().any(|gpu| span.contains(*gpu)));
            if applies && is_known_release(goal, wanted) {
                needs.push(DriverNeed {
                    minimum: floor.minimum,
                    needed_by: goal.title.clone(),
                });
            }
        }
    }
    needs.into_iter().max_by_key(|need| need.minimum)
}
