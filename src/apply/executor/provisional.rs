//! What a run has done of changes that do not stand yet.

use crate::base::error::Result;
use crate::base::host::Host;
use crate::machine::Product;
use crate::steps::{Action, Step};
use crate::stored::journal::{FileEntry, Journal, LineEntry};

#[derive(Default)]
pub struct Provisional {
    pub holds: Vec<EarlierHold>,
    /// The journal's unfinished transaction was begun or taken up by this run.
    pub has_packages: bool,
    /// The options of that transaction, which may point at a bundle or a key.
    pub options: Vec<String>,
}

/// A pin, stream or lock list as it was before a change to `product`.
pub struct EarlierHold {
    product: Product,
    path: String,
    contents: Option<Vec<u8>>,
    entry: Option<FileEntry>,
    lines: Vec<LineEntry>,
}

impl Provisional {
    /// Before a step.
    pub fn remember_hold(&mut self, journal: &Journal, host: &Host, step: &Step) {
        if let Some((product, path)) = step.part_of.clone().zip(step.action.written_file()) {
            self.holds.push(EarlierHold {
                product,
                path: path.into(),
                contents: host.bytes(path).ok(),
                entry: journal.files.get(path).cloned(),
                lines: journal.lines.clone(),
            });
        }
    }

    /// After a step that has succeeded. Returns whether the journal's unfinished transaction now stands.
    pub fn settle(&mut self, step: &Step, later: &[Step]) -> bool {
        match &step.part_of {
            Some(_) if later.iter().any(|other| other.part_of == step.part_of) => return false,
            Some(product) => self.holds.retain(|hold| hold.product != *product),
            None if matches!(step.action, Action::Transact(_)) => {}
            None => return false,
        }
        std::mem::take(&mut self.has_packages)
    }
}

pub fn restore_holds(journal: &mut Journal, host: &Host, holds: &[EarlierHold]) -> Result<()> {
    for hold in holds.iter().rev() {
        match &hold.contents {
            Some(contents) if host.bytes(&hold.path).ok().as_ref() == Some(contents) => {}
            Some(contents) => host.write(&hold.path, contents)?,
            None if host.exists(&hold.path) => host.remove_file(host.follow(&hold.path))?,
            None => {}
        }
        match hold.entry.clone() {
            Some(entry) => journal.files.insert(hold.path.clone(), entry),
            None => journal.files.remove(&hold.path),
        };
        journal.lines.clone_from(&hold.lines);
    }
    Ok(())
}
