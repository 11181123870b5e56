//! Reading a folder that other people may have written to. No link is followed, and a name may be any bytes.

use std::io;
use std::path::{Path, PathBuf};

use super::Host;

/// Everything below a folder, relative to it and sorted, so that a folder comes before what it holds.
#[derive(Default)]
pub struct Tree {
    /// Links are among them.
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

impl Host {
    /// `skipped` are names directly in `root`.
    pub fn tree(&self, root: impl AsRef<Path>, skipped: &[&str]) -> io::Result<Tree> {
        let root = self.path(root);
        let mut tree = Tree::default();
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            for entry in fs_err::read_dir(root.join(&folder))? {
                let entry = entry?;
                let name = folder.join(entry.file_name());
                if skipped.iter().any(|skipped| name == Path::new(skipped)) {
                    continue;
                }
                if entry.file_type()?.is_dir() {
                    pending.push(name.clone());
                    tree.folders.push(name);
                } else {
                    tree.files.push(name);
                }
            }
        }
        tree.files.sort();
        tree.folders.sort();
        Ok(tree)
    }
}
