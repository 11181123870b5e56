//! Running apt with no lists. It starts at once, and can install nothing but the files that it is given.

use super::tool::{AptTool, as_options};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::packages::Resolution;
use crate::session::Session;
use crate::session::process::OnCancel;
use crate::steps::{Package, Transaction};
use crate::words;

const NO_LISTS: [&str; 5] = [
    "Dir::Etc::SourceList=/dev/null",
    "Dir::Etc::SourceParts=/dev/null",
    "Dir::Cache::pkgcache=",
    "Dir::Cache::srcpkgcache=",
    "APT::Default-Release=",
];
const HOOKS: [&str; 3] = [
    "DPkg::Pre-Invoke",
    "DPkg::Pre-Install-Pkgs",
    "DPkg::Post-Invoke",
];
const RECORDERS: [&str; 5] = ["snapshot", "snapper", "timeshift", "zsys", "etckeeper"];

fn without_lists() -> AptTool {
    AptTool::default()
        .without_pins()
        .with(as_options(&NO_LISTS))
}

pub fn command(batch: &Resolution) -> Vec<String> {
    let files = batch
        .files
        .iter()
        .map(|file| Package::named(file.target.display().to_string()));
    without_lists().unattended(&Transaction::of(files.collect()))
}

pub fn mark_as_automatic(session: &Session, names: Vec<String>) -> Result<()> {
    let command = without_lists().command("apt-mark", [words!["auto"], names].concat());
    session.run(&command, OnCancel::Finish)?.or_fail().map(drop)
}

pub fn has_recording_hook(host: &Host) -> bool {
    let hooks = AptTool::settings(host, &HOOKS).concat().to_lowercase();
    RECORDERS.iter().any(|recorder| hooks.contains(recorder))
}
