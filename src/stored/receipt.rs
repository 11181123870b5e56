//! The record inside a folder that was installed from NVIDIA's archives. It marks the folder as ours.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::catalog::{Cuda, Version};
use crate::choose::Profile;
use crate::machine::InstalledCudnn;

pub const NAME: &str = "cuda-wizard.json";
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub format: u32,
    pub contents: Contents,
    /// Relative to the folder.
    pub files: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub cuda: Cuda,
    /// The toolkit's full release; `None` for a folder with only cuDNN.
    pub toolkit: Option<Version>,
    pub cudnn: Option<Version>,
    pub profile: Profile,
    pub with_static: bool,
}

impl Receipt {
    pub fn read(host: &Host, folder: &str) -> Option<Self> {
        serde_json::from_str(&host.read(&format!("{folder}/{NAME}"))?)
            .ok()
            .filter(|receipt: &Self| receipt.format == FORMAT)
    }

    pub fn installed_cudnn(&self, folder: &str) -> Option<InstalledCudnn> {
        Some(InstalledCudnn {
            version: self.contents.cudnn?,
            cuda_major: Some(self.contents.cuda.major),
            source: folder.into(),
            is_packaged: false,
        })
    }
}

/// A folder is replaced whole, so nothing in it may be anyone else's.
pub fn require_ours_or_empty(host: &Host, folder: &str) -> Result<()> {
    let foreign = match Receipt::read(host, folder) {
        Some(receipt) => {
            files_under(host, folder).into_iter().find(|file| file != NAME && !receipt.files.contains(file))
        }
        None if host.exists(folder) && std::fs::read_dir(host.path(folder)).is_err() => {
            return Err(
                Error::refused(format!("{folder} is not a folder that can be read")).hint("name a new or empty folder")
            );
        }
        None => host.list(folder).into_iter().next(),
    };
    foreign.map_or(Ok(()), |file| {
        Err(Error::refused(format!("{folder} holds files that cuda-wizard did not put there, such as {file}"))
            .hint("name a new or empty folder"))
    })
}

/// Every file and link below `folder`, relative to it. Links are not followed.
pub fn files_under(host: &Host, folder: &str) -> BTreeSet<String> {
    let mut files = BTreeSet::new();
    let mut pending = host.list(folder);
    while let Some(entry) = pending.pop() {
        let path = format!("{folder}/{entry}");
        if host.link(&path).is_none() && host.path(&path).is_dir() {
            pending.extend(host.list(&path).iter().map(|name| format!("{entry}/{name}")));
        } else {
            files.insert(entry);
        }
    }
    files
}
