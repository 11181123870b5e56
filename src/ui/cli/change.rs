//! What every command that changes the machine does with its plan: show it, get consent, run it.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use serde_json::json;

use super::progress::Ending;
use super::{Invocation, print, print_json, print_prose, progress, say, say_prose};
use crate::app::{Outcome, Proposal};
use crate::base::error::{Error, Exit, Result};
use crate::base::text;
use crate::export;
use crate::machine::Machine;
use crate::session::{Resolved, await_earlier_run};

/// The machine, once no earlier run is still at work on it.
pub fn machine(Invocation { args, context, .. }: &Invocation) -> Result<Machine> {
    if !args.dry_run {
        await_earlier_run(
            &context.host,
            Duration::from_secs(args.lock_timeout),
            || say("Waiting for an earlier run's package transaction to finish"),
        )?;
    }
    context.machine()
}

/// For the plans that are not installs.
pub fn run(invocation: &Invocation, mut proposal: Proposal) -> Result<Exit> {
    if invocation.args.dry_run {
        return show(invocation, &proposal, None);
    }
    let outcome = match apply(invocation, &mut proposal)? {
        true => Outcome::done(proposal.ending(), proposal.job.plan.advice.clone()),
        false => Outcome::done(proposal.ending(), proposal.job.plan.notes.clone()),
    };
    conclude(invocation, &outcome)
}

pub fn show(
    invocation: &Invocation,
    proposal: &Proposal,
    resolved: Option<&Resolved>,
) -> Result<Exit> {
    let plan = &proposal.job.plan;
    if invocation.args.json {
        let step = |step: &crate::steps::Step| json!({"title": step.title, "reason": step.reason, "action": step.action, "commands": export::statements(plan, step)});
        let steps: Vec<_> = plan.steps.iter().map(step).collect();
        return print_json(
            json!({"machine": proposal.job.machine, "selection": proposal.selection, "steps": steps, "notes": plan.notes, "advice": plan.advice, "resolved": resolved}),
        );
    }
    print(export::script(&crate::export::Document {
        resolved: resolved.map(Resolved::report).unwrap_or_default(),
        ..proposal.document()
    }))
}

/// Returns whether there was anything to do.
pub fn apply(invocation: &Invocation, proposal: &mut Proposal) -> Result<bool> {
    let (args, plan) = (&invocation.args, &proposal.job.plan);
    if proposal.job.changes_machine() && proposal.job.is_elsewhere {
        return Err(
            Error::usage("this plan is for another machine, so it cannot run here")
                .hint("print it with `--dry-run`, or use `export` or `bundle`"),
        );
    }
    if !args.yes && !std::io::stdin().is_terminal() {
        return Err(needs_a_mode());
    }
    if plan.steps.is_empty() {
        return Ok(false);
    }
    if !args.json || !args.yes {
        say_prose(&text::printable(&proposal.title));
        plan.notes
            .iter()
            .for_each(|note| say_prose(&format!("note: {}", text::printable(note))));
    }
    if !args.yes {
        say(format!("\n{}", export::steps(plan)));
        ask("Go on? [y/N] ")?;
    } else if !args.json && proposal.job.changes_machine() {
        (1..).zip(&plan.steps).for_each(|(number, step)| {
            say(format!("{number:3}. {}", text::printable(&step.title)))
        });
    }
    match progress::watch(invocation, proposal)? {
        Ending::Finished(_) => Ok(true),
        Ending::NeedsConsentAgain(refusal) if args.yes => Err(refusal),
        Ending::NeedsConsentAgain(refusal) => {
            say_prose(&format!("{}\n", text::sentence(&refusal.message)));
            apply(invocation, proposal)
        }
    }
}

pub fn conclude(invocation: &Invocation, outcome: &Outcome) -> Result<Exit> {
    match invocation.args.json {
        true => print(
            json!({"event": "result", "exit_code": outcome.exit as u8, "result": outcome})
                .to_string(),
        )?,
        false => print_prose(&outcome.summary())?,
    };
    Ok(outcome.exit)
}

pub fn needs_a_mode() -> Error {
    Error::usage("there is no terminal to ask on, so nothing was changed")
        .hint("add `--dry-run` to print the commands, or `--yes` to run them")
}

fn ask(question: &str) -> Result<()> {
    let mut answer = String::new();
    write!(std::io::stderr(), "{question}")?;
    std::io::stdin().read_line(&mut answer)?;
    if ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
        Ok(())
    } else {
        Err(Error::new(
            Exit::Cancelled,
            "cancelled; nothing was changed",
        ))
    }
}
