//! An entry for NVIDIA's repository among a machine's package sources.

use serde::{Deserialize, Serialize};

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
    /// Such as `ubuntu2404/x86_64`. It is empty for an entry that leads to no repository.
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
        let host = address
            .split('/')
            .nth(2)
            .unwrap_or_default()
            .to_ascii_lowercase();
        [
            "developer.download.nvidia.com",
            "developer.download.nvidia.cn",
        ]
        .contains(&host.split(':').next().unwrap_or_default())
    }

    /// Where to send requests. A login is looked up again when they are sent.
    pub fn address(&self) -> String {
        self.url.replacen("://***@", "://", 1)
    }

    pub fn is_dead(&self) -> bool {
        self.directory.is_empty()
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.lines.0)
    }
}
