//! Taking an unpacked folder away again.

use std::path::Path;

use crate::apply::folder;
use crate::base::error::Result;
use crate::session::Session;
use crate::stored::claims::Scrutiny;
use crate::stored::receipt::{self, Receipt};

/// Removes the files that are as we wrote them, our subfolders that this leaves empty, and any unfinished downloads.
pub fn remove(session: &Session, folder: &str) -> Result<()> {
    let host = &session.host;
    let root = Path::new(folder);
    let _locks = folder::lock(host, root)?;
    let receipt = Receipt::read(host, folder)?;
    let survey = receipt::claims(host, folder, receipt.as_ref())?.survey(Scrutiny::Full)?;
    for name in &survey.unchanged {
        host.remove_file(root.join(name))?;
    }
    for name in survey.edited.union(&survey.foreign) {
        session.note(format!(
            "Kept {folder}/{name}: it was added or edited since."
        ));
    }
    folder::remove_empty(host, root, &survey.folders);
    folder::remove_leftovers(host, root)?;

    let Some(receipt) = receipt else {
        return Ok(());
    };
    // Last, so that an interrupted removal can be run again.
    host.remove_file(root.join(receipt::NAME))?;
    if receipt.made_folder {
        let _ = host.remove_dir(root);
    }
    Ok(())
}
