//! Package sources as apt and dnf write them: finding NVIDIA's entries, and changing only those.

mod edit;
pub mod parse;

use serde::{Deserialize, Serialize};

pub use edit::{Edit, apply_edits, disabling};

use crate::base::host::Host;

/// One entry that points at a CUDA repository, on NVIDIA's servers or a mirror.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    pub path: String,
    pub file_sha256: String,
    /// The first and last line of the entry, from 1.
    pub lines: (usize, usize),
    /// With any password hidden, and no final slash.
    pub url: String,
    /// Such as `ubuntu2404/x86_64`.
    pub directory: String,
    pub is_enabled: bool,
    /// A `deb-src` entry.
    pub is_source_code: bool,
    /// dnf's name for it.
    pub id: Option<String>,
    /// `signed-by` or `gpgkey`.
    pub key: Option<String>,
    /// The keys that apt would check it with.
    pub key_fingerprints: Vec<String>,
    /// Set where one deb822 stanza lists several addresses.
    pub shared: Option<SharedStanza>,
    /// dnf's `excludepkgs`, with the line that it starts on.
    pub excludes: Option<(usize, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedStanza {
    pub addresses: usize,
    pub line: usize,
    pub word: String,
}

impl Source {
    pub fn is_on_nvidia_server(&self) -> bool {
        let address = self.address();
        let host = address.split('/').nth(2).unwrap_or_default().to_ascii_lowercase();
        ["developer.download.nvidia.com", "developer.download.nvidia.cn"]
            .contains(&host.split(':').next().unwrap_or_default())
    }

    /// Where to send requests. A login is looked up again when they are sent.
    pub fn address(&self) -> String {
        self.url.replacen("://***@", "://", 1)
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.lines.0)
    }
}

/// The files that apt reads its sources from, in its order.
pub fn apt_files(host: &Host) -> Vec<String> {
    let is_read = |name: &String| {
        (name.ends_with(".list") || name.ends_with(".sources"))
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:".contains(c))
    };
    let parts = host
        .list("/etc/apt/sources.list.d")
        .into_iter()
        .filter(is_read)
        .map(|name| format!("/etc/apt/sources.list.d/{name}"));
    std::iter::once("/etc/apt/sources.list".to_owned()).chain(parts).filter(|path| host.exists(path)).collect()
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
    let parts = host.list("/etc/apt/trusted.gpg.d").into_iter().map(|name| format!("/etc/apt/trusted.gpg.d/{name}"));
    parts.chain(["/etc/apt/trusted.gpg".into()]).collect()
}
