//! A component's own dnf repository, at the path that NVIDIA's instructions for it use.

use crate::catalog::OwnSource;
use crate::steps::{Action, Plan, Scope, SigningKey, Target};

pub fn add(target: &Target, OwnSource { name, site, .. }: &OwnSource, key: SigningKey) -> Plan {
    let key_path = format!("/etc/pki/rpm-gpg/RPM-GPG-KEY-{name}");
    // NVIDIA signs this repository's index, which has the checksum of every package.
    let entry = format!(
        "[{name}]\nname={name}\nbaseurl={site}/stable/rpm/$basearch\nenabled=1\nrepo_gpgcheck=1\ngpgcheck=0\ngpgkey=file://{key_path}\n"
    );
    let host = site.split('/').nth(2).unwrap_or_default();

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
    let reason = "NVIDIA's CUDA repository has no release of it that is new enough.";
    let path = format!("/etc/yum.repos.d/{name}.repo");
    plan.append(target.write_file(
        Scope::Component,
        &format!("Add the repository at {host}"),
        reason,
        &path,
        entry,
    ));
    plan
}
