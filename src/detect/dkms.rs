//! Why DKMS did not build a module.

use crate::base::host::Host;

/// The first line of the newest DKMS log that is a cause, and not make reporting a consequence.
pub fn build_error(host: &Host) -> Option<String> {
    let modules = host
        .list("/var/lib/dkms")
        .into_iter()
        .filter(|name| name.starts_with("nvidia"))
        .map(|name| format!("/var/lib/dkms/{name}"));
    let logs = modules.flat_map(|module| {
        host.list(&module).into_iter().map(move |version| format!("{module}/{version}/build/make.log"))
    });
    let log = logs.filter(|log| host.exists(log)).max_by_key(|log| host.modified(log))?;
    let text = host.read(&log)?;
    let find = |signs: &[&str]| text.lines().find(|line| signs.iter().any(|sign| line.contains(sign)));
    let line = find(&["error:", "not found", "No such file", "No space left"]).or(find(&["Error", "***"]))?;
    Some(format!("{} (from {log})", line.trim()))
}
