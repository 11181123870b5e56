//! Installing part of a transaction with dnf, and putting right the reasons that this leaves.

use std::collections::BTreeMap;

use super::{Dnf, query};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::lists::without_repeats;
use crate::machine::Reason;
use crate::packages::{Incoming, PackageSyntax, Resolution};
use crate::session::Session;
use crate::session::process::OnCancel;
use crate::steps::{Package, Transaction};
use crate::words;

const MARK: &str = include_str!("../../../assets/dnf_mark.py");
const RECORDERS: [&str; 2] = [
    "/etc/dnf/plugins/snapper.conf",
    "/etc/etckeeper/etckeeper.conf",
];

/// By name and not by file, so that dnf records the repository of each package, which is the one it was resolved from.
pub fn command(whole: &Transaction, batch: &Resolution) -> Vec<String> {
    let packages = batch
        .incoming
        .iter()
        .map(|package| Package::at(&package.name, &package.version));
    let mut transaction = Transaction::of(packages.collect());
    let mut options = words!["--disablerepo=*", "--setopt=install_weak_deps=False"];
    for repository in without_repeats(batch.files.iter().map(|file| &file.repository)) {
        let is_from_there = |package: &&Incoming| {
            batch
                .file_of(package)
                .is_some_and(|file| file.repository == *repository)
        };
        let names: Vec<&str> = batch
            .incoming
            .iter()
            .filter(is_from_there)
            .map(|package| package.name.as_str())
            .collect();
        options.extend([
            format!("--enablerepo={repository}"),
            format!("--setopt={repository}.includepkgs={}", names.join(",")),
            format!("--setopt={repository}.metadata_expire=-1"),
        ]);
    }
    transaction.options = [whole.options.clone(), options].concat();
    Dnf.command(&transaction)
}

pub fn mark(session: &Session, reasons: &BTreeMap<String, Reason>) -> Result<()> {
    let command = query::python_command(&session.host, MARK, serde_json::to_string(reasons)?)?;
    session
        .run_unlogged(&command, OnCancel::Finish)?
        .or_fail()
        .map(drop)
}

pub fn has_recording_plugin(host: &Host) -> bool {
    RECORDERS.iter().any(|settings| host.exists(settings))
}
