//! The arguments that dnf's commands and its queries share.

use crate::steps::{Package, Transaction};

pub const IGNORE_LOCKS: &str = "--disableplugin=versionlock";
pub const IGNORE_STREAMS: &str = "--setopt=*.module_hotfixes=True";

pub fn specs(transaction: &Transaction) -> Vec<String> {
    transaction.install.iter().map(spec).collect()
}

pub fn spec(package: &Package) -> String {
    match &package.version {
        Some(version) => format!("{}-{version}", package.name),
        None => package.name.clone(),
    }
}
