//! What a folder that was unpacked from archives means for a request.

use super::{Context, Proposal};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::choose::Request;
use crate::machine::Machine;
use crate::plan::{Action, Plan, Scope};
use crate::stored::receipt::{self, Contents, Receipt};

impl Context {
    pub(super) fn in_prefix(&self, machine: &Machine, request: &Request) -> Result<Option<Contents>> {
        let Some(prefix) = request.prefix.as_ref().filter(|_| !machine.is_elsewhere) else { return Ok(None) };
        receipt::require_ours_or_empty(&self.host, prefix)?;
        Ok(Receipt::read(&self.host, prefix).map(|receipt| receipt.contents))
    }

    pub fn uninstall_prefix(&self, machine: &Machine, prefix: &str) -> Result<Proposal> {
        let mut plan = Plan::default();
        match Receipt::read(&self.host, prefix) {
            Some(_) => plan.push(
                Scope::Prefix,
                format!("Remove {prefix}"),
                "Only the files that were unpacked there.",
                Action::RemoveUnpacked { folder: prefix.into() },
            ),
            None if self.host.list(prefix).is_empty() => {}
            None => return Err(not_a_prefix(prefix)),
        }
        Ok(self.steps("Remove what cuda-wizard added", machine, plan))
    }
}

/// What the prefix holds stays, like any working install.
pub(super) fn keeping_versions(request: &Request, held: Option<&Contents>) -> Request {
    match held.filter(|_| !request.names_versions()) {
        Some(held) => {
            Request { cuda: held.toolkit, cudnn: held.cudnn.filter(|_| !request.without_cudnn), ..request.clone() }
        }
        None => request.clone(),
    }
}

/// Those of `folders` that hold something of ours.
pub(super) fn removable(host: &Host, folders: &[String]) -> Result<Vec<String>> {
    Ok(folders.iter().filter(|folder| Receipt::read(host, folder).is_some()).cloned().collect())
}

pub fn not_a_prefix(prefix: &str) -> Error {
    Error::refused(format!("{prefix} was not installed by cuda-wizard"))
        .hint("name the folder that was given to `--prefix`")
}
