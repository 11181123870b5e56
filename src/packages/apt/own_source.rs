//! A component's own apt repository, at the paths that NVIDIA's instructions for it use.

use super::pins;
use crate::base::paths;
use crate::catalog::OwnSource;
use crate::steps::{Action, HEADER, Plan, Scope, SigningKey, Target};

pub fn add(
    target: &Target,
    OwnSource { name, site, .. }: &OwnSource,
    key: SigningKey,
    packages: &[&String],
) -> Plan {
    let key_path = format!("/usr/share/keyrings/{name}-keyring.gpg");
    let entry = format!("deb [signed-by={key_path}] {site}/stable/deb/$(ARCH) /\n");
    let host = site.split('/').nth(2).unwrap_or_default();
    let preference = format!("{HEADER}\n{}", pins::preferring_host(packages, host));

    let reason = "It is trusted only if it matches the pinned fingerprint.";
    let action = Action::InstallKey {
        key,
        path: key_path,
    };
    let mut plan = Plan::of_step(
        Scope::Component,
        format!("Install the signing key of {host}"),
        reason,
        action,
    );
    plan.append(target.write_file(
        Scope::Component,
        &format!("Prefer the packages of {host}"),
        "",
        &paths::pin(name),
        preference,
    ));
    let reason = "NVIDIA's CUDA repository has no release of it that is new enough.";
    let path = format!("/etc/apt/sources.list.d/{name}.list");
    plan.append(target.write_file(
        Scope::Component,
        &format!("Add the repository at {host}"),
        reason,
        &path,
        entry,
    ));
    plan
}
