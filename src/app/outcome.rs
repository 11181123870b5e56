//! How a run ended. An install is judged by the machine, and not by the steps' word.

use super::checks::checks;
use super::{Context, Proposal, diagnose, headline, reboot, status_notes};
use crate::base::error::{Error, Exit, Result};
use crate::base::text;
use crate::catalog::Version;
use crate::detect::detect;
use crate::doctor::{driver_findings, hidden_cudnn};
use crate::machine::{DriverAction, Machine, Request, Selection};
use crate::packages::inventory;
use crate::steps::Plan;
use crate::stored::receipt::Receipt;
use crate::verify::{Check, Expected, excuse_programs};

const NOT_VERIFIED: &str = "Nothing was run on the GPU. `cuda-wizard verify` does that.";

#[derive(Clone, Debug)]
pub struct Outcome {
    pub exit: Exit,
    pub headline: String,
    pub checks: Vec<Check>,
    pub next_steps: Vec<String>,
    /// For the user to run afterwards, in this order.
    pub commands: Vec<String>,
    /// A reboot is all that the driver still needs.
    pub only_needs_reboot: bool,
}

/// Whether an install is proven on the GPU afterwards.
#[derive(Clone, Copy, PartialEq)]
pub enum Verification {
    Run,
    Skip,
}

/// What an outcome repeats of its plan, which depends on what the user can still see.
#[derive(Clone, Copy)]
pub enum Recap {
    Notes,
    Advice,
    NotesAndAdvice,
}

/// An install whose steps have ended well.
pub struct Installed {
    pub selection: Selection,
    request: Request,
    plan: Plan,
    before: Machine,
}

impl Installed {
    pub fn of(proposal: &Proposal) -> Self {
        let job = &proposal.job;
        Self {
            selection: job.selection.clone(),
            request: job.request.clone(),
            plan: job.plan.clone(),
            before: job.machine.clone(),
        }
    }

    fn headline(&self, context: &Context, machine: &Machine) -> String {
        let run = headline::FinishedRun {
            request: &self.request,
            selection: &self.selection,
            plan: &self.plan,
            before: &inventory(&context.catalog, &self.before),
            after: &inventory(&context.catalog, machine),
        };
        run.headline()
    }
}

impl Outcome {
    pub fn done(headline: impl Into<String>, next_steps: Vec<String>) -> Self {
        Self {
            exit: Exit::Done,
            headline: headline.into(),
            checks: Vec::new(),
            next_steps,
            commands: Vec::new(),
            only_needs_reboot: false,
        }
    }

    /// For the plans that are not installs.
    pub fn of_steps(proposal: &Proposal, recap: Recap) -> Self {
        let Plan { notes, advice, .. } = &proposal.job.plan;
        let next_steps = match recap {
            Recap::Notes => notes.clone(),
            Recap::Advice => advice.clone(),
            Recap::NotesAndAdvice => [&notes[..], advice].concat(),
        };
        if !proposal.has_steps() {
            return Self::done("Nothing to do.", next_steps);
        }
        Self::done(format!("Done: {}.", proposal.title), next_steps)
    }

    /// `unchanged` is the machine as it was detected, if nothing has been done to it since.
    pub fn of_install(
        context: &Context,
        installed: &Installed,
        unchanged: Option<Machine>,
        verification: Verification,
    ) -> Result<Self> {
        let Installed {
            selection,
            request,
            plan,
            ..
        } = installed;
        let machine = unchanged.unwrap_or_else(|| detect(&context.host, &context.catalog));
        let expected = expected(context, &machine, installed)?;
        let mut outcome = Self::done(
            installed.headline(context, &machine),
            warnings(context, &machine, installed),
        );
        if selection.driver.action != DriverAction::None && machine.is_driver_down() {
            let (exit, step) = way_to_a_working_driver(context, &machine);
            outcome.exit = exit;
            // A second reboot would not fix what the first did not.
            outcome.only_needs_reboot =
                machine.is_reboot_due() && !machine.secure_boot_rejects_driver();
            outcome.next_steps.push(step);
            outcome.next_steps.extend(plan.advice.clone());
        } else {
            outcome.next_steps.extend(plan.advice.clone());
            match verification {
                _ if request.rollback().is_some() && !machine.driver.is_installed() => {}
                Verification::Run => {
                    let checks = checks(context, &machine, expected.as_ref(), request);
                    outcome.add_checks(checks);
                }
                Verification::Skip => outcome.next_steps.push(NOT_VERIFIED.into()),
            }
        }
        outcome
            .next_steps
            .extend(status_notes::docker_restart(&machine));
        outcome.commands = selection.commands();
        Ok(outcome)
    }

    pub(super) fn of_checks(checks: Vec<Check>) -> Self {
        let mut outcome = Self::done("", Vec::new());
        outcome.add_checks(checks);
        outcome
    }

