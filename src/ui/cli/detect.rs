//! `detect`

use super::super::output::print_prose;
use super::Invocation;
use crate::base::error::{Exit, Result};
use crate::base::text;
use crate::catalog::Catalog;
use crate::machine::Machine;
use crate::ui::json;
use crate::words;

pub fn run(Invocation { args, context, .. }: &Invocation) -> Result<Exit> {
    let machine = context.machine()?;
    if args.json {
        json::print_document(&json::Detect { machine: &machine })?;
    } else {
        print_prose(&report(&context.catalog, &machine))?;
    }
    Ok(Exit::Done)
}

fn report(catalog: &Catalog, machine: &Machine) -> String {
    let mut rows = Vec::new();
    for (name, value) in machine.facts(catalog) {
        rows.push(words![name, value]);
    }
    for source in &machine.sources {
        let place = format!("{} ({})", source.url, source.place());
        rows.push(words!["Source", place]);
    }
    for what in &machine.unreadable {
        rows.push(words!["Unreadable", what]);
    }
    rows.extend([Vec::new(), words!["Read from"]]);
    for (fact, source) in &machine.evidence {
        rows.push(words![format!("  {fact}"), source]);
    }
    text::table(&rows)
}
