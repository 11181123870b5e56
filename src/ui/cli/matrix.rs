//! `matrix`: every pairing with its verdict, then what NVIDIA's support matrix says in general.

use super::super::output::print_prose;
use super::{Invocation, support_notes};
use crate::base::error::{Exit, Result};
use crate::base::text;
use crate::catalog::Catalog;
use crate::choose::{Caveat, Judge, MatrixRow, Problem, matrix};
use crate::machine::Machine;
use crate::ui::json;
use crate::words;

pub fn run(invocation: &Invocation) -> Result<Exit> {
    let catalog = &invocation.context.catalog;
    let machine = invocation.context.described_or_detected()?;
    let rows = matrix(&Judge::new(catalog, &machine, &invocation.request));
    let notes = support_notes::all(catalog);
    if invocation.args.json {
        json::print_document(&json::Matrix::new(catalog, &rows, notes))?;
    } else {
        print_prose(&format!(
            "{}\n\n{}\n{}\n{}",
            heading(&machine),
            pairings_table(&rows),
            notes_list(&notes),
            tested_table(catalog)
        ))?;
    }
    Ok(Exit::Done)
}

fn heading(machine: &Machine) -> String {
    let system = if machine.system.name.is_empty() {
        "any system"
    } else {
        &machine.system.name
    };
    let gpus = if machine.gpus.is_empty() {
        "any GPU".into()
    } else {
        machine.gpu_names()
    };
    let mut heading = format!("For {gpus} on {system}");
    if let Some(version) = machine.driver.version {
        heading.push_str(&format!(", with driver {version}"));
    }
    text::printable(&heading)
}

/// Runs of cuDNN releases with one verdict share a line.
fn pairings_table(rows: &[MatrixRow]) -> String {
    let mut lines = vec![words!["CUDA", "cuDNN", "Verdict", "Reason"]];
    for toolkit in rows.chunk_by(|a, b| a.cuda == b.cuda) {
        match common_problem(toolkit) {
            Some(problem) => lines.push(words![toolkit[0].cuda, "any", "no", problem]),
            None => lines.extend(toolkit.chunk_by(can_share_a_line).map(line)),
        }
    }
    text::table(&lines)
}

fn common_problem(rows: &[MatrixRow]) -> Option<&Problem> {
    let mut problems = rows[0].verdict.problems.iter();
    problems.find(|problem| {
        rows.iter()
            .all(|row| row.verdict.problems.contains(problem))
    })
}

fn can_share_a_line(a: &MatrixRow, b: &MatrixRow) -> bool {
    if a.is_recommended || a.is_newest || b.is_recommended || b.is_newest {
        return false;
    }
    match (a.verdict.problems.first(), b.verdict.problems.first()) {
        (Some(a), Some(b)) => a.is_like(b),
        (None, None) => match (a.verdict.caveats.first(), b.verdict.caveats.first()) {
            (Some(a), Some(b)) => a.is_like(b),
            (a, b) => a == b,
        },
        _ => false,
    }
}

fn line(run: &[MatrixRow]) -> Vec<String> {
    let first = &run[0];
    let mut versions = first.cudnn.truncated(3).to_string();
    if let [_, .., last] = run {
        versions.push_str(&format!(" to {}", last.cudnn.truncated(3)));
    }
    words![first.cuda, versions, verdict_word(first), reason(first)]
}

fn verdict_word(row: &MatrixRow) -> &'static str {
    if row.is_recommended {
        "recommended"
    } else if row.is_newest {
        "newest"
    } else if row.verdict.fits() {
        "yes"
    } else {
        "no"
    }
}

fn reason(row: &MatrixRow) -> String {
    if let Some(problem) = row.verdict.problems.first() {
        return problem.to_string();
    }
    row.verdict
        .caveats
        .first()
        .map_or("fits".into(), Caveat::summary)
}

fn notes_list(notes: &[String]) -> String {
    let mut list = String::from("In general\n");
    for note in notes {
        list.push_str(&format!("- {}\n", text::wrap(note, 78).join("\n  ")));
    }
    list
}

fn tested_table(catalog: &Catalog) -> String {
    let reference = &catalog.reference;
    let mut lines = vec![words!["Processor", "System", "Kernel", "GCC", "glibc"]];
    for row in &reference.linux {
        lines.push(words![row.arch, row.system, row.kernel, row.gcc, row.glibc]);
    }
    format!(
        "NVIDIA tested cuDNN {} on\n{}",
        reference.matrix_of,
        text::table(&lines)
    )
}
