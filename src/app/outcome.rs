//! How an install ended, going by the machine and not by the steps' word.

use serde::Serialize;

use crate::app::Context;
use crate::base::error::{Error, Exit, Result};
use crate::detect::detect;
use crate::doctor::driver_findings;
use crate::machine::{DriverAction, DriverState, Machine, Request, Selection};
use crate::steps::Plan;
use crate::stored::receipt::Receipt;
use crate::verify::{Check, Expected, Status, verify};

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    #[serde(rename = "status")]
    pub exit: Exit,
    pub headline: String,
    pub checks: Vec<Check>,
    pub next_steps: Vec<String>,
}

impl Outcome {
    pub fn done(headline: impl Into<String>, next_steps: Vec<String>) -> Self {
        Self {
            exit: Exit::Done,
            headline: headline.into(),
            checks: Vec::new(),
            next_steps,
        }
    }

    /// `unchanged` is the machine as it was detected, if nothing has been done to it since.
    pub fn of_install(
        context: &Context,
        request: &Request,
        selection: &Selection,
        plan: &Plan,
        unchanged: Option<&Machine>,
        verifies: bool,
    ) -> Result<Self> {
        let (host, catalog) = (&context.host, &context.catalog);
        let machine = unchanged.cloned().unwrap_or_else(|| detect(host, catalog));
        let expected = match &request.prefix {
            Some(prefix) => Receipt::read(host, prefix)?
                .map(|receipt| Expected::in_prefix(catalog, &machine, prefix, &receipt.contents)),
            None => confirm(&machine, selection).map(|()| {
                Expected::on_system(catalog, &machine, selection.cudnn)
                    .filter(|_| selection.cuda.is_some())
            })?,
        };
        let headline = if plan.steps.is_empty() {
            format!("Nothing to do. Already installed: {selection}.")
        } else {
            format!("Installed {selection}.")
        };
        let mut outcome = Self::done(headline, plan.advice.clone());
        let driver = &machine.driver;
        let is_down = machine.has_gpu
            && selection.driver.action != DriverAction::None
            && matches!(
                driver.state,
                DriverState::NotLoaded | DriverState::Mismatched
            );
        if is_down && driver.reboot_would_cure() {
            let step = if machine.secure_boot_rejects_driver() {
                format!("Secure Boot is on: {}.", machine.enrolment_steps(catalog))
            } else {
                "Reboot to load the driver.".into()
            };
            outcome
                .next_steps
                .insert(0, format!("{step} Then run `cuda-wizard verify`."));
            outcome.exit = Exit::Reboot;
        } else if is_down {
            outcome.next_steps.insert(
                0,
                "The driver is not working, and a reboot will not cure it. Run `cuda-wizard doctor`.".into(),
            );
            outcome.exit = Exit::Problem;
        } else if verifies {
            outcome.checks = verify(
                host,
                catalog,
                &machine,
                expected.as_ref(),
                request.with_samples,
            );
            outcome.judge_checks();
        } else {
            outcome
                .next_steps
                .push("Nothing was run on the GPU. `cuda-wizard verify` does that.".into());
        }
        let looming = driver_findings(host, catalog, &machine)
            .into_iter()
            .filter(|finding| finding.concerns_next_boot);
        outcome.next_steps.splice(
            ..0,
            looming.map(|finding| {
                format!("Before you reboot: {}; {}.", finding.cause, finding.remedy)
            }),
        );
        outcome
            .next_steps
            .extend(selection.pip.iter().map(|line| format!("Then: `{line}`")));
        Ok(outcome)
    }

    pub fn of_checks(checks: Vec<Check>) -> Self {
        let mut outcome = Self {
            checks,
            ..Self::done("", Vec::new())
        };
        outcome.judge_checks();
        if outcome
            .checks
            .iter()
            .any(|check| check.status != Status::Passed)
        {
            outcome.exit = Exit::Problem;
        }
        outcome
    }

    fn judge_checks(&mut self) {
        let count = |status| {
            self.checks
                .iter()
                .filter(|check| check.status == status)
                .count()
        };
        let (failed, skipped) = (count(Status::Failed), count(Status::Skipped));
        let verdict = match (failed, skipped) {
            (0, 0) => "The GPU works.".into(),
            (0, _) => format!(
                "Not proven: {} could not run.",
                crate::base::text::count(skipped, "check")
            ),
            _ => format!("{} failed.", crate::base::text::count(failed, "check")),
        };
        self.headline = format!("{} {verdict}", self.headline).trim().into();
        self.exit = if failed > 0 {
            Exit::Problem
        } else {
            Exit::Done
        };
    }

    pub fn summary(&self) -> String {
        let checks = self.checks.iter().map(ToString::to_string);
        let steps = self.next_steps.iter().map(|step| format!("  {step}"));
        crate::base::text::printable_lines(
            &checks
                .chain([self.headline.clone()])
                .chain(steps)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }
}

/// Some failures of apt and dnf exit 0.
fn confirm(machine: &Machine, selection: &Selection) -> Result<()> {
    let toolkit = selection
        .cuda
        .filter(|cuda| machine.toolkit(*cuda).is_none())
        .map(|cuda| format!("CUDA {cuda}"));
    let cudnn = selection
        .cudnn
        .filter(|cudnn| {
            !machine
                .cudnn
                .iter()
                .any(|found| found.version.agrees_with(*cudnn))
        })
        .map(|cudnn| format!("cuDNN {cudnn}"));
    let driver = selection
        .driver
        .new_branch()
        .filter(|branch| {
            machine
                .driver
                .version
                .is_none_or(|found| found.major() != *branch)
        })
        .map(|branch| format!("driver {branch}"));
    // JetPack's versions are known only second-hand, and its packages were confirmed one by one.
    match toolkit
        .or(cudnn)
        .or(driver)
        .filter(|_| !machine.platform.is_jetson())
    {
        Some(absent) => Err(Error::failed(format!(
            "the steps ended well, but {absent} is not on the machine"
        ))
        .hint("`cuda-wizard doctor` looks for the cause; the same command tries again")),
        None => Ok(()),
    }
}
