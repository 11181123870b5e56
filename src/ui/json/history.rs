//! `history --json`

use serde::Serialize;

use crate::app::history::ShownRun;
use crate::machine::Difference;

#[derive(Serialize)]
pub struct History<'a> {
    runs: Vec<Run<'a>>,
}

#[derive(Serialize)]
struct Run<'a> {
    number: u32,
    started: &'a str,
    command: &'a str,
    result: &'static str,
    changes: Vec<Move<'a>>,
    summary: &'a [String],
}

#[derive(Serialize)]
struct Move<'a> {
    product: &'a str,
    from: Option<&'a str>,
    to: Option<&'a str>,
}

impl<'a> From<&'a [ShownRun]> for History<'a> {
    fn from(entries: &'a [ShownRun]) -> Self {
        let run = |entry: &'a ShownRun| Run {
            number: entry.run.number,
            started: &entry.run.started,
            command: &entry.run.command,
            result: entry.result(),
            changes: entry
                .run
                .before
                .inventory
                .differences_to(&entry.after)
                .into_iter()
                .map(Move::from)
                .collect(),
            summary: &entry.changes,
        };
        Self {
            runs: entries.iter().map(run).collect(),
        }
    }
}

impl<'a> From<Difference<'a>> for Move<'a> {
    fn from(Difference { product, from, to }: Difference<'a>) -> Self {
        Self {
            product: product.id(),
            from: from.map(|install| install.version.as_str()),
            to: to.map(|install| install.version.as_str()),
        }
    }
}
