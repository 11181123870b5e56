//! Reading symbolic links, following them, and refusing to.

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, openat};

use super::Host;

const MAX_LINKS: usize = 16;

impl Host {
    pub fn read_link(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        fs_err::read_link(self.path(path))
    }

    /// What a link says, if `path` is one and that is text.
    pub fn link(&self, path: impl AsRef<Path>) -> Option<String> {
        let target = self.read_link(path).ok()?;
        target.into_os_string().into_string().ok()
    }

    /// The path with no link in it. It must exist.
    pub fn canonicalize(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let real = fs_err::canonicalize(self.path(path))?;
        let Some(root) = &self.sysroot else {
            return Ok(real);
        };
        match real.strip_prefix(fs_err::canonicalize(root)?) {
            Ok(inside) => Ok(Path::new("/").join(inside)),
            Err(_) => Err(io::Error::other(format!(
                "{} is outside {}",
                real.display(),
                root.display()
            ))),
        }
    }

    /// Follows `path` to the end of its chain of links, staying inside the machine's root.
    pub fn follow(&self, path: impl AsRef<Path>) -> String {
        self.chain_of_links(path).pop().unwrap_or_default()
    }

    /// `path`, and then each path that it leads to.
    pub fn chain_of_links(&self, path: impl AsRef<Path>) -> Vec<String> {
        let start = path.as_ref().to_owned();
        std::iter::successors(Some(start), |path| self.target_of(path))
            .take(MAX_LINKS)
            .map(|path| {
                path.components()
                    .collect::<PathBuf>()
                    .to_string_lossy()
                    .into_owned()
            })
            .collect()
    }

    fn target_of(&self, link: &Path) -> Option<PathBuf> {
        let mut target = link.parent()?.to_owned();
        for part in Path::new(&self.link(link)?).components() {
            if part == Component::ParentDir {
                // `..` is the parent of where a folder really is.
                target = self.canonicalize(&target).unwrap_or(target);
                target.pop();
            } else {
                target.push(part);
            }
        }
        Some(target)
    }

    /// Opens a regular file, unless any part of its path is a link. The caller names the path in its error.
    pub fn open_without_links(&self, path: impl AsRef<Path>) -> io::Result<File> {
        let path = self.path(path);
        let mut opened = openat(CWD, ".", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let mut parts = path.iter().peekable();
        while let Some(part) = parts.next() {
            // Without NONBLOCK, opening a pipe would wait for ever.
            let kind = match parts.peek() {
                Some(_) => OFlags::PATH | OFlags::DIRECTORY,
                None => OFlags::NONBLOCK,
            };
            let flags = kind | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            opened = openat(&opened, part, flags, Mode::empty())?;
        }
        let file = File::from(opened);
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(file)
    }
}
