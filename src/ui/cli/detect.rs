//! `detect`

use serde_json::json;

use super::{Invocation, print_json, print_prose};
use crate::base::error::{Exit, Result};
use crate::base::text;

pub fn run(Invocation { args, context, .. }: &Invocation) -> Result<Exit> {
    let machine = context.machine()?;
    if args.json {
        return print_json(json!({"machine": machine}));
    }
    let mut facts = machine.facts(&context.catalog);
    facts.extend(
        machine
            .sources
            .iter()
            .map(|source| ("Source", format!("{} ({})", source.url, source.place()))),
    );
    facts.extend(
        machine
            .unreadable
            .iter()
            .map(|what| ("Unreadable", what.clone())),
    );
    let mut rows: Vec<Vec<String>> = facts
        .into_iter()
        .map(|(name, value)| vec![name.into(), value])
        .collect();
    rows.extend([vec![], vec!["Read from".into()]]);
    rows.extend(
        machine
            .evidence
            .iter()
            .map(|(fact, source)| vec![format!("  {fact}"), source.clone()]),
    );
    print_prose(&text::table(&rows))
}
