//! Unpacking one archive into the shared tree, and nowhere else.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use liblzma::read::XzDecoder;
use tar::Entry;

use super::manifest::ManifestEntry;
use crate::apply::folder::WorkFolder;
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::machine::ArchiveContents;
use crate::session::Session;

pub fn extract(
    session: &Session,
    component: &ManifestEntry,
    contents: &ArchiveContents,
    work: &WorkFolder,
) -> Result<()> {
    let host = &session.host;
    let extraction = Extraction {
        host,
        component,
        contents,
        tree: host.canonicalize(&work.tree)?,
    };
    let file = host.open(component.file.cached_in(&work.downloads))?;
    for entry in tar::Archive::new(XzDecoder::new_multi_decoder(file)).entries()? {
        session.check_cancelled()?;
        extraction.unpack(entry?)?;
    }
    Ok(())
}

struct Extraction<'a> {
    host: &'a Host,
    component: &'a ManifestEntry,
    contents: &'a ArchiveContents,
    /// This path has no link in it.
    tree: PathBuf,
}

impl Extraction<'_> {
    fn unpack(&self, mut entry: Entry<impl Read>) -> Result<()> {
        let path = entry.path()?.into_owned();
        let relative = without_top_folder(&path).ok_or_else(|| self.refusal(&path))?;
        if !self.is_wanted(&relative) {
            return Ok(());
        }
        let destination = self.destination_of(&relative);
        let parent = destination.parent().unwrap_or(&self.tree);
        if parent.ancestors().any(|folder| self.leads_out(folder)) {
            return Err(self.refusal(&path));
        }
        self.host.create_dir_all(parent)?;

        let kind = entry.header().entry_type();
        let link = entry.link_name()?.unwrap_or_default().into_owned();
        if kind.is_symlink()
            && !self
                .depth_of(parent)
                .is_some_and(|depth| stays_inside(depth, &link))
        {
            return Err(self.refusal(&path));
        }
        if kind.is_hard_link() {
            let original = self.original_of(&link).ok_or_else(|| self.refusal(&path))?;
            self.host.hard_link(original, &destination)?;
        } else if kind.is_file() || kind.is_symlink() {
            entry.set_mask(0o022);
            entry.unpack(self.host.path(&destination))?;
        }
        Ok(())
    }

    fn is_wanted(&self, relative: &Path) -> bool {
        let Some(name) = relative.file_name() else {
            return false;
        };
        let name = name.to_string_lossy();
        let is_static_cudnn = name.starts_with("libcudnn") && name.contains("_static");
        self.contents.with_static || !is_static_cudnn
    }

    fn destination_of(&self, relative: &Path) -> PathBuf {
        // Every archive has one, at the same path.
        if relative == Path::new("LICENSE") {
            return self.tree.join("licenses").join(&self.component.name);
        }
        self.tree.join(relative)
    }

    fn leads_out(&self, folder: &Path) -> bool {
        self.host.is_symlink(folder) && self.depth_of(folder).is_none()
    }

    /// How far below the tree a folder really is, with its links followed.
    fn depth_of(&self, folder: &Path) -> Option<usize> {
        let real = self.host.canonicalize(folder).ok()?;
        Some(real.strip_prefix(&self.tree).ok()?.components().count())
    }

    /// `None` for a symbolic link too: under a second name it would lead somewhere else.
    fn original_of(&self, hard_link: &Path) -> Option<PathBuf> {
        let original = self.tree.join(without_top_folder(hard_link)?);
        (!self.host.is_symlink(&original)).then_some(original)
    }

    fn refusal(&self, entry: &Path) -> Error {
        let url = &self.component.file.url;
        let entry = entry.display();
        Error::refused(format!(
            "{url} has an entry that would land outside the prefix: {entry}"
        ))
        .hint("do not use this server")
    }
}

/// `None` for a path that is absolute or climbs.
fn without_top_folder(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts
        .clone()
        .all(|part| matches!(part, Component::Normal(_)))
        .then(|| parts.skip(1).collect())
}

/// A link may climb only at its start, and no higher than the prefix: after a name, `..` could follow another link.
fn stays_inside(depth: usize, link: &Path) -> bool {
    let parts = link.components().filter(|part| *part != Component::CurDir);
    let climbs = parts
        .clone()
        .take_while(|part| *part == Component::ParentDir)
        .count();
    climbs <= depth
        && parts
            .skip(climbs)
            .all(|part| matches!(part, Component::Normal(_)))
}
