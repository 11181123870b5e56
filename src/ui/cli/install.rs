//! The install, in its three modes, and the upgrade.

use std::io::{self, IsTerminal};

use super::super::output::say;
use super::args::Args;
use super::change::{self, Applied};
use super::{Invocation, Next, WizardStart, progress};
use crate::app::run::{Ending, Extent, set_extent};
use crate::app::{
    Installed, Proposal, Task, Verification, consent, propose, reboot, remember, status_notes,
};
use crate::base::error::{Error, Exit, Result};
use crate::detect::Depth;
use crate::machine::Machine;

pub fn run(invocation: Invocation) -> Result<Next> {
    let args = &invocation.args;

    if args.dry_run {
        return dry_run(&invocation).map(Next::Exit);
    }
    if args.yes {
        return unattended(&invocation).map(Next::Exit);
    }
    if args.json || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(change::needs_a_mode());
    }
    // Such a terminal gets the plan and one question.
    if invocation
        .context
        .host
        .variable("TERM")
        .is_some_and(|term| term == "dumb")
    {
        return unattended(&invocation).map(Next::Exit);
    }
    Ok(Next::Wizard(Box::new(WizardStart {
        verification: verification(args),
        may_reboot: args.reboot,
        context: invocation.context,
        request: invocation.request,
    })))
}

fn dry_run(invocation: &Invocation) -> Result<Exit> {
    let context = &invocation.context;
    let machine = context.machine_at(Depth::Quick)?;
    let mut proposal = propose::install(context, &machine, &invocation.request)?;
    if invocation.args.resolve {
        resolve(invocation, &mut proposal)?;
    }
    proposal
        .job
        .plan
        .notes
        .extend(reboot::result(&context.host, &machine));
    show(invocation, proposal)
}

/// Asks the live repositories, and changes nothing.
pub fn resolve(invocation: &Invocation, proposal: &mut Proposal) -> Result<()> {
    set_extent(proposal, Extent::Resolve);
    match progress::watch(invocation, proposal)? {
        Ending::Finished => {}
        Ending::NeedsConsentAgain(_) => proposal.resolved = None,
        Ending::Failed(error) => return Err(error),
    }
    set_extent(proposal, Extent::Whole);
    Ok(())
}

pub fn show(invocation: &Invocation, mut proposal: Proposal) -> Result<Exit> {
    if invocation.args.reboot {
        proposal
            .job
            .plan
            .advice
            .push("Unlike a real run with `--reboot`, this does not reboot.".into());
    }
    change::show(invocation, &proposal)?;
    Ok(if invocation.args.check && proposal.has_steps() {
        Exit::Problem
    } else {
        Exit::Done
    })
}

pub fn upgrade(invocation: &Invocation) -> Result<Exit> {
    let args = &invocation.args;
    if !args.dry_run && !args.yes && !io::stdin().is_terminal() {
        return Err(change::needs_a_mode());
    }
    let machine = change::machine(invocation)?;
    let mut proposal = propose::upgrade(&invocation.context, &machine, &invocation.request)?;
    resolve_upgrade(invocation, &mut proposal)?;
    if args.dry_run {
        let notes = &mut proposal.job.plan.notes;
        notes.extend(status_notes::for_next_boot(&invocation.context, &machine));
        notes.extend(status_notes::end_of_life(
            &invocation.context.catalog,
            &machine,
        ));
        return show(invocation, proposal);
    }
    carry_out(invocation, proposal, machine)
}

/// Without the repositories its plan is only a question, which must never be shown as the answer.
pub fn resolve_upgrade(invocation: &Invocation, proposal: &mut Proposal) -> Result<()> {
    if !proposal.has_steps() {
        return Ok(());
    }
    if proposal.job.is_another_machine {
        return Err(
            Error::usage("newer versions can be looked up only on the machine itself")
                .hint("run this there, without `--machine` or `--sysroot`"),
        );
    }
    resolve(invocation, proposal)
}

fn unattended(invocation: &Invocation) -> Result<Exit> {
    let machine = change::machine(invocation)?;
    let proposal = propose::install(&invocation.context, &machine, &invocation.request)?;
    consent::check_unattended(&proposal)?;
    carry_out(invocation, proposal, machine)
}

pub fn carry_out(
    invocation: &Invocation,
    mut proposal: Proposal,
    machine: Machine,
) -> Result<Exit> {
    let Invocation { args, context, .. } = invocation;
    let applied = change::apply(invocation, &mut proposal)?;
    if applied == Applied::Nothing
        && let Err(error) = remember::without_steps(context, &proposal)
    {
        say(format!(
            "note: what this machine is for was not recorded: {}",
            error.message
        ));
    }
    if !args.no_verify && !args.json {
        say("Checking the result");
    }
    let is_still_true = applied == Applied::Nothing && context.description.is_empty();
    let unchanged = is_still_true.then_some(machine);
    let mut outcome = Installed::of(&proposal).outcome(context, unchanged, verification(args))?;
    if !args.reboot || !outcome.only_needs_reboot() {
        return change::conclude(invocation, &outcome);
    }

    outcome.exit = Exit::Done;
    outcome.tasks.retain(|task| *task != Task::Reboot);
    outcome.notes.push(reboot::ANNOUNCEMENT.into());
    change::conclude(invocation, &outcome)?;
    reboot::start(context)?;
    Ok(Exit::Done)
}

fn verification(args: &Args) -> Verification {
    if args.no_verify {
        Verification::Skip
    } else {
        Verification::Run
    }
}
