//! Which files in a prefix or a bundle are ours, and still as we wrote them. Nothing else may be deleted or replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::listing::{Entry, Listing, Name};
use crate::base::error::{Error, Exit, Result};
use crate::base::format::Format;
use crate::base::host::Host;

/// Where a run works inside a folder that exists, since the parent may be read-only or on another filesystem.
pub const WORK_FOLDER: &str = ".cuda-wizard-work";
/// The folders in there. Its only files are lists.
pub const WORK_PARTS: [&str; 3] = ["downloads", "tree", "old"];
pub const LIST_PREFIX: &str = "written-";
pub const LIST_FORMAT: Format = Format {
    key: "format",
    newest: 2,
    exit: Exit::Refused,
    remedy: "remove that file, then run the same command again",
};
const LOST_AND_FOUND: &str = "lost+found";
/// Copying a folder, or changing its owner, touches the record and the files at about the same time.
const SAME_MOMENT: Duration = Duration::from_secs(1);

/// Written before files are moved into place, so that a killed run's files are known to be ours.
#[derive(Serialize, Deserialize)]
pub struct List {
    pub format: u32,
    pub files: Listing,
}

pub struct Claims {
    pub root: PathBuf,
    /// The name of the folder's record, which is in no listing.
    pub record: &'static str,
    /// Every SHA-256 or link target that a name may have.
    marks: BTreeMap<Name, Vec<Mark>>,
    /// From a record of format 1, where only the times tell whether a file was changed.
    pub unhashed: BTreeSet<Name>,
    /// A run was stopped while it moved files into place.
    pub is_interrupted: bool,
}

#[derive(PartialEq)]
enum Mark {
    Sha256(String),
    Link(Name),
}

