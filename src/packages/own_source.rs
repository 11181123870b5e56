//! The steps that add a component's own repository, as far as they are the same for every manager.

use crate::catalog::OwnSource;
use crate::steps::{Action, Plan, Scope, SigningKey, Target};

pub fn host_of(source: &OwnSource) -> &str {
    source.site.split('/').nth(2).unwrap_or_default()
}

pub fn install_key(source: &OwnSource, key: SigningKey, path: String) -> Plan {
    Plan::of_step(
        Scope::Component,
        format!("Install the signing key of {}", host_of(source)),
        "The key is trusted only if it matches the pinned fingerprint.",
        Action::InstallKey { key, path },
    )
}

pub fn write_entry(target: &Target, source: &OwnSource, path: &str, entry: String) -> Plan {
    target.write_file(
        Scope::Component,
        &format!("Add the repository at {}", host_of(source)),
        "NVIDIA's CUDA repository has no release of it that is new enough.",
        path,
        entry,
    )
}
