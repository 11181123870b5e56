//! `history` and `rollback`

use super::{Invocation, change, install};
use crate::app::history::{self, ShownRun};
use crate::app::{consent, journey, propose};
use crate::base::error::{Exit, Result};
use crate::base::text;
use crate::detect::Depth;
use crate::plan::uninstall::Removal;
use crate::ui::json;
use crate::ui::output::{print_prose, say};

pub fn list(invocation: &Invocation) -> Result<Exit> {
    let context = &invocation.context;
    let entries = history::entries(context, &context.machine_at(Depth::Quick)?)?;
    if invocation.args.json {
        json::print_document(&json::History::from(&entries[..]))?;
    } else if entries.is_empty() {
        print_prose("No run of cuda-wizard is on record here.")?;
    } else {
        let runs: Vec<String> = entries.iter().map(describe).collect();
        let closing = "`cuda-wizard rollback N` goes back to the state before run N.";
        print_prose(&text::printable_lines(&format!(
            "{}\n{closing}",
            runs.join("\n")
        )))?;
    }
    Ok(Exit::Done)
}

fn describe(entry: &ShownRun) -> String {
    let run = &entry.run;
    let minute = entry.minute();
    let mut lines = format!(
        "{:>3}  {minute} UTC, {}\n     `{}`\n",
        run.number,
        entry.result(),
        run.command
    );
    for change in &entry.changes {
        lines.push_str(&format!("     - {change}\n"));
    }
    if entry.changes.is_empty() {
        lines.push_str("     - no version or hold changed\n");
    }
    lines
}

pub fn roll_back(invocation: &Invocation, named: Option<u32>, takes_nearest: bool) -> Result<Exit> {
    let Invocation {
        args,
        context,
        request,
    } = invocation;
    let mut machine = change::machine(invocation)?;
    let number = history::run_to_undo(&context.history()?, named)?;
    // What else there is to do shows only once no transaction is half-way.
    if machine.setup.unfinished_change.is_some() {
        let mut first = propose::uninstall(context, &machine, Removal::Unfinished)?;
        if args.dry_run {
            first
                .job
                .plan
                .notes
                .push("The rest of the rollback is planned once this is done.".into());
            return install::show(invocation, first);
        }
        change::apply(invocation, &mut first)?;
        if !args.json {
            say("The packages are back as they were before that change.\n");
        }
        machine = context.machine()?;
    }

    let mut proposal = journey::undo(context, &machine, request, number, takes_nearest)?;
    if args.dry_run {
        if args.resolve {
            install::resolve(invocation, &mut proposal)?;
        }
        return install::show(invocation, proposal);
    }
    consent::check_key_enrolment(&proposal)?;
    install::carry_out(invocation, proposal, machine)
}
