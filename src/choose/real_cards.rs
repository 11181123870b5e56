//! A plan for a card that was only named, held against the cards that are in the machine.

use super::driver::verdict_on_driver;
use super::judge::Judge;
use super::{expand, goals, select_versions};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::Catalog;
use crate::machine::{Gpu, Machine, Request, Selection, names_of};

/// Refuses to run a selection for a card that is not there, if it cannot serve the machine's own cards.
pub fn check_serves_real_cards(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
    selection: &Selection,
) -> Result<()> {
    let is_here = |named: &Gpu| {
        let mut real = machine.real_gpus.iter();
        real.any(|real| real.compute_capability == named.compute_capability)
    };
    let real = with_real_cards(machine, request).filter(|_| !machine.gpus.iter().all(is_here));
    let Some(problem) = real.and_then(|real| first_problem(catalog, &real, request, selection))
    else {
        return Ok(());
    };
    let here = names_of(&machine.real_gpus);
    Err(Error::refused(format!(
        "this machine has {here}, and the plan for {} would not work on it: {problem}",
        machine.gpu_names()
    ))
    .hint(format!(
        "leave out `--gpu` to install for {here}, or print the other plan with `--dry-run`"
    )))
}

/// What a plan for named cards means for the machine's own, whether or not it may run.
pub fn warning_of_real_cards(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
    selection: &Selection,
) -> Option<String> {
    if let Err(refusal) = check_serves_real_cards(catalog, machine, request, selection) {
        let cause = text::sentence(&refusal.message);
        return Some(format!("Do not run this here. {cause}"));
    }
    let real = with_real_cards(machine, request)?;
    let here = real.gpu_names();
    if let Some(problem) = first_problem(catalog, &real, request, selection) {
        return Some(format!(
            "This machine has {here}, and the plan does not serve them all: {problem}. Leave out `--gpu` to plan for every card."
        ));
    }
    let request = &expand(catalog, request).ok()?;
    let own = select_versions(&Judge::new(catalog, &real, request));
    let commands = selection.commands();
    if commands.is_empty() || own.is_ok_and(|(own, _)| own.commands() == commands) {
        return None;
    }
    Some(format!(
        "The commands at the end are for {}. Leave out `--gpu` to get those for this machine's {here}.",
        machine.gpu_names()
    ))
}

/// `None` where the machine's own cards have no say.
fn with_real_cards(machine: &Machine, request: &Request) -> Option<Machine> {
    // Naming a card is how its owner says what an unknown one is like.
    let mut known = machine.real_gpus.clone();
    known.retain(|gpu| gpu.compute_capability.is_some());
    // A prefix changes nothing of the system, and is often built for another machine's cards.
    (!known.is_empty() && request.prefix.is_none()).then(|| Machine {
        gpus: known,
        ..machine.clone()
    })
}

fn first_problem(
    catalog: &Catalog,
    real: &Machine,
    request: &Request,
    selection: &Selection,
) -> Option<String> {
    let new_branch = selection.driver.new_branch();
    let judge = Judge {
        driver: new_branch.and_then(|branch| branch.to_string().parse().ok()),
        ..Judge::new(catalog, real, request)
    };
    let of_driver = judge
        .driver
        .map(|driver| verdict_on_driver(&judge, driver, selection.driver.modules, None));
    let of_pairing = selection.pairing().map(|pairing| judge.verdict(pairing));
    let mut problems = of_driver
        .into_iter()
        .chain(of_pairing)
        .flat_map(|verdict| verdict.problems);
    let of_goals = || Some(goals::check_machine(&judge).err()?.message);
    problems
        .next()
        .map(|problem| problem.to_string())
        .or_else(of_goals)
}
