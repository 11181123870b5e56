//! What a machine already has of CUDA, cuDNN and the set-up around them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::request::Profile;
use super::{FollowUp, PackageChange};
use crate::catalog::{Cuda, Version};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstalledToolkit {
    pub version: Cuda,
    pub home: String,
    pub is_active: bool,
    pub is_packaged: bool,
    /// `update-alternatives` knows it.
    pub is_registered: bool,
    pub has_nvcc: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstalledCudnn {
    pub version: Version,
    /// The CUDA major that it was built for, where that is recorded.
    pub cuda_major: Option<u32>,
    /// Its runtime package, or its library's path.
    pub source: String,
    pub is_packaged: bool,
    /// For one that we unpacked from an archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unpacked: Option<Unpacked>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unpacked {
    /// Files are missing or incomplete, or a failed run has left some behind.
    pub needs_repair: bool,
    pub with_static: bool,
}

/// The state of the package manager and of the files that the wizard manages.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub dpkg_is_interrupted: bool,
    /// Those that dpkg has not finished with, and their versions.
    pub unfinished_packages: BTreeMap<String, String>,
    /// A transaction of the wizard's that was cut off half-way.
    #[serde(skip)]
    pub unfinished_change: Option<PackageChange>,
    pub owed: Vec<FollowUp>,
    pub held_packages: Vec<String>,
    /// Those of the wizard's files that someone has edited, or masked with a link to a device.
    pub foreign_files: Vec<String>,
    /// /usr/local/cuda is a file, or a folder with no toolkit in it.
    pub toolkit_link_is_blocked: bool,
    /// SHA-256 by path.
    pub files: BTreeMap<String, String>,
    /// The keys in the file that the wizard keeps NVIDIA's key in.
    pub key_fingerprints: Vec<String>,
    pub version_locks: Vec<String>,
    /// The enabled stream of `nvidia-driver`, or `disabled`.
    pub module_stream: Option<String>,
    /// Whether each of dnf's other repositories is enabled, by id.
    pub repositories: BTreeMap<String, bool>,
    pub has_jetpack_source: bool,
    pub fabric_manager_is_enabled: bool,
}

impl Setup {
    pub fn is_interrupted(&self) -> bool {
        self.dpkg_is_interrupted || self.unfinished_change.is_some()
    }
}

/// What a folder holds of NVIDIA's archives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub cuda: Cuda,
    /// The toolkit's full release; `None` for a folder with only cuDNN.
    pub toolkit: Option<Version>,
    pub cudnn: Option<Version>,
    pub profile: Profile,
    pub with_static: bool,
}
