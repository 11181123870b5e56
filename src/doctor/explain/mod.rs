//! From an error text to its cause, and to the remedy for this machine.

mod sign;

use std::fmt;
use std::io::{self, Read};

use sign::Signs;

use super::python::advice_for;
use super::{Cause, Diagnosis, Examination, Finding};
use crate::base::text;
use crate::catalog::{Catalog, KnownError};
use crate::python::Library;

pub struct Explanation {
    pub error: KnownError,
    /// What `doctor` finds here that can be behind it.
    pub found_here: Vec<Finding>,
    pub remedy: String,
}

/// The known errors in `text`, in the catalog's order. That has the more telling ones first.
pub fn recognise_in(catalog: &Catalog, text: impl Read) -> io::Result<Vec<KnownError>> {
    let mut errors = catalog.known_errors();
    let signs = Signs::new(errors.iter().flat_map(KnownError::signs))?;
    let mut found = signs.found_in(text)?.into_iter();
    errors.retain(|error| {
        let of_error = found.by_ref().take(error.signs().count());
        of_error.filter(|is_found| *is_found).count() > 0
    });
    Ok(errors)
}

/// The same for a text that is in memory, which cannot fail to be read.
pub fn recognise(catalog: &Catalog, text: &[u8]) -> Vec<KnownError> {
    recognise_in(catalog, text).unwrap_or_default()
}

/// The errors that this machine confirms come first.
pub fn explain(examination: &Examination, errors: Vec<KnownError>) -> Vec<Explanation> {
    let diagnosis = Diagnosis::of(examination);
    let mut explanations: Vec<Explanation> = errors
        .into_iter()
        .map(|error| fit(examination, &diagnosis, error))
        .collect();
    explanations.sort_by_key(|explanation| explanation.found_here.is_empty());
    explanations
}

/// What to do about a framework's failed computation: what its files show, or else what its output does.
pub fn remedy_for_output(
    examination: &Examination,
    library: Library,
    output: &str,
) -> Option<String> {
    let diagnosis = Diagnosis::of(examination);
    let is_its_own = |problem: &&Finding| matches!(&problem.cause, Cause::Python(fault) if fault.library().is_none_or(|own| own == library));
    if let Some(problem) = diagnosis.problems().into_iter().find(is_its_own) {
        return Some(format!("{}; {}", problem.cause, problem.remedy));
    }
    let error = recognise(examination.catalog, output.as_bytes())
        .into_iter()
        .next()?;
    Some(fit(examination, &diagnosis, error).remedy)
}

fn fit(examination: &Examination, diagnosis: &Diagnosis, error: KnownError) -> Explanation {
    let library = error.framework.as_deref().and_then(Library::named);
    let can_be_behind = |finding: &&Finding| {
        let is_of_another_framework = matches!(&finding.cause, Cause::Python(fault) if fault.library().zip(library).is_some_and(|(own, meant)| own != meant));
        error.findings.iter().any(|id| id == finding.cause.id()) && !is_of_another_framework
    };
    let mut found_here: Vec<Finding> = diagnosis
        .findings()
        .filter(can_be_behind)
        .cloned()
        .collect();
    found_here.sort_by_key(|finding| finding.is_note);
    let remedy = match (found_here.first(), library) {
        (Some(finding), _) => finding.remedy.clone(),
        (None, Some(library)) if !examination.machine.gpus.is_empty() => {
            format!(
                "{}. For {}, {}",
                error.remedy,
                examination.machine.gpu_names(),
                advice_for(examination, library)
            )
        }
        (None, _) => error.remedy.clone(),
    };
    Explanation {
        error,
        found_here,
        remedy,
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "cause:   {}", text::sentence(&self.error.cause))?;
        match self.found_here.first() {
            Some(finding) => writeln!(
                f,
                "here:    {}",
                text::sentence(&format!("{}: {}", finding.cause, finding.evidence))
            )?,
            None if !self.error.findings.is_empty() => writeln!(
                f,
                "here:    `cuda-wizard doctor` does not see that fault on this machine now."
            )?,
            None => {}
        }
        writeln!(f, "remedy:  {}", text::sentence(&self.remedy))
    }
}
