//! The buttons of each screen and dialog. The cursor starts on the first.

use super::item::{Choice, Item};
use super::state::{Dialog, LookUp, Screen, Wizard};
use crate::app::{Outcome, Proposal, Task};
use crate::apply::Work;
use crate::base::error::Exit;
use crate::doctor::{Cause, Finding};
use crate::plan::uninstall::Removal;

pub const UNDO: &str = "Undo";

type Buttons = Vec<(Choice, &'static str)>;

pub fn of_screen(wizard: &Wizard) -> Vec<Item> {
    as_items(match (wizard.screen, &wizard.outcome) {
        (Screen::Review, _) => review(wizard),
        (Screen::Doctor, _) => doctor(wizard),
        (Screen::Stopped, _) => stopped(wizard),
        (Screen::Ending, Some(outcome)) => ending(wizard, outcome),
        _ => Vec::new(),
    })
}

pub fn of_dialog(wizard: &Wizard, dialog: Dialog) -> Vec<Item> {
    as_items(match dialog {
        Dialog::Risks => vec![(Choice::Back, "Back"), (Choice::Run, run_label(wizard))],
        Dialog::Reboot => vec![(Choice::Back, "Not yet"), (Choice::Reboot, "Reboot")],
    })
}

fn as_items(buttons: Buttons) -> Vec<Item> {
    buttons
        .into_iter()
        .map(|(choice, label)| Item::plain(choice, label))
        .collect()
}

pub fn run_label(wizard: &Wizard) -> &'static str {
    let Some(Proposal { job, .. }) = &wizard.proposal else {
        return "Install";
    };
    match job.work {
        Work::Uninstall(Removal::Unfinished) => UNDO,
        Work::Uninstall(_) => "Remove",
        Work::Use(_) => "Switch",
        Work::Fix(_) => "Fix",
        _ if job.request.rollback().is_some() => UNDO,
        _ if job.request.is_upgrade() => "Upgrade",
        _ => "Install",
    }
}

/// Whether the options can change the proposal.
pub fn has_options(wizard: &Wizard) -> bool {
    let proposal = wizard.proposal.as_ref();
    proposal
        .is_some_and(|proposal| proposal.selection.is_some() && proposal.job.request.is_install())
}

/// A button never moves while the screen is shown: one that comes with the look-up's answer is the last.
fn review(wizard: &Wizard) -> Buttons {
    let mut buttons = Buttons::new();
    if !wizard.has_steps() {
        if wizard.can_run()
            && wizard.selection().is_some()
            && !wizard.request.is_upgrade()
            && (!wizard.request.wants_new_driver() || wizard.stop.run.is_some())
        {
            buttons.push((Choice::Run, "Continue"));
        }
        buttons.push((Choice::Back, "Back"));
        return buttons;
    }
    buttons.push(if wizard.can_run() {
        (Choice::Run, run_label(wizard))
    } else {
        (Choice::Save, "Save script")
    });
    if has_options(wizard) {
        buttons.push((Choice::Options, "Options"));
    }
    if !wizard.awaits_fixes() {
        buttons.push((
            Choice::Detail,
            if wizard.is_showing_detail {
                "Summary"
            } else {
                "Commands"
            },
        ));
        buttons.extend(wizard.can_run().then_some((Choice::Save, "Save script")));
    }
    let rollback = wizard
        .proposal
        .as_ref()
        .and_then(|proposal| proposal.job.request.rollback());
    let is_refused =
        matches!(&wizard.look_up, LookUp::Failed(error) if error.exit == Exit::Refused);
    if is_refused && rollback.is_some_and(|rollback| !rollback.takes_nearest) {
        buttons.push((Choice::TakeNearest, "Take the nearest version"));
    }
    buttons
}

fn doctor(wizard: &Wizard) -> Buttons {
    let mut buttons = Buttons::new();
    let mut findings = wizard.health.diagnosis.findings();
    if findings.any(|finding| finding.fix.is_some() && !wizard.only_waits_for_reboot(finding)) {
        buttons.push((Choice::Fix, "Plan the fixes"));
    }
    if wizard
        .machine
        .as_ref()
        .is_some_and(|machine| machine.is_reboot_due())
    {
        buttons.push((Choice::LookAgain, "Finish the install"));
    }
    buttons.extend(undo_of_failed_driver(wizard));
    let is_for_docker = |finding: &Finding| matches!(finding.cause, Cause::DockerNeedsRestart);
    if wizard.health.diagnosis.findings().any(is_for_docker) {
        buttons.push((Choice::RestartDocker, "Restart Docker"));
    }
    if wizard
        .problems()
        .any(|finding| finding.fix.is_none() && !is_for_docker(finding))
    {
        buttons.push((Choice::Add, "Change what is installed"));
    }
    buttons.push((Choice::Back, "Back"));
    buttons
}

fn undo_of_failed_driver(wizard: &Wizard) -> Option<(Choice, &'static str)> {
    let run = wizard.health.failed_driver_run?;
    Some((Choice::Undo(run), "Undo the new driver"))
}

fn stopped(wizard: &Wizard) -> Buttons {
    let stop = &wizard.stop;
    let mut buttons = match &stop.error {
        None => vec![(Choice::Resume, "Continue")],
        Some(_) if !wizard.has_steps() => Vec::new(),
        Some(error) if error.exit == Exit::Cancelled => vec![(Choice::Retry, "Continue")],
        Some(_) => vec![(Choice::Retry, "Retry")],
    };
    if !wizard.progress.log.is_empty() {
        buttons.push((
            Choice::Detail,
            if wizard.is_showing_detail {
                "Hide log"
            } else {
                "Log"
            },
        ));
    }
    if stop.error.is_some() && has_options(wizard) {
        buttons.push((Choice::Options, "Options"));
    }
    // The machine is still being read, and the buttons before this place stay where they are.
    if stop.state.is_none() {
        return buttons;
    }
    let run = stop.run.as_ref().filter(|run| run.rolls_back.is_none());
    buttons.extend(run.map(|run| (Choice::Undo(run.number), UNDO)));
    buttons.extend([(Choice::Home, "Start again"), (Choice::Quit, "Quit")]);
    buttons
}

fn ending(wizard: &Wizard, outcome: &Outcome) -> Buttons {
    let mut buttons = Buttons::new();
    for task in &outcome.tasks {
        buttons.extend(match task {
            Task::EnrolKey(_) => Some((Choice::SetUpKey, "Set up the key")),
            Task::Reboot | Task::RebootToEnrol => Some((Choice::AskToReboot, "Reboot now")),
            Task::RestartDocker(_) => Some((Choice::RestartDocker, "Restart Docker")),
            Task::TestGpu(_) if !outcome.awaits_reboot() => Some((Choice::Test, "Test the GPU")),
            Task::TestGpu(_) | Task::Fix(_) => None,
        });
    }
    if outcome.has_fault() {
        buttons.push((Choice::Doctor, "Find the cause"));
    }
    buttons.extend(undo_of_failed_driver(wizard));
    let quit = if outcome.tasks.is_empty() || outcome.has_fault() {
        "Quit"
    } else {
        "Later"
    };
    buttons.extend([(Choice::Quit, quit), (Choice::Home, "Back to the start")]);
    buttons
}
