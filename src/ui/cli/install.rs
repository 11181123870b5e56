//! The install, in its three modes.

use std::io::{
    IsTerminal, {self},
};

use super::super::output::say;
use super::args::Args;
use super::change::{
    Applied, {self},
};
use super::{Invocation, Next, WizardStart, progress};
use crate::app::run::{Ending, Extent, set_extent};
use crate::app::{Installed, Outcome, Verification, consent, propose};
use crate::base::error::{Exit, Result};
use crate::catalog::Version;
use crate::detect::Depth;

pub fn run(invocation: Invocation) -> Result<Next> {
    let args = &invocation.args;
    say_what_was_rounded(&invocation);
    if args.dry_run {
        return dry_run(&invocation).map(Next::Exit);
    }
    if args.yes {
        return unattended(&invocation).map(Next::Exit);
    }
    if args.json || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(change::needs_a_mode());
    }
    Ok(Next::Wizard(Box::new(WizardStart {
        verification: verification(args),
        context: invocation.context,
        request: invocation.request,
    })))
}

fn dry_run(invocation: &Invocation) -> Result<Exit> {
    let context = &invocation.context;
    let machine = context.machine_at(Depth::Quick)?;
    let mut proposal = propose::install(context, &machine, &invocation.request)?;
    if invocation.args.resolve {
        set_extent(&mut proposal, Extent::Resolve);
        match progress::watch(invocation, &mut proposal)? {
            Ending::Finished => {}
            Ending::NeedsConsentAgain(_) => proposal.resolved = None,
            Ending::Failed(error) => return Err(error),
        }
    }
    change::show(invocation, &proposal)
}

fn unattended(invocation: &Invocation) -> Result<Exit> {
    let Invocation {
        args,
        context,
        request,
    } = invocation;
    let machine = change::machine(invocation)?;
    let mut proposal = propose::install(context, &machine, request)?;
    consent::check_unattended(&proposal)?;
    let applied = change::apply(invocation, &mut proposal)?;
    if !args.no_verify && !args.json {
        say("Checking the result");
    }
    let is_still_true = applied == Applied::Nothing && context.description.is_empty();
    let unchanged = is_still_true.then_some(machine);
    let outcome = Outcome::of_install(
        context,
        &Installed::of(&proposal),
        unchanged,
        verification(args),
    )?;
    change::conclude(invocation, &outcome)
}

fn verification(args: &Args) -> Verification {
    if args.no_verify {
        Verification::Skip
    } else {
        Verification::Run
    }
}

fn say_what_was_rounded(Invocation { args, request, .. }: &Invocation) {
    if let Some(cuda) = args.cuda.as_deref().and_then(Version::typed)
        && cuda.parts() > 2
        && request.offline.is_none()
    {
        let release = cuda.truncated(2);
        say(format!(
            "note: `--cuda` takes a release, so {cuda} means the newest {release}"
        ));
    }
    if let Some(driver) = args.driver.as_deref().and_then(Version::typed)
        && driver.parts() > 1
    {
        let branch = driver.major();
        say(format!(
            "note: `--driver` takes a branch, so {driver} means the newest {branch}"
        ));
    }
}
