//! What `--from` refuses of any folder, and how it tells a bundle's.

use crate::base::error::{Error, Result};
use crate::base::host::Host;

pub const MANIFEST: &str = "bundle.json";

pub(super) fn refuse_link(host: &Host, path: &str) -> Result<()> {
    if !host.is_symlink(path) {
        return Ok(());
    }
    let message =
        format!("{path} is a link, and root follows no link in a bundle or among installers");
    Err(Error::refused(message).hint("put the file itself there"))
}
