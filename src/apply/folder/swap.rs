//! Moving new files into a folder one by one, so that it and its subfolders keep their owner, mode and mount.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::WorkFolder;
use crate::base::error::{Error, Result};
use crate::base::host::{Host, sha256_of_stream};
use crate::stored::claims::{Claims, Scrutiny};
use crate::stored::listing::{self, Entry, Listing, Name};
use crate::stored::work_folder;

const CLOCK_TICK: Duration = Duration::from_millis(10);

/// What it takes to turn the target into the work folder's tree.
pub struct Swap<'a> {
    work: &'a WorkFolder,
    claims: &'a Claims,
    wanted: &'a Listing,
    /// The files in the target that may be replaced or removed.
    replaceable: BTreeSet<Name>,
    /// Edited files whose original is the same in the new tree. They stay as they are.
    pub kept_edits: BTreeSet<Name>,
    folders: Vec<PathBuf>,
}

/// One move, as it has to be undone.
enum Moved<'a> {
    Added(&'a Name),
    SetAside(&'a Name),
}

impl<'a> Swap<'a> {
    /// Refuses if anyone else's file, or anyone's edit, would be lost.
    pub fn new(work: &'a WorkFolder, claims: &'a Claims, wanted: &'a Listing) -> Result<Self> {
        let survey = claims.survey_for_writing(Scrutiny::Full)?;
        let needed_folders = listing::folders_of(wanted.keys());
        let is_in_the_way = |name: &&Name| {
            needed_folders.contains(name.0.as_path()) || is_at_or_under_any(wanted, name)
        };
        if let Some(name) = survey.foreign.iter().find(is_in_the_way) {
            return Err(Error::refused(format!(
                "{} is not cuda-wizard's, and a new file has to go there",
                work.target.join(name).display()
            ))
            .hint("move that file out of the folder, then try again"));
        }
        let mut replaceable = survey.unchanged;
        let mut kept_edits = BTreeSet::new();
        for name in survey.edited {
            let entry = wanted.get(&name);
            if entry.is_some()
                && is_contained_in(&work.host, &work.target.join(&name), &work.tree.join(&name))?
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
        .hint("move that file out of the folder, then try again")
    }

    /// The new `record` is written last, and a failure before that puts the old files back.
    pub fn apply(&self, record: &[u8]) -> Result<()> {
        let WorkFolder {
            host, target, tree, ..
        } = self.work;
        self.sync_new_files()?;
        if self.work.is_beside() {
            self.write_record(record)?;
            return Ok(host.rename(tree, target)?);
        }
        self.list_what_is_ours()?;
        let mut moves = Vec::new();
        let result = self.move_files(&mut moves).and_then(|()| {
            self.write_record(record)?;
            self.move_in(self.claims.record)
        });
        if result.is_err() {
            for moved in moves.iter().rev() {
                let _ = self.undo(moved);
            }
        }
        Ok(result?)
    }

    /// Otherwise a power cut could leave a record of files that never reached the disk.
    fn sync_new_files(&self) -> io::Result<()> {
        for (name, entry) in self.wanted {
            if let Entry::File { .. } = entry {
                self.work.host.open(self.work.tree.join(name))?.sync_all()?;
            }
        }
        Ok(())
    }

    /// If this run is killed, the next one knows both the old files and the new ones.
    fn list_what_is_ours(&self) -> Result<()> {
        let WorkFolder {
            host, target, path, ..
        } = self.work;
        let unhashed = self.replaceable.intersection(&self.claims.unhashed);
        let old = listing::of_files(host, target, unhashed.cloned())?;
        work_folder::add_listing(host, path, old)?;
        work_folder::add_listing(host, path, self.wanted.clone())
    }

    /// New names come first and old ones go last, so that the old install works for as long as it can.
    fn move_files<'m>(&'m self, moves: &mut Vec<Moved<'m>>) -> io::Result<()> {
        let WorkFolder { host, target, .. } = self.work;
        let needed_folders = listing::folders_of(self.wanted.keys());
        let mut unneeded_folders = self.folders.clone();
        unneeded_folders.retain(|folder| !needed_folders.contains(folder.as_path()));
        let (in_the_way, obsolete): (Vec<&Name>, Vec<&Name>) = self
            .replaceable
            .iter()
            .filter(|name| !self.wanted.contains_key(name))
            .partition(|name| {
                needed_folders.contains(name.0.as_path()) || is_at_or_under_any(self.wanted, name)
            });
        let (replaced, added): (Vec<&Name>, Vec<&Name>) = self
            .wanted
            .keys()
            .filter(|name| !self.kept_edits.contains(name))
            .partition(|name| self.replaceable.contains(name));

        for name in in_the_way {
            self.set_aside(name)?;
            moves.push(Moved::SetAside(name));
        }
        remove_empty(host, target, &unneeded_folders);
        for name in added {
            self.move_in(name)?;
            moves.push(Moved::Added(name));
        }
        for name in replaced {
            self.keep_copy(name)?;
            moves.push(Moved::SetAside(name));
            self.move_in(name)?;
        }
        for name in obsolete {
            self.set_aside(name)?;
            moves.push(Moved::SetAside(name));
        }
        remove_empty(host, target, &unneeded_folders);
        Ok(())
    }

    fn write_record(&self, record: &[u8]) -> io::Result<()> {
        // Planning reads every file that is not older than the record, and file times are coarse.
        std::thread::sleep(CLOCK_TICK);
        let path = self.work.tree.join(self.claims.record);
        let mut file = self.work.host.create(path)?;
        file.write_all(record)?;
        file.sync_all()
    }

    /// As a second name where the filesystem allows, so that the first is never missing.
    fn keep_copy(&self, name: &Name) -> io::Result<()> {
        let WorkFolder {
            host, target, old, ..
        } = self.work;
        host.create_parents(old.join(name))?;
        host.hard_link(target.join(name), old.join(name))
            .or_else(|_| self.set_aside(name))
    }

    fn undo(&self, moved: &Moved) -> io::Result<()> {
        let WorkFolder {
            host, target, old, ..
        } = self.work;
        match moved {
            Moved::Added(name) => host.remove_file(target.join(name)),
            Moved::SetAside(name) => self.move_between(old, target, name),
        }
    }

    fn move_in(&self, name: impl AsRef<Path>) -> io::Result<()> {
        self.move_between(&self.work.tree, &self.work.target, name)
    }

    fn set_aside(&self, name: &Name) -> io::Result<()> {
        self.move_between(&self.work.target, &self.work.old, name)
    }

    fn move_between(&self, from: &Path, to: &Path, name: impl AsRef<Path>) -> io::Result<()> {
        self.work.host.create_parents(to.join(&name))?;
        self.work.host.rename(from.join(&name), to.join(&name))
    }
}

fn is_at_or_under_any(files: &Listing, name: &Name) -> bool {
    let mut places = name.0.ancestors();
    places.any(|place| files.contains_key(&Name(place.into())))
}

/// `folders` are relative to `root`, each before those in it.
pub fn remove_empty(host: &Host, root: &Path, folders: &[PathBuf]) {
    for folder in folders.iter().rev() {
        let _ = host.remove_dir(root.join(folder));
    }
}

/// Whether `present` is `new`, or only the start of it. Replacing such a file loses nothing.
fn is_contained_in(host: &Host, present: &Path, new: &Path) -> io::Result<bool> {
    let found = host.symlink_metadata(present)?;
    if !found.is_file() || host.is_symlink(new) {
        return Ok(Entry::of(host, present)? == Entry::of(host, new)?);
    }
    let start = host.open(new)?.take(found.len());
    Ok(sha256_of_stream(start)? == host.sha256_of(present)?)
}
