//! Reading what apt prints. `tests/recorded` has real samples.

use std::collections::BTreeMap;

use super::super::resolution::{Incoming, Resolution};
use super::pins::SWITCH_PRIORITY;
use crate::download::Remote;
use crate::machine::Needs;

/// From lines such as `Inst name [old] (new Origin [arch])`, which has no old version for a new package.
pub fn changes(simulation: &[String]) -> Resolution {
    let mut resolution = Resolution::default();
    for line in simulation {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["Remv" | "Purg", name, ..] => resolution.removals.push(name.into()),
            ["Inst", name, next, ..] => {
                let version = line
                    .split_once('(')
                    .and_then(|(_, rest)| rest.split(' ').next())
                    .unwrap_or_default();
                let is_new = next.starts_with('(');
                resolution.incoming.push(Incoming {
                    name: name.into(),
                    version: version.into(),
                    is_new,
                    ..Incoming::default()
                });
            }
            _ => {}
        }
    }
    resolution
}

/// `'https://host/./a_1.0_amd64.deb' a_1%3a1.0_amd64.deb 20672 SHA256:f349...`
pub fn remote(line: &str) -> Option<Remote> {
    let mut words = line.strip_prefix('\'')?.split(' ');
    let url = words.next()?.trim_end_matches('\'');
    let name = words.next().filter(|name| !name.contains('/'))?;
    let size = words.next()?;
    let sha256 = words
        .next()
        .and_then(|hash| hash.strip_prefix("SHA256:"))
        .unwrap_or_default();
    Some(Remote {
        url: url.into(),
        size: size.parse().ok()?,
        sha256: sha256.into(),
        target: name.into(),
        ..Remote::default()
    })
}

/// From `apt-cache policy`, which gives `name:` and then a line such as `     580.95.05-1 1001` for each version.
pub fn with_switch_priority(policy: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    let mut current = "";
    for line in policy {
        if !line.starts_with(' ') {
            current = line.trim_end_matches(':');
        } else if line.ends_with(&format!(" {SWITCH_PRIORITY}")) {
            names.push(current.to_owned());
        }
    }
    names
}

/// From `pmstatus:NAME:PERCENT:Unpacking NAME (amd64)`: the package, how many of its two phases are done, and the words.
pub fn progress(line: &str) -> Option<(String, usize, String)> {
    let (_, message) = line
        .strip_prefix("pmstatus:")?
        .rsplit_once(':')
        .filter(|(_, message)| message.contains(' '))
        .or(line.split_once(':'))?;
    let name = line.split(':').nth(1)?;
    let phases = match message.split(' ').next()? {
        "Installed" | "Removed" => 2,
        "Configuring" | "Installing" => 1,
        _ => 0,
    };
    Some((name.into(), phases, message.into()))
}

/// From `apt-cache madison`: `name | version | source`.
pub fn versions(lines: &[String]) -> BTreeMap<String, Vec<String>> {
    let mut versions: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for line in lines {
        if let [name, version, _] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] {
            versions
                .entry(name.into())
                .or_default()
                .push(version.into());
        }
    }
    versions
}

/// From `apt-cache show`, whose stanzas have their fields in any order.
pub fn needs(lines: &[String]) -> Needs {
    let mut needs = Needs::new();
    for stanza in stanzas(lines) {
        let field = |name| field(stanza, name);
        let relations = field("Depends: ").split(',').filter_map(lowest_version);
        needs.insert(
            format!("{}={}", field("Package: "), field("Version: ")),
            relations.collect(),
        );
    }
    needs
}

/// What `apt-cache show` prints, a package at a time.
pub fn stanzas(lines: &[String]) -> impl Iterator<Item = &[String]> {
    let all = lines.chunk_by(|_, next| !next.starts_with("Package: "));
    all.filter(|stanza| stanza[0].starts_with("Package: "))
}

/// Empty if it has none. `name` ends with its colon and space.
pub fn field<'a>(stanza: &'a [String], name: &str) -> &'a str {
    let mut values = stanza.iter().filter_map(|line| line.strip_prefix(name));
    values.next().unwrap_or_default()
}

/// `name (>= 1.2)` as its name and its lowest version, which is empty if it has none.
fn lowest_version(relation: &str) -> Option<(String, String)> {
    let words: Vec<&str> = relation
        .split([' ', '(', ')'])
        .filter(|word| !word.is_empty())
        .collect();
    match words[..] {
        [name, ">=" | "=", version, ..] => Some((name.into(), version.into())),
        [name, ..] => Some((name.into(), String::new())),
        [] => None,
    }
}

/// From `apt-cache show`, in bytes.
pub fn installed_sizes(lines: &[String]) -> BTreeMap<String, u64> {
    let mut sizes = BTreeMap::new();
    let mut name = "";
    for line in lines {
        match line.split_once(": ") {
            Some(("Package", value)) => name = value,
            Some(("Installed-Size", kibibytes)) => {
                sizes.insert(
                    name.into(),
                    kibibytes.parse::<u64>().unwrap_or(0).saturating_mul(1024),
                );
            }
            _ => {}
        }
    }
    sizes
}

pub struct FailedSource {
    /// After a redirect, this is not the address of the source.
    pub address: String,
    pub words: String,
}

/// From `apt-get update`: `Err:3 https://host/path InRelease`, with the cause indented on the next line.
pub fn failed_sources(lines: &[String]) -> Vec<FailedSource> {
    let mut failures = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some(address) = line
            .strip_prefix("Err:")
            .and_then(|rest| rest.split(' ').nth(1))
        else {
            continue;
        };
        let cause = lines.get(index + 1).filter(|next| next.starts_with(' '));
        let words = [line]
            .into_iter()
            .chain(cause)
            .map(|line| format!("\n  {}", line.trim()))
            .collect();
        failures.push(FailedSource {
            address: address.into(),
            words,
        });
    }
    failures
}
