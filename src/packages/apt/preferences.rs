//! Reading apt's preferences, whoever wrote them.

use super::files;
use crate::base::host::Host;
use crate::base::text::printable;
use crate::catalog::{Cuda, Version};
use crate::machine::{Holder, InstalledPackage, Machine, Product, Rule, Selects, Setup};
use crate::packages::sections::{Section, stanzas};
use crate::steps::HEADER;
use crate::words;

const OF_PINNING_PACKAGE: &str = "/etc/apt/preferences.d/nvidia-driver-pin";
const ANY_SOURCE: [&str; 3] = ["*", "o=*", "\"*\""];

pub fn read(host: &Host, packages: &[&InstalledPackage], setup: &mut Setup) {
    let parts = host
        .paths_in(files::PINS)
        .into_iter()
        .filter(|path| is_read_by_apt(path));
    let mut rules = Vec::new();
    for path in [files::PREFERENCES.into()].into_iter().chain(parts) {
        let text = host.read(&path).unwrap_or_default();
        let holder = if path.starts_with(&files::pin("")) && text.starts_with(HEADER) {
            setup.pin_texts.insert(path, text.clone());
            Holder::Wizard
        } else if path == OF_PINNING_PACKAGE {
            Holder::PinningPackage
        } else {
            Holder::Owner(printable(&path))
        };
        rules.extend(
            stanzas(&text)
                .iter()
                .filter_map(|stanza| rule(stanza, &holder)),
        );
    }
    for rule in &mut rules {
        name_by_source(rule, packages);
    }
    rules.retain(|rule| packages.iter().any(|package| rule.covers(&package.name)));
    rules.sort_by_key(Rule::is_general);
    setup.pins = Some(rules);

    let exact_in = |(_, text): (&String, &String)| exact_version_in(text);
    let texts = || setup.pin_texts.iter();
    let of_toolkits = texts().filter(|(path, _)| path.starts_with(&files::pin("cuda-")));
    setup.held_toolkits = of_toolkits.filter_map(exact_in).collect();
    setup.held_driver = texts()
        .find(|(path, _)| *path == files::DRIVER_PIN)
        .and_then(exact_in);
}

/// A pattern such as `src:nvidia-graphics-drivers` becomes the names of the packages that were built from it.
fn name_by_source(rule: &mut Rule, packages: &[&InstalledPackage]) {
    let sources: Vec<String> = rule
        .packages
        .extract_if(.., |pattern| pattern.starts_with("src:"))
        .collect();
    let by_source = Rule {
        packages: sources
            .iter()
            .map(|pattern| pattern.replacen("src:", "", 1))
            .collect(),
        ..rule.clone()
    };
    let built = packages
        .iter()
        .filter(|package| by_source.covers(package.source.as_ref().unwrap_or(&package.name)));
    rule.packages
        .extend(built.map(|package| package.name.clone()));
}

/// apt passes over backups, and any other name with an ending but `.pref`.
fn is_read_by_apt(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
    is_plain && (!name.contains('.') || name.ends_with(".pref"))
}

/// `None` also for a pin on someone else's source, which ranks a driver's versions from there all alike.
fn rule(stanza: &Section, holder: &Holder) -> Option<Rule> {
    let pin = stanza.value("pin")?;
    let (kind, value) = pin.split_once(char::is_whitespace)?;
    let value = value.trim();
    let versions = match kind.to_lowercase().as_str() {
        "version" => Selects::Matching(printable(value)),
        _ if value == "a=now" => Selects::Installed,
        _ if value.to_lowercase().contains("nvidia") => Selects::FromNvidia,
        _ if ANY_SOURCE.contains(&value) => Selects::Matching("*".into()),
        _ => return None,
    };
    let without_architecture = |name: &str| printable(name.trim_end_matches(":any"));
    Some(Rule {
        packages: stanza
            .value("package")?
            .split_whitespace()
            .map(without_architecture)
            .collect(),
        versions,
        priority: stanza.value("pin-priority")?.parse().ok()?,
        holder: holder.clone(),
    })
}

fn exact_version_in(text: &str) -> Option<Version> {
    text.lines().find_map(|line| {
        line.strip_prefix("Pin: version ")?
            .strip_suffix("-*")?
            .parse()
            .ok()
    })
}

pub fn rules(machine: &Machine) -> Vec<Rule> {
    let setup = &machine.setup;
    let by_hand = Holder::Owner("apt-mark hold".into());
    let held = Rule::new(setup.held_packages.clone(), "*", Rule::NEVER, by_hand);
    let pins = setup
        .pins
        .clone()
        .unwrap_or_else(|| of_named_files(machine));
    [vec![held], pins].concat()
}

/// A machine file of release 0.2.0 says only which of the wizard's files are there.
fn of_named_files(machine: &Machine) -> Vec<Rule> {
    let setup = &machine.setup;
    let branch = machine
        .driver
        .version
        .map(|version| format!("{}.*", version.major()));
    let release = setup.held_driver.map(|release| format!("{release}-*"));
    let mut kept = vec![(Product::Driver, "*nvidia*".to_owned(), release.or(branch))];
    for cudnn in &machine.cudnn {
        let versions = format!("{}*", cudnn.version);
        kept.push((
            Product::Cudnn(cudnn.version.major()),
            cudnn.source.clone(),
            Some(versions),
        ));
    }
    for update in &setup.held_toolkits {
        let cuda = Cuda::from(*update);
        kept.push((
            Product::Toolkit(cuda),
            cuda.package("cuda-*"),
            Some(format!("{update}-*")),
        ));
    }
    let build = machine
        .packages
        .get("libnccl2")
        .and_then(|version| version.split_once('+'));
    let build = build.map(|(_, cuda)| format!("*+{cuda}"));
    kept.push((Product::Component("nccl".into()), "libnccl*".into(), build));

    kept.retain(|(product, ..)| setup.files.contains_key(&files::pin_of(product)));
    let rule = |(_, packages, versions): (_, String, Option<String>)| {
        Some(Rule::new(
            words![packages],
            &versions?,
            Rule::ONLY,
            Holder::Wizard,
        ))
    };
    kept.into_iter().filter_map(rule).collect()
}
