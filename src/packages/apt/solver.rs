//! Asking apt what a transaction would do.

use super::tool::AptTool;
use super::{Apt, database, details, output};
use crate::base::error::{Error, Result};
use crate::download::Remote;
use crate::machine::versions_of;
use crate::packages::{PackageSyntax, Relations, Resolution};
use crate::session::Session;
use crate::session::process::Ran;
use crate::steps::{Package, Transaction};
use crate::words;

/// Puts the transaction's own pin in force, and settles which of the packages to replace have a successor.
pub fn prepare(
    apt: &AptTool,
    session: &Session,
    transaction: &Transaction,
) -> Result<(AptTool, Transaction)> {
    let mut transaction = transaction.clone();
    let Some(pin) = transaction.pin.take() else {
        return Ok((apt.clone(), transaction));
    };
    let host = &session.host;
    let preferences = format!(
        "{pin}\n{}",
        host.read(super::files::PREFERENCES).unwrap_or_default()
    );
    let file = host.temp_file_in(host.temp_root(), preferences)?;
    let apt = AptTool {
        pin: Some(file.into()),
        ..apt.clone()
    };

    let replaced = std::mem::take(&mut transaction.replace);
    if !replaced.is_empty() {
        let question = [
            configuration_of(&transaction),
            words!["policy"],
            replaced.clone(),
        ]
        .concat();
        let successors = output::with_switch_priority(
            &session
                .ask(&apt.command("apt-cache", question))?
                .or_fail()?
                .lines,
        );
        let (moving, leaving): (Vec<_>, Vec<_>) = replaced
            .into_iter()
            .partition(|name| successors.contains(name));
        transaction.may_remove.extend(moving.iter().cloned());
        transaction
            .install
            .extend(moving.into_iter().map(Package::named));
        transaction.remove.extend(leaving);
    }
    Ok((apt, transaction))
}

pub fn resolve(apt: &AptTool, session: &Session, transaction: &Transaction) -> Result<Resolution> {
    // Each question has apt load its cache and resolve anew, so they are asked side by side.
    std::thread::scope(|scope| {
        let files = scope.spawn(|| files(apt, session, transaction));
        let mut resolution = simulate(apt, session, transaction)?;
        describe(apt, session, &mut resolution, transaction)?;
        resolution.files = files
            .join()
            .map_err(|_| Error::failed("asking apt crashed"))??;
        Ok(resolution)
    })
}

/// One question is enough where apt chooses only versions that are `known` from an earlier answer.
pub fn resolve_again(
    apt: &AptTool,
    session: &Session,
    transaction: &Transaction,
    known: &Resolution,
) -> Result<Resolution> {
    let mut resolution = simulate(apt, session, transaction)?;
    describe(apt, session, &mut resolution, transaction)?;
    let known_files = resolution
        .incoming
        .iter()
        .map(|package| known.file_of(package).cloned());
    resolution.files = match known_files.collect() {
        Some(files) => files,
        None => files(apt, session, transaction)?,
    };
    Ok(resolution)
}

fn simulate(apt: &AptTool, session: &Session, transaction: &Transaction) -> Result<Resolution> {
    let simulated = ask_about(apt, session, transaction, words!["--simulate"])?;
    if !simulated.succeeded {
        return Err(unresolvable(apt, session, transaction, &simulated));
    }
    Ok(output::changes(&simulated.lines))
}

fn unresolvable(
    apt: &AptTool,
    session: &Session,
    transaction: &Transaction,
    simulated: &Ran,
) -> Error {
    let refusal = Error::refused(format!(
        "apt cannot resolve the packages:{}",
        simulated.complaint()
    ));
    let held = holds_in_the_way(apt, session, transaction).unwrap_or_default();
    if held.is_empty() && transaction.driver_branch.is_some() && lacks_contrib(apt, session) {
        return refusal.hint(
            "NVIDIA's driver may need packages from Debian's `contrib`, which is off here. Add `contrib` after `main` in Debian's entry in /etc/apt/sources.list or /etc/apt/sources.list.d, then run this again",
        );
    }
    if held.is_empty() {
        return refusal
            .hint("a pin or a half-installed package is the usual cause; `cuda-wizard doctor` may show which");
    }
    refusal.hint(format!(
        "a hold blocks this; remove it with `sudo apt-mark unhold {}`, then run this again",
        held.join(" ")
    ))
}

/// Whether apt has Debian's lists, but none of its `contrib`.
fn lacks_contrib(apt: &AptTool, session: &Session) -> bool {
    let Ok(policy) = session.ask(&apt.command("apt-cache", words!["policy"])) else {
        return false;
    };
    let has = |release: &str, field: &str| release.split([' ', ',']).any(|found| found == field);
    let debians = || policy.lines.iter().filter(|line| has(line, "o=Debian"));
    debians().next().is_some() && !debians().any(|release| has(release, "c=contrib"))
}

/// The held packages that would change, if the transaction resolves once they may.
fn holds_in_the_way(
    apt: &AptTool,
    session: &Session,
    transaction: &Transaction,
) -> Result<Vec<String>> {
    let question = words![
        "--simulate",
        "--ignore-hold",
        "--allow-change-held-packages"
    ];
    // The toolkit has a pin only to match the held packages.
    let apt = AptTool {
        pin: if transaction.is_main {
            None
        } else {
            apt.pin.clone()
        },
        ..apt.clone()
    };
    let changes = output::changes(&ask_about(&apt, session, transaction, question)?.lines);
    let is_changed = |name: &String| {
        changes.removals.contains(name)
            || changes.incoming.iter().any(|package| package.name == *name)
    };
    let packages = database::read(&session.host, Relations::Skip)?.into_iter();
    Ok(packages
        .filter(|package| package.is_held)
        .map(|package| package.name)
        .filter(is_changed)
        .collect())
}

/// What it would download; nothing if it cannot be resolved.
fn files(apt: &AptTool, session: &Session, transaction: &Transaction) -> Result<Vec<Remote>> {
    let listed = ask_about(
        apt,
        session,
        transaction,
        words!["-qq", "--print-uris", "-o", "Acquire::ForceHash=SHA256"],
    )?;
    Ok(listed
        .lines
        .iter()
        .filter_map(|line| output::remote(line))
        .collect())
}

fn ask_about(
    apt: &AptTool,
    session: &Session,
    transaction: &Transaction,
    mut question: Vec<String>,
) -> Result<Ran> {
    // Without `--no-remove`, so that a removal is named and not just refused.
    question.extend(
        Apt.command(transaction)
            .into_iter()
            .skip(1)
            .filter(|word| word != "--no-remove"),
    );
    session.ask(&apt.command("apt-get", question))
}

fn describe(
    apt: &AptTool,
    session: &Session,
    resolution: &mut Resolution,
    transaction: &Transaction,
) -> Result<()> {
    if resolution.incoming.is_empty() {
        return Ok(());
    }
    let config = configuration_of(transaction);
    let specs = resolution
        .incoming
        .iter()
        .map(|package| format!("{}={}", package.name, package.version))
        .collect();
    let question = [config, words!["show"], specs].concat();
    let shown = session.ask(&apt.without_pins().command("apt-cache", question))?;
    let installed = versions_of(&database::read(&session.host, Relations::Skip)?);
    details::add(resolution, &shown.lines, &installed);
    details::add_reasons(resolution, transaction);
    Ok(())
}

/// The options that point apt at a bundle, which `apt-cache` needs too.
fn configuration_of(transaction: &Transaction) -> Vec<String> {
    transaction
        .options
        .iter()
        .skip_while(|option| *option != "-c")
        .take(2)
        .cloned()
        .collect()
}
