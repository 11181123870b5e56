//! Unpacking one archive into the shared tree, and nowhere else.

use std::path::{Component as Part, Path, PathBuf};

use super::manifest::Component;
use crate::base::error::{Error, Result};
use crate::session::Session;

pub fn extract(
    session: &Session,
    component: &Component,
    cache: &Path,
    tree: &Path,
    with_static: bool,
) -> Result<()> {
    let tree = &tree.canonicalize()?;
    let decoder = liblzma::read::XzDecoder::new_multi_decoder(fs_err::File::open(
        component.file.cached_in(cache),
    )?);
    for entry in tar::Archive::new(decoder).entries()? {
        session.check_cancelled()?;
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let escapes = || {
            let (url, path) = (&component.file.url, path.display());
            Error::refused(format!(
                "{url} has an entry that would land outside the prefix: {path}"
            ))
            .hint("do not use this server")
        };
        let relative = without_top_folder(&path).ok_or_else(escapes)?;
        let name = relative.file_name().unwrap_or_default().to_string_lossy();
        if name.is_empty()
            || (!with_static && name.starts_with("libcudnn") && name.contains("_static"))
        {
            continue;
        }
        // Every archive has one, at the same path.
        let is_licence = relative == Path::new("LICENSE");
        let destination = if is_licence {
            tree.join("licenses").join(&component.name)
        } else {
            tree.join(&relative)
        };
        let parent = destination.parent().unwrap_or(tree);
        let leads_out = |folder: &Path| folder.is_symlink() && depth_in(tree, folder).is_none();
        if parent.ancestors().any(leads_out) {
            return Err(escapes());
        }
        fs_err::create_dir_all(parent)?;

        let (kind, link) = (
            entry.header().entry_type(),
            entry.link_name()?.unwrap_or_default().into_owned(),
        );
        if kind.is_symlink()
            && !depth_in(tree, parent).is_some_and(|depth| stays_inside(depth, &link))
        {
            return Err(escapes());
        }
        if kind.is_hard_link() {
            let original = without_top_folder(&link).map(|original| tree.join(original));
            // A second name for a link would lead somewhere else from its new folder.
            fs_err::hard_link(
                original
                    .filter(|original| !original.is_symlink())
                    .ok_or_else(escapes)?,
                &destination,
            )?;
        } else if kind.is_file() || kind.is_symlink() {
            entry.set_mask(0o022);
            entry.unpack(&destination)?;
        }
    }
    Ok(())
}

/// `None` for a path that is absolute or climbs.
fn without_top_folder(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Part::CurDir);
    parts
        .clone()
        .all(|part| matches!(part, Part::Normal(_)))
        .then(|| parts.skip(1).collect())
}

/// How far below `tree` a folder really is, with its links followed.
fn depth_in(tree: &Path, folder: &Path) -> Option<usize> {
    Some(
        folder
            .canonicalize()
            .ok()?
            .strip_prefix(tree)
            .ok()?
            .components()
            .count(),
    )
}

/// A link may climb only at its start, and no higher than the prefix: after a name, `..` could follow another link.
fn stays_inside(depth: usize, link: &Path) -> bool {
    let parts = link.components().filter(|part| *part != Part::CurDir);
    let climbs = parts
        .clone()
        .take_while(|part| *part == Part::ParentDir)
        .count();
    climbs <= depth
        && parts
            .skip(climbs)
            .all(|part| matches!(part, Part::Normal(_)))
}
