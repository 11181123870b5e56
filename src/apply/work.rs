//! Each kind of work: planning it again under the lock, running it, and recording what it did.

use super::downloads::clear_downloads;
use super::executor::Executor;
use super::job::Work;
use super::record::history::{Recording, state_of};
use super::{approval, preflight, record};
use crate::base::error::{Error, Result};
use crate::choose::{check_serves_real_cards, wishes_after};
use crate::detect::{Depth, detect_at, journal_with_status};
use crate::machine::{Index, Inventory, Product, Rollback, Selection, Wishes};
use crate::packages::PackageSession;
use crate::plan::uninstall::{Removal, Uninstall};
use crate::plan::{Inputs, repair, rollback, switch_to};
use crate::steps::Plan;
use crate::stored::history::{Ending, History, Run};
use crate::stored::journal::Journal;
use crate::stored::wishes;

/// A removal's plan, with the journal before it and the one that it leaves.
struct Undoing {
    plan: Plan,
    before: Journal,
    left: Journal,
}

/// The machine once a run has succeeded.
struct After<'a> {
    inventory: &'a Inventory,
    arrivals: &'a [Product],
}

pub fn carry_out(executor: &mut Executor) -> Result<()> {
    let job = executor.job;
    let PackageSession {
        catalog, machine, ..
    } = executor.site;
    let inputs = Inputs {
        catalog,
        machine,
        request: &job.request,
        in_prefix: job.in_prefix.as_ref(),
    };
    if let (Some(rollback), Work::Resolve | Work::Install) = (job.request.rollback(), &job.work) {
        return roll_back(executor, rollback);
    }
    match &job.work {
        Work::Resolve => preflight::resolve(executor, &|index| inputs.plan(index), &job.plan),
        Work::FindRepository { index, key } => {
            super::keys::find_repository(&executor.site, index, key)
        }
        Work::Install => install(executor, inputs),
        Work::Remember => remember(executor),
        Work::Fix(remedies) => {
            let replan = |index: Option<&Index>| {
                Ok((
                    Selection::default(),
                    repair(catalog, machine, &job.request, remedies, index)?,
                ))
            };
            let (_, plan) = preflight::prepare_install(executor, &replan)?;
            recorded(executor, &plan, None, |wishes, _| wishes)
        }
        Work::Bundle(folder) => {
            super::offline::bundle::make(executor, inputs, &job.plan, folder.as_ref())
        }
        Work::Reboot => {
            record::reboot(
                &mut executor.journal,
                executor.site.host(),
                machine,
                &job.plan,
            )?;
            executor.run(&job.plan)
        }
        Work::Steps => executor.run(&job.plan),
        Work::Use(version) => {
            let plan = switch_to(catalog, machine, *version)?;
            approval::require(&executor.site.session, job, &Selection::default(), &plan)?;
            recorded(executor, &plan, None, |wishes, after| {
                let cuda = after
                    .inventory
                    .active
                    .as_ref()
                    .map(|toolkit| toolkit.version);
                Some(Wishes {
                    cuda,
                    ..wishes.unwrap_or_default()
                })
            })
        }
        Work::Uninstall(removal) => uninstall(executor, removal),
    }
}

fn install(executor: &mut Executor, inputs: Inputs) -> Result<()> {
    let request = inputs.request;
    let (selection, plan) = preflight::prepare_install(executor, &|index| {
        let (selection, plan) = inputs.plan(index)?;
        check_serves_real_cards(inputs.catalog, inputs.machine, request, &selection)?;
        Ok((selection, plan))
    })?;
    recorded(executor, &plan, None, |wishes, after| {
        if request.is_upgrade() {
            return wishes;
        }
        Some(wishes_after(
            wishes.unwrap_or_default(),
            request,
            &selection,
            after.arrivals,
        ))
    })
}

/// This also closes a run that stopped, since there is now nothing left to do for it.
fn remember(executor: &mut Executor) -> Result<()> {
    let Executor {
        site, job, journal, ..
    } = executor;
    let (host, machine) = (site.host(), site.machine);
    record::reboot(journal, host, machine, &job.plan)?;
    if job.request.is_install() {
        let earlier = machine.setup.wishes.clone().unwrap_or_default();
        wishes::save(
            host,
            Some(wishes_after(earlier, &job.request, &job.selection, &[])),
        )?;
    }
    let mut history = History::load(host)?;
    let is_open = |run: &mut Run| run.ending != Ending::Finished && job.settles(run);
    let Some(mut run) = history.runs.pop_if(is_open) else {
        return Ok(());
    };
    // Where a rollback finds nothing to undo, the run that stopped has left no trace.
    if job.request.rollback().is_none() || run.rolls_back.is_some() {
        (run.ending, run.task) = (Ending::Finished, None);
        run.after = Some(state_of(site.catalog, machine, journal));
        history.runs.push(run);
    }
    history.save(host)
}

