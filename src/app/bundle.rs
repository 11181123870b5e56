//! `bundle`: an install whose packages are downloaded into a folder, for a machine with no network.

use super::{Context, Outcome, Proposal, propose};
use crate::apply::Work;
use crate::base::error::{Error, Result};
use crate::base::shell::quote;
use crate::detect::detect;
use crate::machine::{Machine, Request};
use crate::stored::bundle;
use crate::stored::claims::Scrutiny;

/// The install that the bundle will serve.
pub fn propose(context: &Context, request: &Request, folder: &str) -> Result<Proposal> {
    let machine = context.machine()?;
    if request.prefix.is_some()
        || request.offline.is_some()
        || request.upgrade_system
        || machine.platform.is_jetson()
    {
        return Err(
            Error::usage("a bundle holds packages from NVIDIA's CUDA repository").hint(
                "`bundle` cannot be used with `--prefix`, `--from`, `--upgrade-system` or Jetson",
            ),
        );
    }
    let request = Request {
        needs_packages: true,
        ..request.clone()
    };
    let mut proposal = propose::install(context, &without_sources(machine), &request)?;
    proposal.title = format!(
        "Download everything for this install into {folder}. {}",
        proposal.title
    );
    Ok(proposal)
}

/// The bundle brings its own copy of the repository, whatever the machine has set up.
fn without_sources(mut machine: Machine) -> Machine {
    machine.sources.clear();
    machine.setup.files.clear();
    machine.setup.key_fingerprints.clear();
    machine.setup.module_stream = None;
    machine.setup.dpkg_is_interrupted = false;
    machine
}

/// Turns the install into a download, if this machine can make it.
pub fn prepare(context: &Context, proposal: &mut Proposal, folder: &str) -> Result<()> {
    let target = &proposal.job.machine;
    let here = detect(&context.host, &context.catalog);
    if here.repository != target.repository || here.system.arch != target.system.arch {
        return Err(Error::refused(format!(
            "a bundle for {} has to be made on that release and processor, and this is {}",
            target.system.name, here.system.name
        ))
        .hint("run this in a container of that release"));
    }
    if target.kernel.is_none() && proposal.job.selection.driver.new_branch().is_some() {
        return Err(Error::refused(
            "a driver needs the headers of the machine's exact kernel, and `--os` does not say which kernel that is",
        )
        .hint("describe it with `--machine FILE`, or leave the driver out with `--driver none`"));
    }
    if !proposal.job.plan.has_transactions() {
        return Err(Error::refused(
            "that machine has every package already, so there is nothing to bundle",
        )
        .hint("describe the machine that needs the packages, with `--machine FILE` or `--os`"));
    }
    bundle::claims(folder)?.survey_for_writing(Scrutiny::Quick)?;
    proposal.job.work = Work::Bundle(folder.into());
    Ok(())
}

pub fn outcome(proposal: &Proposal, folder: &str) -> Outcome {
    let headline = format!("Bundled {} in {folder}.", proposal.job.selection);
    let next = format!(
        "Copy it and cuda-wizard to the other machine, then run: `cuda-wizard --from {}`",
        quote(folder)
    );
    Outcome::done(headline, vec![next])
}
