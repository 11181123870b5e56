//! The record inside a folder that was installed from NVIDIA's archives. It marks the folder as ours.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::claims::{Claims, Scrutiny, Survey};
use super::listing::{Entry, Listing, Name};
use super::work_folder;
use crate::base::error::{Exit, Result};
use crate::base::format::Format;
use crate::base::host::Host;
use crate::base::paths::CUDNN_ARCHIVE;
use crate::base::text::printable;
use crate::catalog::Version;
use crate::machine::{ArchiveContents, InstalledCudnn, Unpacked, UnpackedToolkit};

pub const NAME: &str = "cuda-wizard.json";
pub const FORMAT: Format = Format {
    key: "format",
    newest: 2,
    exit: Exit::Refused,
    remedy: "restore it, or name another folder; without it, cuda-wizard cannot tell which files are its own",
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub format: u32,
    pub contents: ArchiveContents,
    /// The folder was not there before, so it goes with its files.
    pub made_folder: bool,
    /// Relative to the folder.
    pub files: Listing,
    /// Files that a repair found to be edited and not cut short, as they were then.
    #[serde(default)]
    pub edits: Listing,
    /// The files of a record of format 1.
    #[serde(skip)]
    pub unhashed: BTreeSet<Name>,
}

#[derive(Deserialize)]
struct FormatOne {
    contents: ArchiveContents,
    files: BTreeSet<String>,
}

impl From<FormatOne> for Receipt {
    fn from(FormatOne { contents, files }: FormatOne) -> Self {
        let unhashed = files
            .into_iter()
            .filter(|file| file != NAME)
            .map(|file| Name(file.into()))
            .collect();
        // That release always put a new folder in place.
        Self {
            format: 1,
            contents,
            made_folder: true,
            files: Listing::new(),
            edits: Listing::new(),
            unhashed,
        }
    }
}

/// What a folder holds today, for planning.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PrefixState {
    pub contents: ArchiveContents,
    /// Files that are missing, or may have been cut short.
    pub damaged: Vec<Name>,
    pub edited: Vec<Name>,
    /// A run was stopped while it moved files into place.
    pub is_interrupted: bool,
    pub has_leftovers: bool,
}

impl PrefixState {
    pub fn is_whole(&self) -> bool {
        self.damaged.is_empty() && !self.is_interrupted
    }
}

enum FileCondition {
    Unchanged,
    Edited,
    Damaged,
}

impl Receipt {
    /// `None` if the folder has no record.
    pub fn read(host: &Host, folder: &str) -> Result<Option<Self>> {
        let path = format!("{folder}/{NAME}");
        if !host.has_entry(&path) {
            return Ok(None);
        }
        let json = host
            .bytes(&path)
            .map_err(|error| FORMAT.invalid(&path, error))?;
        match FORMAT.number_in(&path, &json)? {
            1 => Ok(Some(FORMAT.load::<FormatOne>(&path, &json)?.into())),
            _ => FORMAT.load(&path, &json).map(Some),
        }
    }

    pub fn held(&self, host: &Host, folder: &str) -> Result<PrefixState> {
        let claims = claims(host, folder, Some(self))?;
        let survey = claims.survey(Scrutiny::Quick)?;
        let mut damaged = Vec::new();
        let mut edited = Vec::new();
        for name in self.files.keys().chain(&self.unhashed) {
            match self.condition_of(host, name, &claims.root.join(name), &survey)? {
                FileCondition::Unchanged => {}
                FileCondition::Edited => edited.push(name.clone()),
                FileCondition::Damaged => damaged.push(name.clone()),
            }
        }
        let has_leftovers = has_leftovers(host, folder);
        Ok(PrefixState {
            contents: self.contents.clone(),
            damaged,
            edited,
            is_interrupted: claims.is_interrupted,
            has_leftovers,
        })
    }

    fn condition_of(
        &self,
        host: &Host,
        name: &Name,
        path: &Path,
        survey: &Survey,
    ) -> Result<FileCondition> {
        if let Some(known_edit) = self.edits.get(name)
            && let Ok(Some(present)) = Entry::of(host, path)
            && present == *known_edit
        {
            return Ok(FileCondition::Edited);
        }
        if survey.unchanged.contains(name) {
            return Ok(FileCondition::Unchanged);
        }
        if !survey.edited.contains(name)
            || self.may_be_cut_short(name, host.symlink_metadata(path)?.len())
        {
            return Ok(FileCondition::Damaged);
        }
        Ok(FileCondition::Edited)
    }

    /// Only the archive can tell such a file from an edited one.
    fn may_be_cut_short(&self, name: &Name, present_size: u64) -> bool {
        match self.files.get(name) {
            Some(Entry::File { size, .. }) => present_size < *size,
            Some(Entry::Link { .. }) => false,
            None => true,
        }
    }
}

pub fn installed_cudnn(host: &Host, folder: &str) -> Option<InstalledCudnn> {
    let held = Receipt::read(host, folder).ok()??.held(host, folder).ok()?;
    let needs_repair = !held.is_whole() || held.has_leftovers;
    Some(InstalledCudnn {
        version: held.contents.cudnn?,
        cuda_major: Some(held.contents.cuda.major),
        source: folder.into(),
        is_packaged: false,
        unpacked: Some(Unpacked {
            needs_repair,
            with_static: held.contents.with_static,
        }),
    })
}

/// What is ours in `folder`, by its record and by the lists of an interrupted run.
pub fn claims(host: &Host, folder: &str, receipt: Option<&Receipt>) -> Result<Claims> {
    let mut claims = Claims::new(host, folder.into(), NAME)?;
    if let Some(receipt) = receipt {
        claims.add(receipt.files.clone());
        claims.unhashed.clone_from(&receipt.unhashed);
    }
    // What a removal has kept of the owner's is no other toolkit.
    let holds_another = || {
        ["bin", "lib", "lib64"]
            .iter()
            .any(|part| host.has_entry(format!("{folder}/{part}")))
    };
    let release = folder
        .strip_prefix("/usr/local/cuda-")
        .and_then(|release| release.parse::<Version>().ok());
    claims.is_shared =
        (release.is_some() || folder == CUDNN_ARCHIVE) && (receipt.is_some() || !holds_another());
    Ok(claims)
}

/// The record of a folder that is about to be written to. A folder with anyone else's files is refused.
pub fn read_for_writing(host: &Host, folder: &str) -> Result<Option<Receipt>> {
    let receipt = Receipt::read(host, folder)?;
    claims(host, folder, receipt.as_ref())?.survey_for_writing(Scrutiny::Quick)?;
    Ok(receipt)
}

pub fn has_something_of_ours(host: &Host, folder: &str) -> Result<bool> {
    Ok(Receipt::read(host, folder)?.is_some() || has_leftovers(host, folder))
}

fn has_leftovers(host: &Host, folder: &str) -> bool {
    !work_folder::leftovers(host, folder.as_ref()).is_empty()
}

/// A folder with cuDNN in it too is someone's prefix, and is left to `--prefix`.
pub fn unpacked_toolkit(host: &Host, folder: &str) -> Option<UnpackedToolkit> {
    let held = Receipt::read(host, folder).ok()??.held(host, folder).ok()?;
    let needs_repair = !held.is_whole() || held.has_leftovers;
    held.contents.cudnn.is_none().then_some(UnpackedToolkit {
        edited: held.edited.first().map(|name| printable(&name.to_string())),
        contents: held.contents,
        needs_repair,
    })
}