impl From<Entry> for Mark {
    fn from(entry: Entry) -> Self {
        match entry {
            Entry::File { sha256, .. } => Self::Sha256(sha256),
            Entry::Link { link } => Self::Link(link),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scrutiny {
    /// For planning: a file that has not been touched since the record was written is not read.
    Quick,
    /// Before anything is deleted or replaced.
    Full,
}

#[derive(Default)]
pub struct Survey {
    pub unchanged: BTreeSet<Name>,
    pub edited: BTreeSet<Name>,
    pub foreign: BTreeSet<Name>,
    /// The subfolders that were made for our files, each before those in it.
    pub folders: Vec<PathBuf>,
    other_folder: Option<PathBuf>,
}

impl Claims {
    /// Starts with what an interrupted run has listed.
    pub fn new(root: PathBuf, record: &'static str) -> Result<Self> {
        let work = root.join(WORK_FOLDER);
        let mut claims = Self {
            root,
            record,
            marks: BTreeMap::new(),
            unhashed: BTreeSet::new(),
            is_interrupted: false,
        };
        if !is_work_folder(&work) {
            return Ok(claims);
        }
        for path in std::fs::read_dir(&work)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
        {
            if path
                .extension()
                .is_some_and(|extension| extension == "json")
            {
                let list: List =
                    LIST_FORMAT.load(&path.to_string_lossy(), &fs_err::read(&path)?)?;
                claims.add(list.files);
                claims.is_interrupted = true;
            }
        }
        Ok(claims)
    }

    pub fn add(&mut self, listing: Listing) {
        for (name, entry) in listing {
            self.marks.entry(name).or_default().push(entry.into());
        }
    }

    pub fn add_sha256(&mut self, name: Name, sha256: String) {
        self.marks
            .entry(name)
            .or_default()
            .push(Mark::Sha256(sha256));
    }

    /// Whether we wrote `name` as `entry`, and never as anything else.
    pub fn has_only(&self, name: &Name, entry: &Entry) -> bool {
        let mark = Mark::from(entry.clone());
        self.marks
            .get(name)
            .is_some_and(|marks| marks.iter().all(|known| *known == mark))
    }

    pub fn survey(&self, scrutiny: Scrutiny) -> Result<Survey> {
        let mut survey = Survey::default();
        if self.root.symlink_metadata().is_err() {
            return Ok(survey);
        }
        let mut skipped = vec![self.record, LOST_AND_FOUND];
        if is_work_folder(&self.root.join(WORK_FOLDER)) {
            skipped.push(WORK_FOLDER);
        }
        let tree = Host::default()
            .tree(&self.root, &skipped)
            .map_err(|error| {
                Error::refused(format!(
                    "{} is not a folder that can be read: {error}",
                    self.root.display()
                ))
                .hint("check its permissions, or name a new or empty folder")
            })?;
        let record = self.root.join(self.record).metadata().ok();
        for name in tree.files.into_iter().map(Name) {
            if !self.marks.contains_key(&name) && !self.unhashed.contains(&name) {
                survey.foreign.insert(name);
            } else if self.is_unchanged(&name, record.as_ref(), scrutiny)? {
                survey.unchanged.insert(name);
            } else {
                survey.edited.insert(name);
            }
        }
        let ours: BTreeSet<&Path> = self
            .marks
            .keys()
            .chain(&self.unhashed)
            .flat_map(|name| name.0.ancestors().skip(1))
            .collect();
        for folder in tree.folders {
            if ours.contains(folder.as_path()) {
                survey.folders.push(folder);
            } else {
                survey.other_folder.get_or_insert(folder);
            }
        }
        Ok(survey)
    }

    /// The same, but refuses a folder that holds anyone else's files.
    pub fn survey_for_writing(&self, scrutiny: Scrutiny) -> Result<Survey> {
        let survey = self.survey(scrutiny)?;
        let is_new_to_us = self.marks.is_empty() && self.unhashed.is_empty();
        let foreign = match survey.foreign.first() {
            Some(name) => Some(&name.0),
            None if is_new_to_us => survey.other_folder.as_ref(),
            None => None,
        };
        let Some(foreign) = foreign else {
            return Ok(survey);
        };
        let root = self.root.display();
        Err(Error::refused(format!(
            "{root} holds files that cuda-wizard did not put there, such as {}",
            foreign.display()
        ))
        .hint("move them out of it, or name a new or empty folder"))
    }

    fn is_unchanged(
        &self,
        name: &Name,
        record: Option<&Metadata>,
        scrutiny: Scrutiny,
    ) -> Result<bool> {
        let path = self.root.join(name);
        let found = fs_err::symlink_metadata(&path)?;
        if let Some(record) = record {
            if self.unhashed.contains(name)
                && found.modified()? <= record.modified()?
                && changed_at(&found) <= changed_at(record) + SAME_MOMENT
            {
                return Ok(true);
            }
            let is_untouched = changed_at(&found) < record.modified()?;
            if scrutiny == Scrutiny::Quick && is_untouched && self.marks.contains_key(name) {
                return Ok(true);
            }
        }
        let Some(marks) = self.marks.get(name) else {
            return Ok(false);
        };
        Ok(Entry::of(&path)?.is_some_and(|entry| marks.contains(&entry.into())))
    }
}

/// The work folders that a run for `root` may have left.
pub fn leftovers(root: &Path) -> Vec<PathBuf> {
    [root.join(WORK_FOLDER), work_folder_beside(root)]
        .into_iter()
        .filter(|path| is_work_folder(path))
        .collect()
}

/// Where a run works while `root` does not exist, so that the whole can arrive in one rename.
pub fn work_folder_beside(root: &Path) -> PathBuf {
    root.with_file_name(format!(
        ".{}.cuda-wizard",
        root.file_name().unwrap_or_default().display()
    ))
}

/// A folder of that name with anything else in it is not ours.
pub fn is_work_folder(path: &Path) -> bool {
    let is_part = |name: &str| WORK_PARTS.contains(&name) || name.starts_with(LIST_PREFIX);
    !path.is_symlink()
        && std::fs::read_dir(path).is_ok_and(|entries| {
            entries
                .flatten()
                .all(|entry| entry.file_name().to_str().is_some_and(is_part))
        })
}

/// Unlike the time of modification, no program can set this one back.
fn changed_at(found: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32)
}
