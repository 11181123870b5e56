//! Which files in a prefix or a bundle are ours, and still as we wrote them. Nothing else may be deleted or replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::listing::{Entry, Listing, Name, folders_of};
use super::work_folder::{self, WORK_FOLDER};
use crate::base::error::{Error, Result};
use crate::base::host::{Host, Tree};

const LOST_AND_FOUND: &str = "lost+found";
/// Copying a folder, or changing its owner, touches the record and the files at about the same time.
const SAME_MOMENT: Duration = Duration::from_secs(1);

pub struct Claims {
    host: Host,
    pub root: PathBuf,
    /// The name of the folder's record, which is in no listing.
    pub record: &'static str,
    /// Every SHA-256 or link target that a name may have.
    marks: BTreeMap<Name, Vec<Mark>>,
    /// From a record of format 1, where only the times tell whether a file was changed.
    pub unhashed: BTreeSet<Name>,
    /// A run was stopped while it moved files into place.
    pub is_interrupted: bool,
    /// Guides have people copy files into the system's toolkit, and it cannot go into another folder.
    pub is_shared: bool,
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
    pub fn new(host: &Host, root: PathBuf, record: &'static str) -> Result<Self> {
        let interrupted = work_folder::listings_in(host, &root.join(WORK_FOLDER))?;
        let mut claims = Self {
            host: host.clone(),
            root,
            record,
            marks: BTreeMap::new(),
            unhashed: BTreeSet::new(),
            is_interrupted: !interrupted.is_empty(),
            is_shared: false,
        };
        for listing in interrupted {
            claims.add(listing);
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
        if !self.host.has_entry(&self.root) {
            return Ok(survey);
        }
        let tree = self.read_tree()?;
        let record = self.host.metadata(self.root.join(self.record)).ok();
        for name in tree.files.into_iter().map(Name) {
            if !self.marks.contains_key(&name) && !self.unhashed.contains(&name) {
                survey.foreign.insert(name);
            } else if self.is_unchanged(&name, record.as_ref(), scrutiny)? {
                survey.unchanged.insert(name);
            } else {
                survey.edited.insert(name);
            }
        }
        let ours = folders_of(self.marks.keys().chain(&self.unhashed));
        for folder in tree.folders {
            if ours.contains(folder.as_path()) {
                survey.folders.push(folder);
            } else {
                survey.other_folder.get_or_insert(folder);
            }
        }
        Ok(survey)
    }

    /// The same, but refuses a folder that holds anyone else's files, unless it is shared.
    pub fn survey_for_writing(&self, scrutiny: Scrutiny) -> Result<Survey> {
        let survey = self.survey(scrutiny)?;
        let is_new_to_us = self.marks.is_empty() && self.unhashed.is_empty();
        let mut foreign = survey.foreign.first().map(|name| &name.0);
        if is_new_to_us {
            foreign = foreign.or(survey.other_folder.as_ref());
        }
        let Some(foreign) = foreign.filter(|_| !self.is_shared) else {
            return Ok(survey);
        };
        Err(Error::refused(format!(
            "{} holds files that cuda-wizard did not put there, such as {}",
            self.host.path(&self.root).display(),
            foreign.display()
        ))
        .hint("move them out of it, or name a new or empty folder"))
    }

    fn read_tree(&self) -> Result<Tree> {
        let mut skipped = vec![self.record, LOST_AND_FOUND];
        if work_folder::is_ours(&self.host, &self.root.join(WORK_FOLDER)) {
            skipped.push(WORK_FOLDER);
        }
        self.host.tree(&self.root, &skipped).map_err(|error| {
            let root = self.host.path(&self.root);
            let message = format!(
                "{} is not a folder that can be read: {error}",
                root.display()
            );
            Error::refused(message).hint("check its permissions, or name a new or empty folder")
        })
    }

    fn is_unchanged(
        &self,
        name: &Name,
        record: Option<&Metadata>,
        scrutiny: Scrutiny,
    ) -> Result<bool> {
        let path = self.root.join(name);
        let found = self.host.symlink_metadata(&path)?;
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
        Ok(Entry::of(&self.host, &path)?.is_some_and(|entry| marks.contains(&entry.into())))
    }
}

/// Unlike the time of modification, no program can set this one back.
fn changed_at(found: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32)
}
