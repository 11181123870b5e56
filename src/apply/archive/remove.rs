//! Taking an unpacked folder away again.

use crate::apply::folder;
use crate::base::error::Result;
use crate::session::Session;
use crate::stored::claims::Scrutiny;
use crate::stored::receipt::{
    Receipt, {self},
};

/// Removes the files that are as we wrote them, our subfolders that this leaves empty, and any unfinished downloads.
pub fn remove(session: &Session, folder: &str) -> Result<()> {
    let root = session.host.path(folder);
    let _locks = folder::lock(&root)?;
    let receipt = Receipt::read(&session.host, folder)?;
    let survey =
        receipt::claims(&session.host, folder, receipt.as_ref())?.survey(Scrutiny::Full)?;
    for name in &survey.unchanged {
        fs_err::remove_file(root.join(name))?;
    }
    for name in survey.edited.union(&survey.foreign) {
        session.note(format!(
            "Kept {folder}/{name}: it was added or edited since."
        ));
    }
    folder::remove_empty(&root, &survey.folders);
    folder::remove_leftovers(&root)?;

    let Some(receipt) = receipt else {
        return Ok(());
    };
    // Last, so that an interrupted removal can be run again.
    fs_err::remove_file(root.join(receipt::NAME))?;
    if receipt.made_folder {
        let _ = std::fs::remove_dir(root);
    }
    Ok(())
}
