//! Asking apt what its lists offer.

use std::collections::BTreeSet;

use super::output;
use super::tool::AptTool;
use crate::base::error::Result;
use crate::base::patterns::Patterns;
use crate::catalog::Version;
use crate::machine::{Index, Needs};
use crate::session::Session;
use crate::words;

/// Every name, and the versions of those that match one of `patterns`.
pub fn read(apt: &AptTool, session: &Session, patterns: &[String]) -> Result<Index> {
    let apt = &apt.without_pins();
    let names = session
        .ask(&apt.command("apt-cache", words!["pkgnames"]))?
        .or_fail()?
        .lines;
    let matcher = Patterns::new(patterns);
    let versioned: Vec<String> = names
        .iter()
        .filter(|name| matcher.matches(name))
        .cloned()
        .collect();
    let needs = needs_of_whole_toolkits(apt, session, patterns, &versioned)?;
    let listed = session.ask(&apt.command("apt-cache", [words!["madison"], versioned].concat()))?;
    let mut others = listed.lines.clone();
    others.retain(|line| !line.contains("/compute/cuda/repos/"));
    Ok(Index {
        names: names.into_iter().collect(),
        versions: output::versions(&listed.lines),
        foreign: output::versions(&others),
        needs,
        ..Index::default()
    })
}

/// This takes a run of its own, so apt is asked only where `patterns` has a whole toolkit.
fn needs_of_whole_toolkits(
    apt: &AptTool,
    session: &Session,
    patterns: &[String],
    names: &[String],
) -> Result<Needs> {
    let endings: Vec<&str> = patterns
        .iter()
        .filter_map(|pattern| pattern.strip_prefix('*'))
        .collect();
    let parts: Vec<String> = names
        .iter()
        .filter(|name| endings.iter().any(|ending| name.ends_with(ending)))
        .cloned()
        .collect();
    if parts.is_empty() {
        return Ok(Needs::new());
    }
    let shown = session
        .ask(&apt.command("apt-cache", [words!["show"], parts].concat()))?
        .or_fail()?;
    Ok(output::needs(&shown.lines))
}

/// The branches of which a package names every one of these cards in its `Modaliases`.
pub fn branches_that_list(
    apt: &AptTool,
    session: &Session,
    index: &Index,
    cards: &[u16],
) -> Result<BTreeSet<u32>> {
    let drivers = Patterns::new(&words![
        "nvidia-driver-???",
        "nvidia-driver-???-*",
        "nvidia-driver-open"
    ]);
    let drivers: Vec<String> = index
        .names
        .iter()
        .filter(|name| drivers.matches(name))
        .cloned()
        .collect();
    if cards.is_empty() || drivers.is_empty() {
        return Ok(BTreeSet::new());
    }
    let shown = session.ask(&apt.command("apt-cache", [words!["show"], drivers].concat()))?;
    let listing = output::stanzas(&shown.lines).filter(|stanza| {
        let aliases = output::field(stanza, "Modaliases: ").to_uppercase();
        cards
            .iter()
            .all(|id| aliases.contains(&format!("V000010DED0000{id:04X}")))
    });
    Ok(listing
        .filter_map(|stanza| Some(Version::leading(output::field(stanza, "Version: "))?.major()))
        .collect())
}
