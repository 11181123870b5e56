//! The folder that root's downloads wait in. Its owner may have made it a link to a larger disk, which others use too.

use crate::base::host::Host;
use crate::base::paths::{DOWNLOADS, OFFLINE_COPY};
use crate::download::is_download;

/// Removes only what a run put there, and the folder itself only if it is a plain, empty one.
pub fn clear_downloads(host: &Host) {
    for name in host.list(DOWNLOADS) {
        if is_download(&name) {
            let _ = host.remove_file(format!("{DOWNLOADS}/{name}"));
        }
    }
    if host.is_dir(format!("{OFFLINE_COPY}/sources")) {
        let _ = host.remove_dir_all(OFFLINE_COPY);
    }
    let _ = host.remove_dir(DOWNLOADS);
}
