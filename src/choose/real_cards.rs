//! A plan for a card that was only named, held against the cards that are in the machine.

use super::driver::verdict_on_driver;
use super::judge::Judge;
use crate::base::error::{Error, Result};
use crate::catalog::Catalog;
use crate::machine::{Gpu, Machine, Request, Selection, names_of};

/// Refuses to run a selection whose driver, toolkit or cuDNN cannot serve the machine's own cards.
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
    // Naming a card is how its owner says what an unknown one is like.
    let mut known = machine.real_gpus.clone();
    known.retain(|gpu| gpu.compute_capability.is_some());
    // A prefix changes nothing of the system, and is often built for another machine's cards.
    if known.is_empty() || request.prefix.is_some() || machine.gpus.iter().all(is_here) {
        return Ok(());
    }

    let real = Machine {
        gpus: known,
        ..machine.clone()
    };
    let new_branch = selection.driver.new_branch();
    let judge = Judge {
        driver: new_branch.and_then(|branch| branch.to_string().parse().ok()),
        ..Judge::new(catalog, &real, request)
    };
    let of_driver = judge
        .driver
        .map(|driver| verdict_on_driver(&judge, driver, selection.driver.modules, None));
    let of_pairing = selection.pairing().map(|pairing| judge.verdict(pairing));
    let mut problems = of_driver
        .into_iter()
        .chain(of_pairing)
        .flat_map(|verdict| verdict.problems);
    let Some(problem) = problems.next() else {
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
