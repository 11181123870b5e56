//! What modprobe's settings and the kernel's command line say of a module.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use crate::base::host::Host;
use crate::base::text::printable;
use crate::machine::Ban;

/// A file hides those of the same name in the folders before it.
const FOLDERS: [&str; 5] = [
    "/lib/modprobe.d",
    "/usr/lib/modprobe.d",
    "/usr/local/lib/modprobe.d",
    "/run/modprobe.d",
    "/etc/modprobe.d",
];
const BOOT_OPTIONS: [&str; 2] = ["module_blacklist", "modprobe.blacklist"];

/// What keeps `module` from loading.
pub fn ban_on(host: &Host, module: &str) -> Option<Ban> {
    on_command_line(host, module).or_else(|| in_files(host, module))
}

fn on_command_line(host: &Host, module: &str) -> Option<Ban> {
    let line = host.read("/proc/cmdline")?;
    let option = line.split_whitespace().find(|option| {
        option.split_once('=').is_some_and(|(name, modules)| {
            BOOT_OPTIONS.contains(&name) && modules.split(',').any(|named| is_same(named, module))
        })
    })?;
    Some(Ban::BootOption(printable(option)))
}

/// The files that ban `module`, and have not changed since `image` was made.
pub fn bans_older_than(host: &Host, module: &str, image: &str) -> Vec<String> {
    let built = host.metadata(image).map(|found| found.mtime()).ok();
    let bans = |line: &str| banned_by(line).is_some_and(|named| is_same(named, module));
    // By the time of the change, since a package's files keep the dates that they were built on.
    let mut files = files(host);
    files.retain(|path| {
        host.changed(path) <= built
            && host
                .read(host.follow(path))
                .is_some_and(|text| text.lines().any(bans))
    });
    files
}

fn files(host: &Host) -> Vec<String> {
    let mut files = BTreeMap::new();
    for folder in FOLDERS {
        for name in host
            .list(folder)
            .into_iter()
            .filter(|name| name.ends_with(".conf"))
        {
            files.insert(name.clone(), format!("{folder}/{name}"));
        }
    }
    files.into_values().collect()
}

fn in_files(host: &Host, module: &str) -> Option<Ban> {
    files(host).into_iter().find_map(|path| {
        let settings = host.read(host.follow(&path))?;

        let own: Vec<&str> = settings
            .lines()
            .filter(|line| banned_by(line).is_some_and(|named| is_same(named, module)))
            .collect();
        if own.is_empty() {
            return None;
        }
        // The same file usually bans the driver's other modules too.
        let lines = (1..)
            .zip(settings.lines())
            .filter(|(_, line)| banned_by(line).is_some_and(is_of_the_driver));
        Some(Ban::File {
            path: printable(&path),
            lines: lines.map(|(number, _)| number).collect(),
            is_only_blacklist: own
                .iter()
                .all(|line| line.trim_start().starts_with("blacklist")),
        })
    })
}

fn banned_by(line: &str) -> Option<&str> {
    let words: Vec<&str> = line.split_whitespace().collect();
    match words[..] {
        ["blacklist", module, ..] | ["alias", module, "off" | "null", ..] => Some(module),
        ["install", module, command, ..]
            if command.ends_with("false") || command.ends_with("true") =>
        {
            Some(module)
        }
        _ => None,
    }
}

fn is_same(one: &str, other: &str) -> bool {
    one.replace('-', "_") == other.replace('-', "_")
}

/// `nvidiafb` is the kernel's own, and has to stay banned.
fn is_of_the_driver(module: &str) -> bool {
    ["nvidia", "nvidia_drm", "nvidia_modeset", "nvidia_uvm"]
        .iter()
        .any(|own| is_same(module, own))
}
