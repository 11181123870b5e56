//! `doctor` and `doctor --fix`

use super::super::output::print_prose;
use super::Invocation;
use super::change::{
    Applied, {self},
};
use crate::app::{diagnose, propose};
use crate::base::error::{Exit, Result};
use crate::ui::json;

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
