//! What the machine was set up for. It is apart from the history, which is too large to read for every command.

use serde::{Deserialize, Serialize};

use crate::base::error::{Exit, Result};
use crate::base::format::Format;
use crate::base::host::Host;
use crate::base::paths;
use crate::machine::Wishes;

const FORMAT: Format = Format {
    key: "format",
    newest: 1,
    exit: Exit::Refused,
    remedy: "restore it, or move it away and name the machine's goals again with `--for`",
};

#[derive(Serialize, Deserialize)]
struct StoredWishes {
    format: u32,
    wishes: Wishes,
}

pub fn load(host: &Host) -> Result<Option<Wishes>> {
    if !host.exists(paths::WISHES) {
        return Ok(None);
    }
    let stored: StoredWishes = FORMAT.load(paths::WISHES, &host.bytes(paths::WISHES)?)?;
    Ok(Some(stored.wishes))
}

/// A file that this release cannot read is left as it is.
pub fn save(host: &Host, wishes: Option<Wishes>) -> Result<()> {
    if load(host)? == wishes {
        return Ok(());
    }
    let Some(wishes) = wishes else {
        return Ok(host.remove_file(host.follow(paths::WISHES))?);
    };
    let format = FORMAT.newest;
    Ok(host.write(
        paths::WISHES,
        &serde_json::to_vec_pretty(&StoredWishes { format, wishes })?,
    )?)
}
