//! The files that apt and dnf read their sources from.

use crate::base::host::Host;

/// The files that apt reads its sources from, in its order.
pub fn apt_files(host: &Host) -> Vec<String> {
    let is_read = |name: &String| {
        (name.ends_with(".list") || name.ends_with(".sources"))
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-.:".contains(c))
    };
    let parts = host
        .list("/etc/apt/sources.list.d")
        .into_iter()
        .filter(is_read)
        .map(|name| format!("/etc/apt/sources.list.d/{name}"));
    std::iter::once("/etc/apt/sources.list".to_owned())
        .chain(parts)
        .filter(|path| host.exists(path))
        .collect()
}

pub fn dnf_files(host: &Host) -> Vec<String> {
    host.list("/etc/yum.repos.d")
        .into_iter()
        .filter(|name| name.ends_with(".repo"))
        .map(|name| format!("/etc/yum.repos.d/{name}"))
        .collect()
}

/// The keyrings that apt trusts for an entry with no `signed-by`.
pub fn shared_keyrings(host: &Host) -> Vec<String> {
    let parts = host
        .list("/etc/apt/trusted.gpg.d")
        .into_iter()
        .map(|name| format!("/etc/apt/trusted.gpg.d/{name}"));
    parts.chain(["/etc/apt/trusted.gpg".into()]).collect()
}
