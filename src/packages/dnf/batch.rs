//! Installing part of a transaction with dnf, and putting right the reasons that this leaves.

use std::collections::BTreeMap;

use super::{Dnf, query};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::machine::Reason;
use crate::packages::{PackageSyntax, Resolution};
use crate::session::Session;
use crate::session::process::OnCancel;
use crate::steps::{Package, Transaction};
use crate::words;

const MARK: &str = include_str!("../../../assets/dnf_mark.py");
const RECORDERS: [&str; 2] = [
    "/etc/dnf/plugins/snapper.conf",
    "/etc/etckeeper/etckeeper.conf",
];

/// By name and not by file, so that dnf records the repository of each package.
pub fn command(whole: &Transaction, batch: &Resolution) -> Vec<String> {
    let packages = batch
        .incoming
        .iter()
        .map(|package| Package::at(&package.name, &package.version));
    let mut transaction = Transaction::of(packages.collect());
    let names: Vec<&str> = batch
        .incoming
        .iter()
        .map(|package| package.name.as_str())
        .collect();
    let nothing_else = words![
        format!("--setopt=*.includepkgs={}", names.join(",")),
        "--setopt=*.metadata_expire=-1",
        "--setopt=install_weak_deps=False"
    ];
    transaction.options = [whole.options.clone(), nothing_else].concat();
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
