//! What a selection gives each goal, which the machine then remembers.

use super::expand::uses_system_cuda;
use super::judge::Judge;
use super::wanted_goals;
use crate::catalog::Cuda;
use crate::machine::{GrantedGoal, Request, Selection, WantedGoal};

/// What `selection` gives each goal and framework of `named`. `newest_cuda` is the newest that any of them runs on.
pub(super) fn granted(
    judge: &Judge,
    named: &Request,
    selection: &Selection,
    newest_cuda: Option<Cuda>,
) -> Vec<GrantedGoal> {
    let for_cuda = newest_cuda.and_then(|cuda| judge.minimum_driver(cuda, judge.driver_os()));
    let minimum_driver = for_cuda
        .or(judge.minimum_driver_of_goals())
        .map(|need| need.minimum);
    let grant = |wanted: &WantedGoal, title: &String| GrantedGoal {
        wanted: wanted.clone(),
        title: title.clone(),
        cuda: None,
        cudnn: None,
        minimum_driver,
        components: Vec::new(),
    };
    let frameworks = named.frameworks.iter().filter_map(|wanted| {
        let framework = judge.catalog.framework(&wanted.name)?;
        let uses_toolkit = uses_system_cuda(framework, wanted);
        Some(GrantedGoal {
            cuda: selection.cuda.filter(|_| uses_toolkit),
            cudnn: selection
                .cudnn
                .filter(|_| uses_toolkit && framework.parts.is_empty()),
            ..grant(wanted, &framework.title)
        })
    });
    let goals = wanted_goals(judge.catalog, named).map(|(goal, wanted)| {
        let needs_cuda =
            !goal.parts.is_empty() || goal.pytorch.is_some() || !goal.drivers.is_empty();
        GrantedGoal {
            cuda: selection.cuda.filter(|_| !goal.parts.is_empty()),
            minimum_driver: minimum_driver.filter(|_| needs_cuda),
            components: goal.components.clone(),
            ..grant(wanted, &goal.title)
        }
    });
    frameworks.chain(goals).collect()
}
