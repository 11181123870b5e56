//! Moving new files into a folder one by one, so that it and its subfolders keep their owner, mode and mount.

use std::collections::BTreeSet;
use std::io::{
    Read, Write, {self},
};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::WorkFolder;
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::stored::claims::{Claims, Scrutiny};
use crate::stored::listing::{
    Entry, Listing, Name, {self},
};

const CLOCK_TICK: Duration = Duration::from_millis(10);

/// What it takes to turn the target into the work folder's tree.
pub struct Change<'a> {
    work: &'a WorkFolder,
    claims: &'a Claims,
    wanted: &'a Listing,
    /// The files in the target that may be replaced or removed.
    replaceable: BTreeSet<Name>,
    /// Edited files whose original is the same in the new tree. They stay as they are.
    pub kept_edits: BTreeSet<Name>,
    folders: Vec<PathBuf>,
}

/// One move, as it has to be taken back.
enum Moved<'a> {
    Added(&'a Name),
    SetAside(&'a Name),
}

impl<'a> Change<'a> {
    /// Refuses if anyone else's file, or anyone's edit, would be lost.
    pub fn new(work: &'a WorkFolder, claims: &'a Claims, wanted: &'a Listing) -> Result<Self> {
        let survey = claims.survey_for_writing(Scrutiny::Full)?;
        let mut replaceable = survey.unchanged;
        let mut kept_edits = BTreeSet::new();
        for name in survey.edited {
            let entry = wanted.get(&name);
            if entry.is_some() && is_contained_in(&work.target.join(&name), &work.tree.join(&name))?
            {
                replaceable.insert(name);
            } else if entry.is_some_and(|entry| claims.has_only(&name, entry)) {
                kept_edits.insert(name);
            } else {
                return Err(Self::would_lose(&work.target, &name));
            }
        }
        Ok(Self {
            work,
            claims,
            wanted,
            replaceable,
            kept_edits,
            folders: survey.folders,
        })
    }

    pub fn would_lose(folder: &Path, name: &Name) -> Error {
        Error::refused(format!(
            "{} was changed since cuda-wizard wrote it, and would be lost",
            folder.join(name).display()
        ))
        .hint("move that file out of the folder, then run the same command again")
    }

    /// The new `record` is written last, and a failure before that puts the old files back.
    pub fn apply(&self, record: &[u8]) -> Result<()> {
        let WorkFolder { target, tree, .. } = self.work;
        // Otherwise a power cut could leave a record of files that never reached the disk.
        for (name, _) in self
            .wanted
            .iter()
            .filter(|(_, entry)| matches!(entry, Entry::File { .. }))
        {
            fs_err::File::open(tree.join(name))?.sync_all()?;
        }
        if self.work.is_beside() {
            self.write_record(record)?;
            return Ok(fs_err::rename(tree, target)?);
        }
        let unhashed = self
            .replaceable
            .intersection(&self.claims.unhashed)
            .cloned();
        self.work.write_list(listing::of_files(target, unhashed)?)?;
        self.work.write_list(self.wanted.clone())?;

        let mut moves = Vec::new();
        let result = self.move_files(&mut moves).and_then(|()| {
            self.write_record(record)?;
            move_file(
                &tree.join(self.claims.record),
                &target.join(self.claims.record),
            )
        });
        if result.is_err() {
            moves
                .iter()
                .rev()
                .for_each(|moved| drop(self.take_back(moved)));
        }
        Ok(result?)
    }

    /// New names come first and old ones go last, so that the old install works for as long as it can.
    fn move_files<'m>(&'m self, moves: &mut Vec<Moved<'m>>) -> io::Result<()> {
        let WorkFolder { target, tree, .. } = self.work;
        let needed_folders: BTreeSet<&Path> = self
            .wanted
            .keys()
            .flat_map(|name| name.0.ancestors().skip(1))
            .collect();
        let is_under_new_file = |path: &Path| {
            path.ancestors()
                .any(|part| self.wanted.contains_key(&Name(part.into())))
        };
        let (in_the_way, obsolete): (Vec<&Name>, Vec<&Name>) = self
            .replaceable
            .iter()
            .filter(|name| !self.wanted.contains_key(name))
            .partition(|name| {
                needed_folders.contains(name.0.as_path()) || is_under_new_file(&name.0)
            });
        let unneeded_folders: Vec<PathBuf> = self
            .folders
            .iter()
            .filter(|folder| !needed_folders.contains(folder.as_path()))
            .cloned()
            .collect();
        let (replaced, added): (Vec<&Name>, Vec<&Name>) = self
            .wanted
            .keys()
            .filter(|name| !self.kept_edits.contains(name))
            .partition(|name| self.replaceable.contains(name));

        for name in in_the_way {
            move_file(&target.join(name), &self.work.old.join(name))?;
            moves.push(Moved::SetAside(name));
        }
        remove_empty(target, &unneeded_folders);
        for name in added {
            move_file(&tree.join(name), &target.join(name))?;
            moves.push(Moved::Added(name));
        }
        for name in replaced {
            self.keep_copy(name)?;
            moves.push(Moved::SetAside(name));
            move_file(&tree.join(name), &target.join(name))?;
        }
        for name in obsolete {
            move_file(&target.join(name), &self.work.old.join(name))?;
            moves.push(Moved::SetAside(name));
        }
        remove_empty(target, &unneeded_folders);
        Ok(())
    }

    fn write_record(&self, record: &[u8]) -> io::Result<()> {
        // Planning reads every file that is not older than the record, and file times are coarse.
        std::thread::sleep(CLOCK_TICK);
        let mut file = fs_err::File::create(self.work.tree.join(self.claims.record))?;
        file.write_all(record)?;
        file.sync_all()
    }

    /// As a second name where the filesystem allows, so that the first is never missing.
    fn keep_copy(&self, name: &Name) -> io::Result<()> {
        let original = self.work.target.join(name);
        let copy = self.work.old.join(name);
        fs_err::create_dir_all(copy.parent().unwrap_or(&copy))?;
        std::fs::hard_link(&original, &copy).or_else(|_| fs_err::rename(&original, &copy))
    }

    fn take_back(&self, moved: &Moved) -> io::Result<()> {
        match moved {
            Moved::Added(name) => fs_err::remove_file(self.work.target.join(name)),
            Moved::SetAside(name) => {
                move_file(&self.work.old.join(name), &self.work.target.join(name))
            }
        }
    }
}

/// `folders` are relative to `root`, each before those in it.
pub fn remove_empty(root: &Path, folders: &[PathBuf]) {
    for folder in folders.iter().rev() {
        let _ = std::fs::remove_dir(root.join(folder));
    }
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    fs_err::create_dir_all(to.parent().unwrap_or(to))?;
    fs_err::rename(from, to)
}

/// Whether `present` is `new`, or only the start of it. Replacing such a file loses nothing.
fn is_contained_in(present: &Path, new: &Path) -> io::Result<bool> {
    let found = fs_err::symlink_metadata(present)?;
    if !found.is_file() || new.is_symlink() {
        return Ok(Entry::of(present)? == Entry::of(new)?);
    }
    let start = fs_err::File::open(new)?.take(found.len());
    Ok(crate::base::host::sha256_of_stream(start)? == Host::default().sha256_of(present)?)
}
