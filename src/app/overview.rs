//! A proposal in a few lines, for someone who has to decide on it.

use super::Proposal;
use crate::base::lists::without_repeats;
use crate::base::text;
use crate::catalog::{Catalog, Cuda, Part};
use crate::machine::{DriverAction, Profile, SecureBoot, names, toolkit_named_by};
use crate::steps::{Action, Operation, Scope, Step};

/// The compute packages of branch 580.
const DRIVER_MEGABYTES: u64 = 375;
/// cuda-toolkit-12-6 is 3,028 MB to download and 6,798 MB installed, and for a while both are on the disk.
const DISK_PER_DOWNLOAD: f64 = 3.25;

/// What a key press alone must not start.
#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Risk {
    #[strum(
        to_string = "This replaces the graphics driver. If the new one fails, the screen may stay dark after the reboot."
    )]
    ReplacesDriver,
    #[strum(to_string = "This may install a newer kernel, which the machine then boots.")]
    AddsKernel,
    #[strum(
        to_string = "Secure Boot is on, so you must enrol a key with this machine's own screen and keyboard while it boots. Until then the driver does not load."
    )]
    EnrolsKey,
    #[strum(to_string = "Programs that need what is removed will stop working.")]
    Uninstalls,
}

pub fn risks(proposal: &Proposal) -> Vec<Risk> {
    let job = &proposal.job;
    let driver = job.selection.driver;
    let has_other_driver =
        job.machine.driver.conflicting_driver.is_some() || job.machine.has_desktop;
    let replaces = driver.action == DriverAction::Replace
        || (has_other_driver && changes_driver(proposal))
        || job.plan.steps.iter().any(|step| {
            step.scope != Scope::Undo
                && step.action.incurs() == Some(crate::machine::FollowUp::RebuildInitramfs)
        });
    let adds_kernel = job.plan.steps.iter().any(|step| match &step.action {
        Action::Transact(transaction) => {
            transaction.may_add_kernel
                && transaction.goal != Operation::FixBroken
                && step.scope != Scope::Undo
        }
        _ => false,
    });
    let uninstalls = job.plan.steps.iter().any(|step| step.scope == Scope::Undo);
    let all = [
        (replaces, Risk::ReplacesDriver),
        (adds_kernel, Risk::AddsKernel),
        (job.plan.needs_console, Risk::EnrolsKey),
        (uninstalls, Risk::Uninstalls),
    ];
    all.into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, risk)| risk)
        .collect()
}

fn changes_driver(proposal: &Proposal) -> bool {
    proposal
        .job
        .plan
        .transactions()
        .any(|transaction| transaction.driver_branch.is_some())
}

/// The titles of the steps that matter to a person, or of all where none stands out.
pub fn changes(proposal: &Proposal) -> Vec<String> {
    let steps = &proposal.job.plan.steps;
    let stands_out = |step: &&Step| match &step.action {
        Action::Transact(transaction) => !transaction.is_optional,
        action => matches!(
            action,
            Action::Unpack(_)
                | Action::RemoveUnpacked { .. }
                | Action::RestartDocker { .. }
                | Action::StartService { .. }
                | Action::EditSource { .. }
        ),
    };
    let has_any = steps.iter().any(|step| stands_out(&step));
    steps
        .iter()
        .filter(|step| !has_any || stands_out(step))
        .map(|step| step.title.clone())
        .collect()
}

pub fn removals(proposal: &Proposal) -> Vec<String> {
    if let Some(resolved) = &proposal.resolved
        && resolved.unresolved.is_empty()
    {
        return resolved.removals.clone();
    }
    without_repeats(proposal.job.plan.removed_packages().cloned())
}

pub fn reboot(proposal: &Proposal) -> &'static str {
    let job = &proposal.job;
    let machine = &job.machine;
    let has_to_wait =
        machine.has_gpu && !job.plan.steps.iter().any(|step| step.action.loads_driver());
    match (changes_driver(proposal), has_to_wait) {
        (true, true) => "Needed afterwards, to load the driver",
        (true, false) => "Only if the driver does not load at once",
        (false, _) if proposal.selection.is_some() && machine.is_driver_down() => {
            "Needed afterwards, to load the driver"
        }
        (false, _) => "Not needed",
    }
}

