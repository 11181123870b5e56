//! What has to be settled with the user before a proposal may run.
//! The wizard asks on a screen; a run that cannot ask is refused.

use super::Proposal;
use crate::apply::needs_key_enrolment;
use crate::base::error::{Error, Result};
use crate::catalog::Catalog;
use crate::choose::check_serves_real_cards;
use crate::machine::Machine;

/// Refuses an install that would need a question.
pub fn check_unattended(proposal: &Proposal) -> Result<()> {
    let job = &proposal.job;
    if has_no_gpu(&job.machine)
        && job.request.cuda.is_none()
        && !job.request.only_driver
        && !job.is_another_machine
    {
        return Err(
            Error::usage("no NVIDIA GPU was found, so the versions cannot be chosen")
                .hint("name a GPU with `--gpu NAME`, or a release with `--cuda X.Y`"),
        );
    }
    check_key_enrolment(proposal)
}

pub fn check_runs_here(catalog: &Catalog, proposal: &Proposal) -> Result<()> {
    if !proposal.job.changes_machine() {
        return Ok(());
    }
    check_may_run(catalog, proposal)
}

/// The same for the whole run, even while the proposal is set only to be resolved.
pub fn check_may_run(catalog: &Catalog, proposal: &Proposal) -> Result<()> {
    let job = &proposal.job;
    if job.is_another_machine {
        return Err(
            Error::usage("this plan is for another machine, so it cannot run here")
                .hint("print it with `--dry-run`, or use `export` or `bundle`"),
        );
    }
    check_serves_real_cards(catalog, &job.machine, &job.request, &job.selection)
}

/// Whether there is no GPU to choose by. A Jetson needs none, since its JetPack decides.
pub fn has_no_gpu(machine: &Machine) -> bool {
    machine.gpus.is_empty() && !machine.platform.is_jetson()
}

/// Refuses if a Secure Boot key would have to be enrolled, and the user has not agreed to that.
pub fn check_key_enrolment(proposal: &Proposal) -> Result<()> {
    if proposal.job.plan.needs_console && !proposal.job.request.accepts_key_enrolment {
        return Err(needs_key_enrolment());
    }
    Ok(())
}

/// For a plan that was shown with its key enrolment, and then agreed to.
pub fn include_key_enrolment(proposal: &mut Proposal) {
    proposal.job.request.accepts_key_enrolment |= proposal.job.plan.needs_console;
}
