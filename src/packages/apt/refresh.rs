//! `apt-get update`, and which sources failed in it. Its exit status does not tell: it is 0 when a server is down.

use std::path::PathBuf;

use super::output;
use super::output::FailedSource;
use super::tool::{AptTool, LISTS, with_partial};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::packages::Workspace;
use crate::packages::retry::retry_while_out_of_step;
use crate::session::process::Ran;
use crate::session::{Session, stall};
use crate::words;

/// Refreshes the lists. Only the source at `ours` has to answer; the others that fail are returned.
pub fn update(apt: &AptTool, session: &Session, ours: Option<&str>) -> Result<Vec<String>> {
    let lists = apt
        .folder(&session.host, "Dir::State::Lists")
        .unwrap_or(LISTS.into());
    retry_while_out_of_step(session, || {
        let ran = session.download(
            &apt.command("apt-get", words!["update"]),
            &with_partial(&lists),
        )?;
        let refresh = Refresh {
            configured: source_addresses(apt, session, &["--no-release-info"])?,
            with_index: source_addresses(apt, session, &[])?,
            unfinished: session.host.list(lists.join("partial")),
            ran,
        };
        refresh.outcome(ours)
    })
}

fn source_addresses(apt: &AptTool, session: &Session, options: &[&str]) -> Result<Vec<String>> {
    let mut question = words![
        "indextargets",
        "--format",
        "$(REPO_URI)",
        "Created-By: Packages"
    ];
    question.extend(options.iter().map(ToString::to_string));
    let ran = session.ask(&apt.command("apt-get", question))?;
    Ok(ran
        .lines
        .into_iter()
        .filter(|line| line.contains(":/") && !line.contains(' '))
        .collect())
}

/// The source file, and apt's words about it, that stop it from reading any source at all.
pub fn unreadable_source(
    apt: &AptTool,
    session: &Session,
    workspace: &Workspace,
) -> Result<Option<(PathBuf, String)>> {
    let ran = session.ask(&apt.command("apt-get", words!["--print-uris", "update"]))?;
    let folder = workspace.sources().to_string_lossy().into_owned();
    let culprit = |line: &String| {
        let named = line
            .split(' ')
            .find(|word| word.starts_with(&folder))
            .map(PathBuf::from);
        let file = named.or_else(|| {
            last_file_with(
                &session.host,
                &folder,
                line.split("regarding source ").nth(1)?,
            )
        })?;
        Some((file, line.replace(&format!("{folder}/"), "")))
    };
    Ok(ran
        .lines
        .iter()
        .filter(|line| !ran.succeeded && line.starts_with("E: "))
        .find_map(culprit))
}

/// Of two entries that name different keys for one address, apt gives only that address.
fn last_file_with(host: &Host, folder: &str, clash: &str) -> Option<PathBuf> {
    let address = clash.split(' ').next()?.trim_end_matches('/');
    let has_it = |path: &String| host.read(path).is_some_and(|text| text.contains(address));
    let files: Vec<String> = host.paths_in(folder).into_iter().filter(has_it).collect();
    files.get(1..)?.last().map(PathBuf::from)
}

struct Refresh {
    ran: Ran,
    /// The address of every source.
    configured: Vec<String>,
    /// The sources whose index is there now.
    with_index: Vec<String>,
    /// The files that apt left half downloaded.
    unfinished: Vec<String>,
}

impl Refresh {
    /// The other sources that failed, or else the complaint about the one at `ours`.
    fn outcome(&self, ours: Option<&str>) -> Result<Result<Vec<String>, String>> {
        let failures = output::failed_sources(&self.ran.lines);
        if let Some(complaint) = ours.and_then(|ours| self.complaint_about(ours, &failures)) {
            return Ok(Err(complaint));
        }
        let mut others: Vec<String> = failures
            .iter()
            .map(|failure| failure.address.clone())
            .collect();
        if self.ran.has_stalled {
            others.extend(
                self.configured
                    .iter()
                    .filter(|address| self.was_waited_for(address))
                    .cloned(),
            );
        } else if !self.ran.succeeded && others.is_empty() && ours.is_none() {
            return Err(self.ran.failure());
        }
        Ok(Ok(others))
    }

    fn complaint_about(&self, ours: &str, failures: &[FailedSource]) -> Option<String> {
        let is_ours = |address: &str| place(address).contains(&place(ours));
        if let Some(failure) = failures.iter().find(|failure| is_ours(&failure.address)) {
            return Some(failure.words.clone());
        }
        if self.with_index.iter().any(|address| is_ours(address)) {
            return None;
        }
        if self.ran.has_stalled {
            return Some(format!("\n  {ours}: {}", stall::CAUSE));
        }
        let is_configured = |failure: &&FailedSource| {
            self.configured
                .iter()
                .any(|own| place(own) == place(&failure.address))
        };
        Some(
            match failures.iter().find(|failure| !is_configured(failure)) {
                Some(redirected) => format!(
                    "\n  {ours} redirects to another address{}",
                    redirected.words
                ),
                None => format!("\n  {ours}{}", self.ran.complaint()),
            },
        )
    }

    fn was_waited_for(&self, address: &str) -> bool {
        let file_prefix = place(address).replace('/', "_");
        let has_answered = self.ran.mentions(&[&place(address)]);
        !has_answered
            || self
                .unfinished
                .iter()
                .any(|name| name.starts_with(&file_prefix))
    }
}

/// Without the scheme, the login and the final slash, each of which apt prints in some places only.
fn place(address: &str) -> String {
    let rest = address.split_once(":/").map_or(address, |(_, rest)| rest);
    rest.rsplit('@')
        .next()
        .unwrap_or(rest)
        .trim_matches('/')
        .to_owned()
}
