//! Why root could not read a file that `--from` names.

use crate::base::host::Host;
use std::path::Path;

pub fn why_unreadable(host: &Host, path: &Path, error: &std::io::Error) -> String {
    if path.ancestors().any(|part| host.is_symlink(part)) {
        "is reached through a link, which root does not follow".into()
    } else if error.kind() == std::io::ErrorKind::NotFound {
        "is missing".into()
    } else {
        format!("cannot be read: {error}")
    }
}
