//! The install, in its three modes.

use std::io::IsTerminal;

use super::{Invocation, change, progress, say};
use crate::app::Outcome;
use crate::apply::Work;
use crate::base::error::{Error, Exit, Result};
use crate::catalog::Version;
use crate::detect::Depth;
use crate::steps::Action;
use crate::ui::wizard;

pub fn run(invocation: Invocation) -> Result<Exit> {
    let Invocation {
        args,
        context,
        request,
    } = &invocation;
    say_what_was_rounded(&invocation);
    if !args.dry_run && !args.yes {
        let has_screen =
            std::io::stdin().is_terminal() && std::io::stdout().is_terminal() && !args.json;
        if !has_screen {
            return Err(change::needs_a_mode());
        }
        let verifies = !args.no_verify;
        return wizard::run(invocation.context, invocation.request, verifies);
    }
    let machine = if args.dry_run {
        context.machine_at(Depth::Quick)?
    } else {
        change::machine(&invocation)?
    };
    let mut proposal = context.install(&machine, request)?;
    if args.dry_run {
        proposal.job.work = Work::Resolve;
        let resolved = match args
            .resolve
            .then(|| progress::watch(&invocation, &mut proposal))
            .transpose()?
        {
            Some(progress::Ending::Finished(resolved)) => resolved,
            _ => None,
        };
        return change::show(&invocation, &proposal, resolved.as_ref());
    }
    if machine.gpus.is_empty()
        && proposal.job.request.cuda.is_none()
        && !machine.is_elsewhere
        && !machine.platform.is_jetson()
    {
        return Err(
            Error::usage("no NVIDIA GPU was found, so there is nothing to choose by").hint(
                "name one with `--gpu NAME`, or a release with `--cuda X.Y`, as in an image build",
            ),
        );
    }
    if proposal.job.plan.needs_console && !request.accepts_key_enrolment {
        return Err(crate::apply::needs_key_enrolment());
    }
    let has_changed = change::apply(&invocation, &mut proposal)?;
    if !args.no_verify && !args.json {
        say("Checking the result");
    }
    let selection = proposal.selection.unwrap_or_default();
    let unchanged = (!has_changed && context.description.is_empty()).then_some(&machine);
    change::conclude(
        &invocation,
        &Outcome::of_install(
            context,
            request,
            &selection,
            &proposal.job.plan,
            unchanged,
            !args.no_verify,
        )?,
    )
}

fn say_what_was_rounded(Invocation { args, request, .. }: &Invocation) {
    let typed = |value: &Option<String>| value.as_deref().and_then(Version::typed);
    if let Some(cuda) =
        typed(&args.cuda).filter(|cuda| cuda.parts() > 2 && request.offline.is_none())
    {
        say(format!(
            "note: `--cuda` takes a release, so {cuda} means the newest {}",
            cuda.truncated(2)
        ));
    }
    if let Some(driver) = typed(&args.driver).filter(|driver| driver.parts() > 1) {
        say(format!(
            "note: `--driver` takes a branch, so {driver} means the newest {}",
            driver.major()
        ));
    }
}

/// Only the first step of an install with `--from`.
pub fn stage(invocation: &Invocation) -> Result<Exit> {
    let Invocation {
        context, request, ..
    } = invocation;
    let machine = change::machine(invocation)?;
    let mut plan = context.install(&machine, request)?.job.plan;
    plan.steps
        .retain(|step| matches!(step.action, Action::Stage { .. }));
    plan.advice.clear();
    change::run(
        invocation,
        context.steps("Copy and check the files", &machine, plan),
    )
}