pub fn secure_boot(proposal: &Proposal) -> Option<&'static str> {
    let job = &proposal.job;
    if job.plan.needs_console {
        return Some("You must enrol a key. The steps are shown at the end");
    }
    (job.machine.secure_boot != SecureBoot::Off && changes_driver(proposal))
        .then_some("Nothing to do: the driver will be signed with a trusted key")
}

pub struct Sizes {
    pub download: String,
    pub disk: String,
}

/// From the repositories once they have been asked, and until then from the catalog.
pub fn sizes(catalog: &Catalog, proposal: &Proposal) -> Sizes {
    let free_bytes = proposal.job.machine.free_bytes.get("/usr/local");
    let free = free_bytes
        .map(|free| format!(" ({} is free)", text::bytes(*free)))
        .unwrap_or_default();
    if let Some(resolved) = &proposal.resolved {
        let at_least = if resolved.unresolved.is_empty() {
            ""
        } else {
            "At least "
        };
        let disk = text::bytes(resolved.disk.iter().map(|need| need.needed).sum());
        return Sizes {
            download: format!("{at_least}{}", text::bytes(resolved.download_bytes)),
            disk: format!("{at_least}{disk}{free}"),
        };
    }
    match estimated_megabytes(catalog, proposal) * 1_000_000 {
        0 => Sizes {
            download: "Not known yet".into(),
            disk: format!("Not known yet{free}"),
        },
        bytes => {
            let disk = (bytes as f64 * DISK_PER_DOWNLOAD) as u64;
            let is_tight = free_bytes.is_some_and(|free| *free < disk + disk / 10);
            let warning = if is_tight {
                ". That may not fit; Options has smaller installs"
            } else {
                ""
            };
            Sizes {
                download: format!("About {}", text::bytes(bytes)),
                disk: format!("About {}{free}{warning}", text::bytes(disk)),
            }
        }
    }
}

fn estimated_megabytes(catalog: &Catalog, proposal: &Proposal) -> u64 {
    let job = &proposal.job;
    let plan = &job.plan;
    let installs = |is_it: &dyn Fn(&str) -> bool| {
        plan.transactions()
            .flat_map(|transaction| &transaction.install)
            .any(|package| is_it(&package.name))
    };
    let mut megabytes = if changes_driver(proposal) {
        DRIVER_MEGABYTES
    } else {
        0
    };
    if let Some(cuda) = job.selection.cuda
        && (installs(&|name| toolkit_named_by(name) == Some(cuda))
            || plan
                .archives()
                .any(|archives| archives.contents.toolkit.is_some()))
    {
        megabytes += toolkit_megabytes(catalog, cuda, job.request.profile, &job.selection.parts)
            .unwrap_or(0);
    }
    if let Some(cudnn) = job.selection.cudnn
        && (installs(&names::is_cudnn_library)
            || plan
                .archives()
                .any(|archives| archives.contents.cudnn.is_some()))
    {
        let known = catalog
            .cudnn
            .iter()
            .filter(|series| series.versions.first() <= Some(&cudnn))
            .rev()
            .find_map(|series| series.download_mb);
        megabytes += known.unwrap_or(0) * if job.request.with_static { 2 } else { 1 };
    }
    megabytes
}

/// A release that was not measured is taken to be like the nearest that was.
fn toolkit_megabytes(
    catalog: &Catalog,
    cuda: Cuda,
    profile: Profile,
    parts: &[String],
) -> Option<u64> {
    let measured = catalog
        .toolkits
        .iter()
        .filter_map(|toolkit| Some((toolkit.version, toolkit.download_mb?)));
    let (_, sizes) = measured.min_by_key(|(other, _)| {
        (
            other.major.abs_diff(cuda.major),
            other.minor.abs_diff(cuda.minor),
        )
    })?;
    if parts.is_empty() {
        return Some(if profile == Profile::Full {
            sizes.full
        } else {
            sizes.develop
        });
    }
    let of_parts: u64 = catalog
        .parts_with_needs(parts)
        .iter()
        .map(|part| part.download_mb)
        .sum();
    (of_parts * sizes.develop).checked_div(catalog.toolkit(Part::MEASURED_IN)?.download_mb?.develop)
}
