//! What keeps a package from moving. apt's pins and holds, and dnf's locks, excludes and streams, all take this one form.

use regex::Regex;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// For each version of a package, the first rule that matches gives its priority. The highest priority wins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// Patterns of names.
    pub packages: Vec<String>,
    pub versions: Selects,
    pub priority: i32,
    pub holder: Holder,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selects {
    Matching(String),
    Installed,
    FromNvidia,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    Wizard,
    /// NVIDIA's package for that, which a switch of driver replaces.
    PinningPackage,
    /// With the file or command that made the rule.
    Owner(String),
}

/// A package's way from one version to another.
#[derive(Clone, Copy)]
pub struct Upgrade<'a> {
    pub package: &'a str,
    pub installed: &'a str,
    pub next: &'a str,
    pub is_from_nvidia: bool,
}

impl Rule {
    pub const NEVER: i32 = -1;
    pub const ORDINARY: i32 = 500;
    pub const ONLY: i32 = 1000;
    /// What apt gives an installed version whose whole source ranks lower.
    const INSTALLED: i32 = 100;

    pub fn new(packages: Vec<String>, versions: &str, priority: i32, holder: Holder) -> Self {
        Self {
            packages,
            versions: Selects::Matching(versions.into()),
            priority,
            holder,
        }
    }

    pub fn covers(&self, package: &str) -> bool {
        let mut patterns = self.packages.iter();
        patterns.any(|pattern| matches(pattern, package))
    }

    /// A general rule ranks a whole source, and counts only where no other rule does.
    pub fn is_general(&self) -> bool {
        self.packages == ["*"] && self.versions == Selects::FromNvidia
    }

    fn selects(&self, upgrade: Upgrade, version: &str) -> bool {
        match &self.versions {
            Selects::Matching(pattern) => matches(pattern, version),
            Selects::Installed => version == upgrade.installed,
            Selects::FromNvidia => upgrade.is_from_nvidia,
        }
    }
}

/// The rule for which an upgrade would not take `upgrade`. `others` are the package's other versions on offer.
pub fn rule_against<'r>(rules: &[&'r Rule], upgrade: Upgrade, others: &[&str]) -> Option<&'r Rule> {
    let mut rules = rules.to_vec();
    rules.retain(|rule| rule.covers(upgrade.package));
    let rank = |version: &str| {
        let rule = rules
            .iter()
            .copied()
            .find(|rule| rule.selects(upgrade, version));
        let priority = match rule {
            Some(rule) if rule.is_general() && version == upgrade.installed => {
                rule.priority.max(Rule::INSTALLED)
            }
            Some(rule) => rule.priority,
            None => Rule::ORDINARY,
        };
        (priority, rule)
    };
    let (priority, own_rule) = rank(upgrade.next);
    if priority <= 0 {
        return own_rule;
    }
    let rivals = others.iter().chain([&upgrade.installed]);
    let (highest, rivals_rule) = rivals
        .map(|version| rank(version))
        .max_by_key(|(priority, _)| *priority)?;
    if highest <= priority {
        return None;
    }
    rivals_rule
        .filter(|_| highest > Rule::ORDINARY)
        .or(own_rule)
}

/// apt takes a glob, or a regular expression between slashes.
fn matches(pattern: &str, text: &str) -> bool {
    match pattern
        .strip_prefix('/')
        .and_then(|rest| rest.strip_suffix('/'))
    {
        Some(expression) => {
            Regex::new(expression).is_ok_and(|expression| expression.is_match(text))
        }
        None if pattern.contains('[') => {
            glob::Pattern::new(&pattern.replace("[^", "[!")).is_ok_and(|glob| glob.matches(text))
        }
        None => WildMatch::new(pattern).matches(text),
    }
}
