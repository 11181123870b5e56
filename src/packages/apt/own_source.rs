//! A component's own apt repository, at the paths that NVIDIA's instructions for it use.

use super::{files, pins};
use crate::catalog::OwnSource;
use crate::packages::own_source::{host_of, install_key, write_entry};
use crate::steps::{HEADER, Plan, Scope, SigningKey, Target};

pub fn add(target: &Target, source: &OwnSource, key: SigningKey, packages: &[&String]) -> Plan {
    let OwnSource { name, site, .. } = source;
    let key_path = format!("/usr/share/keyrings/{name}-keyring.gpg");
    let entry = format!("deb [signed-by={key_path}] {site}/stable/deb/$(ARCH) /\n");
    let host = host_of(source);
    let preference = format!("{HEADER}\n{}", pins::preferring_host(packages, host));

    let mut plan = install_key(source, key, key_path);
    plan.append(target.write_file(
        Scope::Component,
        &format!("Prefer the packages of {host}"),
        "",
        &files::pin(name),
        preference,
    ));
    let path = format!("/etc/apt/sources.list.d/{name}.list");
    plan.append(write_entry(target, source, &path, entry));
    plan
}