    fn add_checks(&mut self, mut checks: Vec<Check>) {
        excuse_programs(&mut checks);
        let failed = checks.iter().filter(|check| check.has_failed()).count();
        let skipped = checks.iter().filter(|check| check.was_skipped()).count();
        let verdict = if failed > 0 {
            self.exit = Exit::Problem;
            format!("{} failed.", text::count(failed, "check"))
        } else if skipped > 0 {
            format!(
                "Not proven: {} could not run.",
                text::count(skipped, "check")
            )
        } else {
            "The GPU works.".into()
        };
        self.headline = format!("{} {verdict}", self.headline).trim().into();
        self.checks = checks;
    }

    pub fn summary(&self) -> String {
        let mut lines: Vec<String> = self.checks.iter().map(Check::to_string).collect();
        lines.push(self.headline.clone());
        lines.extend(self.next_steps.iter().map(|step| format!("  {step}")));
        if !self.commands.is_empty() {
            lines.push("  Then run:".into());
        }
        lines.extend(
            self.commands
                .iter()
                .map(|command| format!("{}{command}", text::COMMAND_INDENT)),
        );
        text::printable_lines(&lines.join("\n"))
    }
}

/// What the checks should find. It fails if the machine lacks what was installed.
fn expected(
    context: &Context,
    machine: &Machine,
    installed: &Installed,
) -> Result<Option<Expected>> {
    let catalog = &context.catalog;
    let selection = &installed.selection;
    if let Some(prefix) = &installed.request.prefix {
        let receipt = Receipt::read(&context.host, prefix)?;
        return Ok(
            receipt.map(|receipt| Expected::in_prefix(catalog, machine, prefix, &receipt.contents))
        );
    }
    // Some failures of the package managers exit 0.
    if let Some(absent) = first_absent(machine, selection) {
        return Err(Error::failed(format!(
            "every step succeeded, but {absent} is not on the machine"
        ))
        .hint("run `cuda-wizard doctor` to find the cause"));
    }
    if selection.cuda.is_none() && installed.request.is_install() {
        return Ok(None);
    }
    Ok(Expected::on_system(catalog, machine, selection.cudnn))
}

fn first_absent(machine: &Machine, selection: &Selection) -> Option<String> {
    // JetPack's versions are known only second-hand, and its packages were confirmed one by one.
    if machine.platform.is_jetson() {
        return None;
    }
    if let Some(cuda) = selection.cuda
        && machine.toolkit(cuda).is_none()
    {
        return Some(format!("CUDA {cuda}"));
    }
    if let Some(cudnn) = selection.cudnn
        && !machine
            .cudnn
            .iter()
            .any(|found| found.version.agrees_with(cudnn))
    {
        return Some(format!("cuDNN {cudnn}"));
    }
    if let Some(release) = selection.driver.release
        && machine.driver.version != Some(release)
    {
        return Some(format!("driver {release}"));
    }
    let branch = selection.driver.new_branch()?;
    let found = machine.driver.version.map(Version::major);
    (found != Some(branch)).then(|| format!("driver {branch}"))
}

fn warnings(context: &Context, machine: &Machine, installed: &Installed) -> Vec<String> {
    let Installed {
        selection,
        request,
        plan,
        ..
    } = installed;
    let mut warnings = status_notes::for_next_boot(context, machine);
    // Of a driver that is down, the outcome itself says more.
    warnings.extend(reboot::result(&context.host, machine).filter(|_| !machine.is_driver_down()));
    if request.is_upgrade() {
        warnings.extend(status_notes::end_of_life(&context.catalog, machine));
    }
    if plan.steps.is_empty() {
        // No plan was shown, and its notes may say why there is nothing to do.
        if !request.is_install() || !request.goals.is_empty() || !request.components.is_empty() {
            warnings.extend(plan.notes.clone());
        }
    } else if request.prefix.is_none() && selection.cudnn.is_some() {
        warnings.extend(warnings_of_hidden_cudnn(context, machine));
    }
    warnings
}

fn warnings_of_hidden_cudnn(context: &Context, machine: &Machine) -> Vec<String> {
    let python = context.python_environment();
    hidden_cudnn(&diagnose::examination(context, machine, python.as_ref()))
        .iter()
        .map(|finding| {
            format!(
                "Programs will not use the new cuDNN yet: {}. To fix that, {}.",
                finding.evidence, finding.remedy
            )
        })
        .collect()
}

fn way_to_a_working_driver(context: &Context, machine: &Machine) -> (Exit, String) {
    if !machine.is_reboot_due() {
        let findings = driver_findings(&context.host, &context.catalog, machine);
        let advice = match findings.first() {
            Some(finding) => format!(
                "{} To fix that, {}.",
                text::sentence(&format!("{}: {}", finding.cause, finding.evidence)),
                finding.remedy
            ),
            None => "Run `cuda-wizard doctor`.".into(),
        };
        return (
            Exit::Problem,
            format!("The driver is not working, and a reboot will not fix it. {advice}"),
        );
    }
    let step = if machine.secure_boot_rejects_driver() {
        let steps = machine.enrolment_steps(&context.catalog);
        format!("Secure Boot is on, so enrol the driver's key: {steps}.")
    } else {
        "Reboot to load the driver.".into()
    };
    (
        Exit::Reboot,
        format!("{step} Then run `cuda-wizard verify`."),
    )
}
