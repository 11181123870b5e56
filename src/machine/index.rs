//! What the live repositories really hold. The catalog plans; this decides.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::catalog::{Cuda, Version};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Index {
    pub names: BTreeSet<String>,
    /// The versions of the packages that were asked about.
    pub versions: BTreeMap<String, Vec<String>>,
    /// The streams of dnf's `nvidia-driver` module.
    pub streams: Vec<String>,
    pub lacks_cudnn_archive: bool,
}

impl Index {
    /// The packages whose versions `has_cudnn` and `has_branch` go by.
    pub const CHOSEN_BY_VERSION: [&str; 2] = ["libcudnn*", "nvidia-open*"];

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn has_version(&self, name: &str, wanted: impl Fn(&str) -> bool) -> bool {
        self.versions
            .get(name)
            .is_some_and(|versions| versions.iter().any(|version| wanted(version)))
    }

    pub fn has_toolkit(&self, cuda: Cuda) -> bool {
        self.has(&cuda.package("cuda-libraries")) || self.has(&cuda.package("cuda-toolkit"))
    }

    pub fn has_cudnn(&self, cudnn: Version, cuda: Cuda) -> bool {
        let is_it = |version: &str| Version::leading(version) == Some(cudnn);
        self.has_version(
            &format!("libcudnn{}-cuda-{}", cudnn.major(), cuda.major),
            is_it,
        ) || self.has_version(&format!("libcudnn{}", cudnn.major()), |version| {
            is_it(version) && version.contains(&format!("cuda{}", cuda.major))
        })
    }

    /// Goes by NVIDIA's own meta package, since Ubuntu's archive uses the other names too.
    pub fn has_branch(&self, branch: u32) -> bool {
        let is_of_branch = |version: &str| {
            Version::leading(version).is_some_and(|version| version.major() == branch)
        };
        ["nvidia-open".to_owned(), format!("nvidia-open-{branch}")]
            .iter()
            .any(|name| self.has_version(name, is_of_branch))
    }
}
