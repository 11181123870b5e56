//! Taking an unpacked folder away again.

use std::path::Path;

use crate::apply::session::Session;
use crate::base::error::Result;
use crate::stored::receipt::{self, Receipt};

/// Removes the files that the folder's receipt lists, and the folders that this leaves empty.
pub fn remove(session: &Session, folder: &str) -> Result<()> {
    let Some(receipt) = Receipt::read(&session.host, folder) else { return Ok(()) };
    let installed_at = session.host.modified(&format!("{folder}/{}", receipt::NAME));
    for file in receipt::files_under(&session.host, folder).iter().filter(|file| *file != receipt::NAME) {
        let modified = Path::new(folder).join(file).symlink_metadata().and_then(|found| found.modified()).ok();
        if receipt.files.contains(file) && modified <= installed_at {
            remove_with_empty_parents(folder, file)?;
        } else {
            session.note(format!("Kept {folder}/{file}: it was added or edited since."));
        }
    }
    // Last, so that an interrupted removal can be run again.
    remove_with_empty_parents(folder, receipt::NAME)
}

fn remove_with_empty_parents(folder: &str, file: &str) -> Result<()> {
    let path = Path::new(folder).join(file);
    fs_err::remove_file(&path)?;
    for parent in path.ancestors().skip(1).take_while(|parent| parent.starts_with(folder)) {
        if std::fs::remove_dir(parent).is_err() {
            break;
        }
    }
    Ok(())
}
