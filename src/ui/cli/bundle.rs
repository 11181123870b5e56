//! `bundle DIR`

use std::path::Path;

use super::{Invocation, change, inputs};
use crate::app::Outcome;
use crate::apply::Work;
use crate::base::error::{Error, Exit, Result};
use crate::base::shell::quote;
use crate::detect::detect;
use crate::machine::{Machine, Request, Setup};
use crate::stored::bundle;
use crate::stored::claims::Scrutiny;

pub fn run(invocation: &Invocation, folder: &Path) -> Result<Exit> {
    let Invocation {
        args,
        context,
        request,
    } = invocation;
    let (folder, machine) = (inputs::absolute(folder)?, context.machine()?);
    if request.prefix.is_some()
        || request.offline.is_some()
        || request.upgrade_system
        || machine.platform.is_jetson()
    {
        return Err(
            Error::usage("a bundle holds packages from NVIDIA's ordinary repository")
                .hint("it does not go with `--prefix`, `--from`, `--upgrade-system` or Jetson"),
        );
    }
    // The bundle brings its own copy of the repository, whatever the machine has set up.
    let setup = Setup {
        files: Default::default(),
        key_fingerprints: Vec::new(),
        module_stream: None,
        dpkg_is_interrupted: false,
        ..machine.setup.clone()
    };
    let target = Machine {
        sources: Vec::new(),
        setup,
        ..machine
    };
    let mut proposal = context.install(
        &target,
        &Request {
            needs_packages: true,
            ..request.clone()
        },
    )?;
    proposal.title = format!(
        "Download into {folder} all that this needs. {}",
        proposal.title
    );
    if args.dry_run {
        return change::show(invocation, &proposal, None);
    }

    let here = detect(&context.host, &context.catalog);
    if (&here.repository, here.system.arch) != (&target.repository, target.system.arch) {
        return Err(Error::refused(format!(
            "a bundle for {} has to be made on that release and processor, and this is {}",
            target.system.name, here.system.name
        ))
        .hint("a container of that release will do"));
    }
    if target.kernel.is_none()
        && proposal
            .selection
            .as_ref()
            .is_some_and(|selection| selection.driver.new_branch().is_some())
    {
        return Err(Error::refused(
            "a driver needs the headers of the machine's exact kernel, which `--os` does not tell",
        )
        .hint("describe it with `--machine FILE`, or leave the driver out with `--driver none`"));
    }
    if proposal.job.plan.transactions().next().is_none() {
        return Err(Error::refused(
            "that machine has every package already, so there is nothing to bundle",
        )
        .hint("describe the one that lacks them with `--machine FILE` or `--os`"));
    }
    bundle::claims(&folder)?.survey_for_writing(Scrutiny::Quick)?;
    proposal.job.work = Work::Bundle(folder.clone());
    change::apply(invocation, &mut proposal)?;
    let next = format!(
        "Copy it and cuda-wizard to the other machine, then run: `cuda-wizard --from {}`",
        quote(&folder)
    );
    change::conclude(
        invocation,
        &Outcome::done(
            format!(
                "Bundled {} in {folder}.",
                proposal.selection.unwrap_or_default()
            ),
            vec![next],
        ),
    )
}
