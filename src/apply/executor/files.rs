//! What a file is to hold after a step that edits it.

use crate::base::error::{Error, Result};
use crate::base::host::{Host, sha256};
use crate::steps::{Edit, apply_edits};

/// `expected` is the SHA-256 of the file that the edits were planned for.
pub fn edited(host: &Host, path: &str, expected: &str, edits: &[Edit]) -> Result<Vec<u8>> {
    let original = host.bytes(path)?;
    if sha256(&original) != expected {
        return Err(
            Error::failed(format!("{path} has changed since the plan was made")).hint("try again"),
        );
    }
    Ok(apply_edits(&original, edits))
}

pub fn with_setting(host: &Host, path: &str, line: &str) -> Result<Vec<u8>> {
    let text = format!("{line}\n");
    Ok(apply_edits(
        &present_bytes(host, path)?,
        &[Edit::Append { text }],
    ))
}

pub fn with_lines(host: &Host, path: &str, add: &[String], remove: &[String]) -> Result<Vec<u8>> {
    let is_listed = |line: &[u8]| {
        add.iter()
            .chain(remove)
            .any(|listed| listed.as_bytes() == line.trim_ascii())
    };
    let kept: Vec<u8> = present_bytes(host, path)?
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| !is_listed(line))
        .flatten()
        .copied()
        .collect();
    let text = add.iter().map(|line| format!("{line}\n")).collect();
    Ok(apply_edits(&kept, &[Edit::Append { text }]))
}

fn present_bytes(host: &Host, path: &str) -> Result<Vec<u8>> {
    if !host.exists(path) {
        return Ok(Vec::new());
    }
    Ok(host.bytes(path)?)
}
