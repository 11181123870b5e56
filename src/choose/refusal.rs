//! Saying why there is no selection, and what would give one.

use super::{Judge, Verdict, without_repeats};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{Catalog, Version};
use crate::machine::{Pairing, Request};

pub const SEE_MATRIX: &str = "`cuda-wizard matrix` lists every pairing for this machine";

pub fn check_versions_exist(catalog: &Catalog, request: &Request) -> Result<()> {
    if let Some(named) = request.cuda.filter(|named| {
        !catalog
            .toolkits
            .iter()
            .any(|toolkit| toolkit.version.agrees_with(*named))
    }) {
        let known = catalog
            .toolkits
            .iter()
            .filter_map(|toolkit| toolkit.version.to_string().parse().ok());
        return Err(no_such_release("CUDA", named, known.collect()));
    }
    let Some(named) = request.cudnn.filter(|named| {
        !catalog
            .cudnn_versions()
            .any(|version| version.agrees_with(*named))
    }) else {
        return Ok(());
    };
    if catalog
        .reference
        .first_releases
        .iter()
        .any(|release| release.cudnn.agrees_with(named))
    {
        return Err(
            Error::refused(format!("cuDNN {named} is too old to install")).hint(format!(
                "`cuda-wizard check --cudnn {named}` says what it needed"
            )),
        );
    }
    Err(no_such_release(
        "cuDNN",
        named,
        catalog.cudnn_versions().collect(),
    ))
}

fn no_such_release(product: &str, named: Version, known: Vec<Version>) -> Error {
    let neighbours = known
        .iter()
        .rfind(|version| **version < named)
        .into_iter()
        .chain(known.iter().find(|version| **version > named));
    Error::refused(format!("{product} {named} is not a known release")).hint(format!(
        "the nearest in the catalog: {}",
        text::list(neighbours, "and")
    ))
}

pub fn unless_fits(verdict: &Verdict) -> Result<()> {
    match verdict.problems.first() {
        Some(problem) => {
            Err(Error::refused(&problem.reason).with_hints(problem.hint.map(String::from)))
        }
        None => Ok(()),
    }
}

pub fn nothing_fits(judge: &Judge) -> Error {
    let problems = judge
        .closest()
        .map(|pairing| judge.verdict(pairing).problems)
        .unwrap_or_default();
    let of_rows: Vec<Verdict> = judge
        .rows()
        .map(|row| judge.verdict(judge.pairing_of(row)))
        .collect();
    let mut reasons: Vec<&str> = problems
        .iter()
        .map(|problem| problem.reason.as_str())
        .collect();
    let subject = match (judge.request.cuda, judge.request.cudnn) {
        (Some(cuda), Some(cudnn)) => format!("CUDA {cuda} with cuDNN {cudnn} does not fit"),
        (Some(cuda), None) => format!("CUDA {cuda} does not fit"),
        (None, Some(cudnn)) => format!("cuDNN {cudnn} does not fit"),
        (None, None) => {
            reasons.extend(
                of_rows
                    .iter()
                    .filter_map(|verdict| verdict.problems.first())
                    .map(|problem| problem.reason.as_str()),
            );
            "no CUDA release fits".into()
        }
    };
    // One reason stands for all that differ only in their numbers.
    let mut reasons = without_repeats(reasons);
    reasons.dedup_by_key(|reason| reason.replace(|c: char| c.is_ascii_digit(), ""));
    let reasons = match reasons.as_slice() {
        [only] => format!(" {only}"),
        several => several
            .iter()
            .map(|reason| format!("\n  {reason}"))
            .collect(),
    };
    let place = judge.machine.title();
    Error::refused(format!("{subject} {place}:{reasons}")).with_hints(
        problems
            .iter()
            .find_map(|problem| problem.hint)
            .map(String::from),
    )
}

/// Switching the active toolkit, or taking cuDNN back or to another flavour, has to be asked for.
pub fn if_it_disturbs_the_install(judge: &Judge, pairing: Pairing) -> Result<()> {
    let why = |installed: Pairing| {
        judge
            .verdict(installed)
            .problems
            .first()
            .map(|problem| problem.reason.clone())
    };
    let toolkit = judge
        .machine
        .current_toolkit()
        .filter(|toolkit| toolkit.version != pairing.cuda)
        .map(|toolkit| {
            (
                format!("CUDA {}", toolkit.version),
                why(Pairing {
                    cuda: toolkit.version,
                    cudnn: None,
                })
                .unwrap_or("no cuDNN for it fits".into()),
            )
        });
    let mut same_major = judge.machine.cudnn.iter().filter(|installed| {
        pairing
            .cudnn
            .is_some_and(|new| new.major() == installed.version.major())
    });
    let cudnn = same_major.find_map(|installed| {
        let reason = match installed
            .cuda_major
            .filter(|major| *major != pairing.cuda.major)
        {
            Some(major) => format!("it is built for CUDA {major}, not {}", pairing.cuda.major),
            None if pairing.cudnn < Some(installed.version) => why(Pairing {
                cudnn: Some(installed.version),
                ..pairing
            })?,
            None => return None,
        };
        Some((format!("cuDNN {}", installed.version), reason))
    });
    let Some((installed, reason)) = toolkit.or(cudnn) else {
        return Ok(());
    };
    Err(Error::refused(format!(
        "the installed {installed} does not suit this machine: {reason}"
    ))
    .hint("it is changed only if you ask for that"))
}
