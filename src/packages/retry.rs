//! Asking a repository again while its index and its files are out of step.

use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::session::Session;

const OUT_OF_STEP: [&str; 4] = [
    "Mirror sync in progress",
    "Hash Sum mismatch",
    "unexpected size",
    "checksum doesn't match",
];
const INDEX_BACK_OFF: [u64; 3] = [2, 5, 10];

/// Repeats `attempt` while its failure is that of a server whose index and files are out of step.
pub fn retry_while_out_of_step<T>(
    session: &Session,
    mut attempt: impl FnMut() -> Result<Result<T, String>>,
) -> Result<T> {
    let mut pauses = INDEX_BACK_OFF.iter();
    loop {
        let complaint = match attempt()? {
            Ok(answer) => return Ok(answer),
            Err(complaint) => complaint,
        };
        if ["NO_PUBKEY", "Missing key", "is not signed", "BADSIG"]
            .iter()
            .any(|sign| complaint.contains(sign))
        {
            return Err(Error::refused(format!(
                "the repository is not signed with the expected key:{complaint}"
            ))
            .hint("if this is a mirror with a key of its own, name that with `--key`"));
        }
        if !OUT_OF_STEP
            .iter()
            .any(|sign| complaint.to_lowercase().contains(&sign.to_lowercase()))
        {
            return Err(Error::failed(format!("could not read NVIDIA's repository:{complaint}"))
                .hint("check the network and any proxy, then try again. `--mirror` names another server"));
        }
        let Some(seconds) = pauses.next() else {
            return Err(Error::failed(format!("the repository's index does not match its files; this is the server's fault, not this machine's:{complaint}"))
                .hint("try again in a while. `--mirror` names another server"));
        };
        session.status(format!(
            "The repository's index does not match its files; trying again in {seconds} s"
        ));
        session.pause(Duration::from_secs(*seconds))?;
    }
}
