//! What `verify`, `doctor` and `explain` print with `--json`.

use serde::Serialize;

use crate::app::Outcome;
use crate::base::error::Exit;
use crate::doctor::{self, Diagnosis, Explanation};
use crate::plan::Remedy;
use crate::verify::{self, Status};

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
    notes: Vec<Finding<'a>>,
    checked: Vec<Checked>,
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
            findings: diagnosis.problems().into_iter().map(Into::into).collect(),
            notes: diagnosis.notes().into_iter().map(Into::into).collect(),
            checked: diagnosis.rows.iter().map(Into::into).collect(),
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

#[derive(Serialize)]
struct Checked {
    name: &'static str,
    status: &'static str,
    detail: String,
}

impl From<&doctor::Row> for Checked {
    fn from(row: &doctor::Row) -> Self {
        Self {
            name: row.link.title(),
            status: match row.status() {
                doctor::Status::Passed => "passed",
                doctor::Status::Failed => "failed",
                doctor::Status::Skipped => "skipped",
            },
            detail: row.detail(),
        }
    }
}

#[derive(Serialize)]
pub struct Explain<'a> {
    errors: Vec<Explained<'a>>,
}

#[derive(Serialize)]
struct Explained<'a> {
    id: &'a str,
    cause: &'a str,
    remedy: &'a str,
    findings: Vec<Finding<'a>>,
}

impl<'a> From<&'a [Explanation]> for Explain<'a> {
    fn from(explanations: &'a [Explanation]) -> Self {
        let errors = explanations.iter().map(|explanation| Explained {
            id: &explanation.error.id,
            cause: &explanation.error.cause,
            remedy: &explanation.remedy,
            findings: explanation.found_here.iter().map(Into::into).collect(),
        });
        Self {
            errors: errors.collect(),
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
        Remedy::MissingFiles => "missing_files",
        Remedy::Profile => "profile",
    }
}
