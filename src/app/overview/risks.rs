//! What a key press alone must not start, and what the plan means for a reboot and for Docker's containers.

use super::sizes::disk;
use crate::app::Proposal;
use crate::app::task::may_lose_screen;
use crate::base::lists::without_repeats;
use crate::base::text;
use crate::catalog::Catalog;
use crate::machine::{DriverAction, FollowUp, Product, Want};
use crate::steps::{Action, IfBusy, Operation, Plan, Risk, Scope, Step};

/// Each is said once, in a sentence or two. `running` is the number of Docker's containers, where that is known.
pub fn risks(catalog: &Catalog, proposal: &Proposal, running: Option<usize>) -> Vec<String> {
    let plan = &proposal.job.plan;
    let mut risks = Vec::from_iter(new_driver(proposal));
    risks.extend(without_repeats(plan.risks.iter().map(Risk::to_string)));
    if upgrades_kernel(plan) && !plan.risks.iter().any(Risk::adds_kernel) {
        risks.push("This may install a newer kernel, which the machine then boots.".into());
    }
    if docker_restart(plan) == Some(IfBusy::Restart) && running != Some(0) {
        risks.push(format!(
            "Restarting Docker stops {}.",
            running_containers(running)
        ));
    }
    risks.extend(removal(plan));
    if let Some(disk) = disk(catalog, proposal).filter(|disk| disk.is_tight()) {
        let free = text::bytes(disk.free);
        risks.push(format!(
            "This needs {} in {}, and only {free} is free.",
            disk.needed, disk.folder
        ));
    }
    risks
}

fn new_driver(proposal: &Proposal) -> Option<String> {
    let job = &proposal.job;
    let driver = &job.machine.driver;
    let blacklists = job.plan.steps.iter().any(|step| {
        step.scope != Scope::Undo && step.action.incurs() == Some(FollowUp::RebuildInitramfs)
    });
    let has_screen = may_lose_screen(&job.machine);
    let is_replaced = job.selection.driver.action == DriverAction::Replace;
    if !(is_replaced || blacklists || (has_screen && job.plan.changes_driver())) {
        return None;
    }
    let mut risk = match (driver.installed_version(), &driver.conflicting_driver) {
        (_, Some(other)) => format!("This replaces {other} with NVIDIA's driver."),
        (Some(version), None) => format!("This replaces driver {version}."),
        (None, None) => "This installs NVIDIA's graphics driver.".into(),
    };
    if has_screen {
        risk.push_str(" If the new driver fails, the screen may stay dark after the reboot. You get the way back before you reboot.");
    }
    Some(risk)
}

fn upgrades_kernel(plan: &Plan) -> bool {
    plan.steps.iter().any(|step| match &step.action {
        Action::Transact(transaction) => {
            transaction.may_add_kernel
                && transaction.goal != Operation::FixBroken
                && step.scope != Scope::Undo
        }
        _ => false,
    })
}

fn removal(plan: &Plan) -> Option<String> {
    let mut changes = plan.changes.iter();
    if changes.any(|change| change.product == Product::Driver && matches!(change.to, Want::Absent))
    {
        return Some("This removes the driver, so no program can use the GPU afterwards.".into());
    }
    let removes_software = |step: &Step| {
        !step.action.removed_packages().is_empty()
            || matches!(step.action, Action::RemoveUnpacked { .. })
    };
    let removes = plan
        .steps
        .iter()
        .any(|step| step.scope == Scope::Undo && removes_software(step));
    removes.then(|| "Programs that need what is removed will stop working.".into())
}

fn docker_restart(plan: &Plan) -> Option<IfBusy> {
    plan.steps.iter().find_map(|step| match step.action {
        Action::RestartDocker { if_busy } => Some(if_busy),
        _ => None,
    })
}

fn running_containers(running: Option<usize>) -> String {
    match running {
        Some(count) => format!("its {}", text::count(count, "running container")),
        None => "any container that is running".into(),
    }
}

/// What becomes of Docker. `None` if the plan leaves it alone.
pub fn containers(proposal: &Proposal, running: Option<usize>) -> Option<String> {
    Some(match docker_restart(&proposal.job.plan)? {
        _ if running == Some(0) => "Restarts. No container is running.".into(),
        IfBusy::Restart => "Restarts.".into(),
        IfBusy::Reload => format!(
            "Keeps {}. Then `--gpus` works only after Docker's next restart, which you can choose at the end.",
            running_containers(running)
        ),
    })
}

/// `None` if no reboot is needed.
pub fn reboot(proposal: &Proposal) -> Option<&'static str> {
    let job = &proposal.job;
    let machine = &job.machine;
    let loads_driver = job.plan.steps.iter().any(|step| step.action.loads_driver());
    let removes = job.plan.steps.iter().any(|step| step.scope == Scope::Undo);
    let is_awaited = machine.is_reboot_due() && !removes;
    if job.plan.needs_console {
        Some("Needed, to enrol the driver's key")
    } else if loads_driver {
        Some("Only if the driver does not load at once")
    } else if machine.has_gpu && (job.plan.touches_driver() || is_awaited) {
        Some("Needed afterwards")
    } else {
        None
    }
}
