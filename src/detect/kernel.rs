//! The kernel that runs, the one that boots next, and Secure Boot.

use crate::base::host::Host;
use crate::base::text::is_word;
use crate::catalog::{Catalog, Manager, Version};
use crate::machine::{Kernel, Machine, SecureBoot};

const SECURE_BOOT: &str = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c";

pub fn read(host: &Host, catalog: &Catalog, machine: &mut Machine) {
    let release =
        host.read("/proc/sys/kernel/osrelease").map(|text| text.trim().to_owned()).filter(|release| is_word(release));
    machine.kernel = release.map(|release| Kernel {
        next_release: newest_installed(host, &release),
        flavour: (machine.manager(catalog) == Manager::Apt).then(|| flavour(machine, &release)).flatten(),
        gcc: host.read("/proc/version").as_deref().and_then(compiler),
        has_headers: host.exists(&format!("/lib/modules/{release}/build")),
        release,
    });
    // The variable is four bytes of attributes, then the value.
    if host.bytes(SECURE_BOOT).is_ok_and(|variable| variable.get(4) == Some(&1)) {
        let answer =
            host.command("mokutil").arg("--test-key").arg(host.path(machine.module_signing_key(catalog))).output();
        let is_enrolled =
            answer.is_ok_and(|answer| String::from_utf8_lossy(&answer.stdout).contains("is already enrolled"));
        machine.secure_boot = if is_enrolled { SecureBoot::KeyEnrolled } else { SecureBoot::On };
    }
    machine.evidence.insert("Kernel".into(), "/proc/sys/kernel/osrelease, EFI variables".into());
}

/// Only kernels of the running one's kind count: Oracle's UEK sits beside Red Hat's, and `-rt` beside `-generic`.
fn newest_installed(host: &Host, running: &str) -> Option<String> {
    let numbers = |release: &str| {
        release.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect::<Vec<u64>>()
    };
    let kind = |release: &str| release.replace(|c: char| !c.is_ascii_alphabetic(), "");
    let images = host.list("/boot");
    let releases = images
        .iter()
        .filter_map(|name| name.strip_prefix("vmlinuz-"))
        .filter(|release| is_word(release) && kind(release) == kind(running));
    releases
        .filter(|release| numbers(release) > numbers(running))
        .max_by_key(|release| numbers(release))
        .map(String::from)
}

/// `6.8.0-45-generic` is `generic`, or `generic-hwe-22.04` if that is the meta package that brought it.
fn flavour(machine: &Machine, release: &str) -> Option<String> {
    let parts: Vec<&str> =
        release.split('-').skip_while(|part| part.starts_with(|c: char| c.is_ascii_digit())).collect();
    let plain = Some(parts.join("-")).filter(|plain| is_word(plain))?;
    let metas = machine
        .packages
        .keys()
        .filter_map(|name| name.strip_prefix("linux-image-"))
        .filter(|meta| meta.starts_with(&plain));
    Some(metas.max_by_key(|meta| meta.len()).unwrap_or(&plain).to_owned())
}

/// `... (x86_64-linux-gnu-gcc-12 (Ubuntu 12.3.0-1ubuntu1) 12.3.0, GNU ld ...` or `... (gcc version 8.5.0 ...`
fn compiler(proc_version: &str) -> Option<u32> {
    let words = proc_version.split_once("gcc")?.1.split(' ');
    words.filter_map(Version::leading).find(|version| version.parts() == 3).map(Version::major)
}