fn uninstall(executor: &mut Executor, removal: &Removal) -> Result<()> {
    let undoing = undoing(&executor.site, removal)?;
    approval::require(
        &executor.site.session,
        executor.job,
        &Selection::default(),
        &undoing.plan,
    )?;
    // On a full disk, this is the room that dpkg needs to work in.
    clear_downloads(executor.site.host());
    if let Removal::Unfinished = removal {
        // This removal is the first half of a rollback, which the history has as one run.
        return run_and_forget(executor, &undoing.plan, Some(&undoing));
    }
    recorded(
        executor,
        &undoing.plan,
        Some(&undoing),
        |wishes, after| match removal {
            Removal::AllButTheDriver | Removal::Everything => None,
            _ => wishes.map(|wishes| after.inventory.remaining(wishes)),
        },
    )
}

fn roll_back(executor: &mut Executor, rollback: &Rollback) -> Result<()> {
    let job = executor.job;
    let PackageSession {
        catalog, machine, ..
    } = executor.site;
    let undoing = undoing(&executor.site, &Removal::Rollback(rollback.clone().into()))?;
    let replan = |index: Option<&Index>| {
        rollback::plan(
            catalog,
            machine,
            &job.request,
            rollback,
            undoing.plan.clone(),
            index,
        )
    };
    if let Work::Resolve = job.work {
        return preflight::resolve(executor, &replan, &job.plan);
    }
    let (_, plan) = preflight::prepare_install(executor, &replan)?;
    recorded(executor, &plan, Some(&undoing), |wishes, _| wishes)?;
    // A run that was stopped and is now undone has no more use for its files.
    clear_downloads(executor.site.host());
    Ok(())
}

fn undoing(site: &PackageSession, removal: &Removal) -> Result<Undoing> {
    let (before, present) = journal_with_status(site.host(), site.catalog, site.machine)?;
    let uninstall = Uninstall {
        catalog: site.catalog,
        machine: site.machine,
        journal: &before,
        present: &present,
        removal,
    };
    let (plan, left) = uninstall.plan()?;
    Ok(Undoing { plan, before, left })
}

fn run_and_forget(executor: &mut Executor, plan: &Plan, undoing: Option<&Undoing>) -> Result<()> {
    executor.run(plan)?;
    let Some(Undoing { before, left, .. }) = undoing else {
        return Ok(());
    };
    let Executor {
        site, job, journal, ..
    } = executor;
    journal.forget(before, left, &site.installed_versions()?);
    if let Some(rollback) = job.request.rollback() {
        journal.upgraded_driver = rollback.upgraded_driver;
    }
    journal.save(site.host())
}

/// Runs `plan` as one run of the history. A record that cannot be written, as on a full disk, does not stop it.
fn recorded(
    executor: &mut Executor,
    plan: &Plan,
    undoing: Option<&Undoing>,
    wishes_after: impl FnOnce(Option<Wishes>, After) -> Option<Wishes>,
) -> Result<()> {
    let job = executor.job;
    if !job.needs_root() || plan.steps.is_empty() {
        return run_and_forget(executor, plan, undoing);
    }
    let PackageSession {
        catalog, machine, ..
    } = executor.site;
    let session = executor.site.session.clone();
    let host = &session.host;
    let or_note = |error: Error| {
        session.note(format!(
            "The history does not have this run: {}.",
            error.message
        ))
    };
    let before = state_of(catalog, machine, &executor.journal);
    let recording = Recording::begin(host, job, before, &executor.journal).map_err(or_note);

    let mut result = run_and_forget(executor, plan, undoing);
    let depth = if plan.touches_driver() {
        Depth::Full
    } else {
        Depth::Quick
    };
    let machine = detect_at(host, catalog, depth).as_seen_by(&job.machine);
    if result.is_ok() && !matches!(job.work, Work::Uninstall(_) | Work::Use(_)) {
        result = record::reboot(&mut executor.journal, host, &machine, plan);
    }
    let mut state = state_of(catalog, &machine, &executor.journal);
    if result.is_ok() {
        let arrivals = recording
            .as_ref()
            .map_or(Vec::new(), |recording| recording.arrivals(&state));
        let after = After {
            inventory: &state.inventory,
            arrivals: &arrivals,
        };
        state.wishes = wishes_after(state.wishes.clone(), after);
        let _ = wishes::save(host, state.wishes.clone()).map_err(|error| {
            session.note(format!(
                "What this machine is for was not recorded: {}.",
                error.message
            ))
        });
    }
    if let Ok(recording) = recording {
        let _ = recording
            .end(host, &result, state, &executor.journal)
            .map_err(or_note);
    }
    result
}
