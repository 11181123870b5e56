//! How a run ended, and what is left to do.

use super::{Context, Task, WayBack, headline};
use crate::apply::Job;
use crate::base::error::Exit;
use crate::base::text;
use crate::detect::{Depth, detect_at};
use crate::doctor::{Cause, driver_findings};
use crate::machine::Machine;
use crate::packages::inventory;
use crate::steps::Plan;
use crate::verify::{Check, excuse_programs};

#[derive(Clone, Debug)]
pub struct Outcome {
    pub exit: Exit,
    pub headline: String,
    pub checks: Vec<Check>,
    /// In the order in which they have to be done.
    pub tasks: Vec<Task>,
    /// For the user to run afterwards, in this order.
    pub commands: Vec<String>,
    /// Good to know, with nothing that has to be done.
    pub notes: Vec<String>,
    pub way_back: Option<WayBack>,
}

/// What an outcome repeats of its plan, which depends on what the user can still see.
#[derive(Clone, Copy)]
pub enum Recap {
    Notes,
    Advice,
    NotesAndAdvice,
}

impl Outcome {
    pub fn done(headline: impl Into<String>, notes: Vec<String>) -> Self {
        Self {
            exit: Exit::Done,
            headline: headline.into(),
            checks: Vec::new(),
            tasks: Vec::new(),
            commands: Vec::new(),
            notes,
            way_back: None,
        }
    }

    /// For the plans that are not installs.
    pub fn of_steps(context: &Context, job: &Job, title: &str, recap: Recap) -> Self {
        let Plan {
            notes,
            advice,
            steps,
            ..
        } = &job.plan;
        let notes = match recap {
            Recap::Notes => notes.clone(),
            Recap::Advice => advice.clone(),
            Recap::NotesAndAdvice => [&notes[..], advice].concat(),
        };
        if steps.is_empty() {
            return Self::done("Nothing to do.", notes);
        }
        let catalog = &context.catalog;
        let after = detect_at(&context.host, catalog, Depth::Quick);
        let changes = headline::of_removal_or_switch(
            &inventory(catalog, &job.machine),
            &inventory(catalog, &after),
        );
        Self::done(changes.unwrap_or(format!("Done: {title}.")), notes)
    }

    pub(super) fn add_way_to_a_working_driver(&mut self, context: &Context, machine: &Machine) {
        let enrolment = machine
            .secure_boot_rejects_driver()
            .then(|| Task::EnrolKey(machine.enrolment_steps(&context.catalog)));
        if machine.is_reboot_due() {
            self.exit = Exit::Reboot;
            self.tasks
                .extend([enrolment.unwrap_or(Task::Reboot), Task::TestGpu(None)]);
            self.way_back = WayBack::of(context, machine);
            return;
        }
        self.exit = Exit::Problem;
        let findings = driver_findings(&context.host, &context.catalog, machine);
        let futile = "The driver is not working, and a reboot will not fix it.";
        let task = match findings.first().map(|finding| (&finding.cause, finding)) {
            Some((Cause::SecureBoot, _)) => enrolment,
            // Its remedy says itself that the reboot did not help.
            Some((Cause::DriverNotLoaded, finding)) => Some(Task::Fix(format!(
                "The driver is not running. {}",
                text::sentence(&finding.remedy)
            ))),
            Some((cause, finding)) => {
                let fault = text::sentence(&format!("{cause}: {}", finding.evidence));
                Some(Task::Fix(format!(
                    "{futile} {fault} To fix that, {}.",
                    finding.remedy
                )))
            }
            None => Some(Task::Fix(format!("{futile} Run `cuda-wizard doctor`."))),
        };
        self.tasks.extend(task);
    }

    /// A reboot is all that the driver still needs.
    pub fn only_needs_reboot(&self) -> bool {
        self.tasks.contains(&Task::Reboot)
    }

    pub fn awaits_reboot(&self) -> bool {
        self.tasks
            .iter()
            .any(|task| matches!(task, Task::Reboot | Task::RebootToEnrol | Task::EnrolKey(_)))
    }

    pub fn has_fault(&self) -> bool {
        self.has_failed_check() || self.tasks.iter().any(|task| matches!(task, Task::Fix(_)))
    }

    pub fn has_failed_check(&self) -> bool {
        self.checks.iter().any(Check::has_failed)
    }

    /// Whether the GPU has passed every check, and nothing is left to do.
    pub fn is_proven(&self) -> bool {
        let has_passed = |check: &Check| !check.has_failed() && !check.was_skipped();
        !self.checks.is_empty() && self.checks.iter().all(has_passed) && self.tasks.is_empty()
    }

    pub(super) fn of_checks(checks: Vec<Check>) -> Self {
        let mut outcome = Self::done("", Vec::new());
        outcome.add_checks(checks);
        outcome
    }

    pub(super) fn add_checks(&mut self, mut checks: Vec<Check>) {
        excuse_programs(&mut checks);
        let failed = checks.iter().filter(|check| check.has_failed()).count();
        let skipped = checks.iter().filter(|check| check.was_skipped()).count();
        let of_all = |count| format!("{count} of {}", text::count(checks.len(), "check"));
        let done = self.headline.trim_end_matches('.');
        let headline = match (failed, skipped) {
            (0, 0) => format!("{} The GPU works.", self.headline),
            (0, _) => format!(
                "{} Not proven: {} could not run.",
                self.headline,
                of_all(skipped)
            ),
            _ if done.is_empty() => format!("{} failed.", of_all(failed)),
            _ => format!("{done}, but {} failed.", of_all(failed)),
        };
        if failed > 0 {
            self.exit = Exit::Problem;
        }
        self.headline = headline.trim().into();
        self.checks = checks;
    }

    pub fn summary(&self) -> String {
        let as_commands = |commands: &[String]| -> Vec<String> {
            commands
                .iter()
                .map(|command| format!("{}{command}", text::COMMAND_INDENT))
                .collect()
        };
        let mut lines: Vec<String> = self.checks.iter().map(Check::to_string).collect();
        lines.push(self.headline.clone());
        lines.extend(
            (1..)
                .zip(&self.tasks)
                .map(|(number, task)| format!("  {number}.  {task}")),
        );
        if !self.commands.is_empty() {
            lines.push("  Then run:".into());
            lines.extend(as_commands(&self.commands));
        }
        lines.extend(self.notes.iter().map(|note| format!("  {note}")));
        if let Some(way_back) = &self.way_back {
            lines.push(format!("  {}", WayBack::INTRODUCTION));
            lines.extend(as_commands(&way_back.commands));
        }
        text::printable_lines(&lines.join("\n"))
    }
}
