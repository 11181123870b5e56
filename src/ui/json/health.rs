//! `verify --json` and `doctor --json`

use serde::Serialize;

use crate::app::Outcome;
use crate::base::error::Exit;
use crate::doctor::{
    Diagnosis, {self},
};
use crate::plan::Remedy;
use crate::verify::{
    Status, {self},
};

#[derive(Serialize)]
pub struct Verify<'a> {
    passed: bool,
    checks: Vec<CheckResult<'a>>,
}

impl<'a> From<&'a Outcome> for Verify<'a> {
    fn from(outcome: &'a Outcome) -> Self {
        Self {
            passed: outcome.exit == Exit::Done,
            checks: outcome.checks.iter().map(Into::into).collect(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct CheckResult<'a> {
    name: &'a str,
    status: &'static str,
    detail: String,
    next_step: Option<String>,
}

impl<'a> From<&'a verify::Check> for CheckResult<'a> {
    fn from(check: &'a verify::Check) -> Self {
        Self {
            name: &check.name,
            status: match check.status {
                Status::Passed(_) => "passed",
                Status::Failed(_) => "failed",
                Status::Skipped(_) => "skipped",
            },
            detail: check.detail(),
            next_step: check.next_step(),
        }
    }
}

#[derive(Serialize)]
pub struct Doctor<'a> {
    findings: Vec<Finding<'a>>,
    other_installs: Vec<OtherInstall<'a>>,
}

#[derive(Serialize)]
struct OtherInstall<'a> {
    what: &'a str,
    removal: &'a str,
}

impl<'a> From<&'a Diagnosis> for Doctor<'a> {
    fn from(diagnosis: &'a Diagnosis) -> Self {
        let other_installs = diagnosis.other_installs.iter().map(|install| OtherInstall {
            what: &install.what,
            removal: &install.removal,
        });
        Self {
            findings: diagnosis.findings.iter().map(Into::into).collect(),
            other_installs: other_installs.collect(),
        }
    }
}

#[derive(Serialize)]
struct Finding<'a> {
    id: &'static str,
    cause: String,
    evidence: &'a str,
    remedy: &'a str,
    fix: Option<&'static str>,
}

impl<'a> From<&'a doctor::Finding> for Finding<'a> {
    fn from(finding: &'a doctor::Finding) -> Self {
        Self {
            id: finding.cause.id(),
            cause: finding.cause.to_string(),
            evidence: &finding.evidence,
            remedy: &finding.remedy,
            fix: finding.fix.map(fix_name),
        }
    }
}

fn fix_name(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Groundwork => "groundwork",
        Remedy::BuildModule => "build_module",
        Remedy::LoadModule => "load_module",
        Remedy::BlacklistConflictingDriver => "evict_rival",
        Remedy::FabricManager => "fabric_manager",
        Remedy::Profile => "profile",
    }
}
