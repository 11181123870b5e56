//! `doctor` and `doctor --fix`

use serde_json::json;

use super::{Invocation, change, print, print_json, print_prose};
use crate::base::error::{Error, Exit, Result};
use crate::doctor::Diagnosis;

pub fn run(invocation: &Invocation, fixes: bool) -> Result<Exit> {
    let Invocation {
        args,
        context,
        request,
    } = invocation;
    if context.description.os.is_some() || context.recorded.is_some() {
        return Err(Error::usage(
            "`doctor` reads this machine's files, so it cannot judge a described one",
        )
        .hint("run it on that machine, or use `cuda-wizard check`"));
    }
    let mut machine = if fixes {
        change::machine(invocation)?
    } else {
        context.machine()?
    };
    let mut diagnosis = Diagnosis::of(&context.host, &context.catalog, &machine);
    if fixes {
        let mut proposal = context.fix(&machine, request, diagnosis.remedies())?;
        if args.dry_run {
            return change::show(invocation, &proposal, None);
        }
        if change::apply(invocation, &mut proposal)? {
            machine = context.machine()?;
            diagnosis = Diagnosis::of(&context.host, &context.catalog, &machine);
        }
    }
    match (args.json, fixes) {
        (true, true) => print(json!({"event": "result", "result": diagnosis}).to_string())?,
        (true, false) => print_json(json!(diagnosis))?,
        _ => print_prose(&diagnosis.report())?,
    };
    Ok(if diagnosis.findings.is_empty() {
        Exit::Done
    } else {
        Exit::Problem
    })
}
