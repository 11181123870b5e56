//! A component's own dnf repository, at the path that NVIDIA's instructions for it use.

use crate::catalog::OwnSource;
use crate::packages::own_source::{install_key, write_entry};
use crate::steps::{Plan, SigningKey, Target};

pub fn add(target: &Target, source: &OwnSource, key: SigningKey) -> Plan {
    let OwnSource { name, site, .. } = source;
    let key_path = format!("/etc/pki/rpm-gpg/RPM-GPG-KEY-{name}");
    // NVIDIA signs this repository's index, which has the checksum of every package.
    let entry = format!(
        "[{name}]\nname={name}\nbaseurl={site}/stable/rpm/$basearch\nenabled=1\nrepo_gpgcheck=1\ngpgcheck=0\ngpgkey=file://{key_path}\n"
    );

    let mut plan = install_key(source, key, key_path);
    let path = format!("/etc/yum.repos.d/{name}.repo");
    plan.append(write_entry(target, source, &path, entry));
    plan
}
