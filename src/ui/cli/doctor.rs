//! `doctor`, `explain` and `report`

use std::ffi::OsString;
use std::io::{IsTerminal, Read};

use super::super::output::{print, print_prose, say};
use super::Invocation;
use super::change::{self, Applied};
use crate::app::{diagnose, propose};
use crate::base::error::{Error, Exit, Result};
use crate::base::host::MAX_INPUT_BYTES;
use crate::ui::json;

/// A long log has many errors that follow from the first.
const MOST_EXPLANATIONS: usize = 3;

pub fn run(Invocation { args, context, .. }: &Invocation) -> Result<Exit> {
    diagnose::check_is_this_machine(context)?;
    let diagnosis = diagnose::of(context, &context.machine()?);
    if args.json {
        json::print_document(&json::Doctor::from(&diagnosis))?;
    } else {
        print_prose(&diagnosis.report())?;
    }
    Ok(diagnosis.exit())
}

pub fn fix(invocation: &Invocation) -> Result<Exit> {
    let Invocation {
        args,
        context,
        request,
    } = invocation;
    diagnose::check_is_this_machine(context)?;
    let machine = change::machine(invocation)?;
    let mut diagnosis = diagnose::of(context, &machine);
    let mut proposal = propose::fix(context, &machine, request, diagnosis.remedies())?;
    if args.dry_run {
        return change::show(invocation, &proposal);
    }
    if change::apply(invocation, &mut proposal)? == Applied::Steps {
        diagnosis = diagnose::of(context, &context.machine()?);
    }
    if args.json {
        let result = json::Doctor::from(&diagnosis);
        json::print_result(&json::DoctorResult { result })?;
    } else {
        print_prose(&diagnosis.report())?;
    }
    Ok(diagnosis.exit())
}

pub fn explain(Invocation { args, context, .. }: &Invocation, words: &[OsString]) -> Result<Exit> {
    let text = if words.is_empty() || words == ["-"] {
        read_piped()?
    } else {
        words.join(" ".as_ref()).into_encoded_bytes()
    };
    let mut explanations = diagnose::explain(context, &text)?;
    if args.json {
        return json::print_document(&json::Explain::from(&explanations[..])).map(|()| Exit::Done);
    }
    explanations.truncate(MOST_EXPLANATIONS);
    print_prose(
        &explanations
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("\n"),
    )?;
    Ok(Exit::Done)
}

fn read_piped() -> Result<Vec<u8>> {
    if std::io::stdin().is_terminal() {
        say("Paste the error, then press Ctrl-D on a new line.");
    }
    let mut text = Vec::new();
    std::io::stdin()
        .take(MAX_INPUT_BYTES + 1)
        .read_to_end(&mut text)?;
    if text.len() as u64 > MAX_INPUT_BYTES {
        return Err(Error::usage("the text is larger than the limit of 16 MiB")
            .hint("give only its end, as in `tail -n 500 FILE | cuda-wizard explain`"));
    }
    Ok(text)
}

pub fn report(invocation: &Invocation) -> Result<Exit> {
    print(diagnose::report(&invocation.context)?)?;
    Ok(Exit::Done)
}
