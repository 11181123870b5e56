//! What a folder that was unpacked from archives means for a request.

use super::{Context, Proposal};
use crate::base::error::{Error, Result};
use crate::machine::{Contents, Machine, Request};
use crate::steps::{Action, Plan, Scope};
use crate::stored::claims::Scrutiny;
use crate::stored::receipt::{
    Held, Receipt, {self},
};

impl Context {
    /// What `prefix` was installed with, which the options default to. A fault in its record is reported when it is used.
    pub fn earlier_choices(&self, prefix: &str) -> Option<Contents> {
        if self.recorded.is_some() || self.description.os.is_some() {
            return None;
        }
        Some(Receipt::read(&self.host, prefix).ok()??.contents)
    }

    pub(super) fn in_prefix(&self, machine: &Machine, request: &Request) -> Result<Option<Held>> {
        let Some(prefix) = &request.prefix else {
            return Ok(None);
        };
        if machine.is_elsewhere {
            return Ok(None);
        }
        receipt::read_for_writing(&self.host, prefix)?
            .map(|receipt| receipt.held(&self.host, prefix))
            .transpose()
    }

    pub fn uninstall_prefix(&self, machine: &Machine, prefix: &str) -> Result<Proposal> {
        let mut plan = Plan::default();
        if receipt::has_something_of_ours(&self.host, prefix)? {
            plan.push(
                Scope::Prefix,
                format!("Remove {prefix}"),
                "Only the files that were unpacked there and have not changed since, and any unfinished downloads.",
                Action::RemoveUnpacked { folder: prefix.into() },
            );
        } else if receipt::claims(&self.host, prefix, None)?
            .survey_for_writing(Scrutiny::Quick)
            .is_err()
        {
            return Err(not_a_prefix(prefix));
        }
        Ok(self.steps("Remove what cuda-wizard added", machine, plan))
    }
}

/// What the prefix holds stays, like any working install. Naming a cuDNN alone keeps the toolkit.
pub(super) fn keeping_versions(request: &Request, held: Option<&Held>) -> Request {
    let mut request = request.clone();
    let Some(Held { contents, .. }) = held else {
        return request;
    };
    if request.cuda.is_some() || request.latest || !request.frameworks.is_empty() {
        return request;
    }
    request.cuda = contents.toolkit;
    if !request.without_cudnn {
        request.cudnn = request.cudnn.or(contents.cudnn);
    }
    request
}

pub fn not_a_prefix(prefix: &str) -> Error {
    Error::refused(format!("{prefix} was not installed by cuda-wizard"))
        .hint("name the folder that was given to `--prefix`")
}
