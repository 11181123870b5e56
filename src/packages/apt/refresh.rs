//! Which sources failed in an `apt-get update`. Its exit status does not tell: it is 0 when a server is down.

use super::output;
use super::output::FailedSource;
use crate::base::error::Result;
use crate::session::process::Ran;
use crate::session::stall;

pub struct Refresh {
    pub ran: Ran,
    /// The address of every source.
    pub configured: Vec<String>,
    /// Those whose index is there now.
    pub with_index: Vec<String>,
    /// The files that apt left half downloaded.
    pub unfinished: Vec<String>,
}

impl Refresh {
    /// The other sources that failed, or else the complaint about the one at `ours`.
    pub fn outcome(&self, ours: Option<&str>) -> Result<Result<Vec<String>, String>> {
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
