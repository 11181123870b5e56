//! The kernel that runs, the one that boots next, and Secure Boot.

use crate::base::host::Host;
use crate::base::text::is_word;
use crate::catalog::{Catalog, Version};
use crate::machine::{Kernel, Machine, SecureBoot};
use crate::packages::Conventions;

const SECURE_BOOT: &str =
    "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c";

pub fn read(host: &Host, catalog: &Catalog, machine: &mut Machine) {
    let release = host
        .read("/proc/sys/kernel/osrelease")
        .map(|text| text.trim().to_owned())
        .filter(|release| is_word(release));
    machine.kernel = release.map(|release| describe(host, catalog, machine, release));
    // The variable is four bytes of attributes, then the value.
    if host
        .bytes(SECURE_BOOT)
        .is_ok_and(|variable| variable.get(4) == Some(&1))
    {
        let key = host.path(machine.module_signing_key(catalog));
        let answer = host.query("mokutil", &["--test-key", &key.to_string_lossy()]);
        let is_enrolled = answer.is_some_and(|answer| {
            String::from_utf8_lossy(&answer.stdout).contains("is already enrolled")
        });
        machine.secure_boot = if is_enrolled {
            SecureBoot::KeyEnrolled
        } else {
            SecureBoot::On
        };
    }
    machine.evidence.insert(
        "Kernel".into(),
        "/proc/sys/kernel/osrelease, EFI variables".into(),
    );
}

fn describe(host: &Host, catalog: &Catalog, machine: &Machine, release: String) -> Kernel {
    let conventions = crate::packages::syntax(machine.manager(catalog)).conventions();
    let images = host.list("/boot");
    let mut installed: Vec<&str> = images
        .iter()
        .filter_map(|name| name.strip_prefix("vmlinuz-"))
        .filter(|name| is_release(name))
        .collect();
    installed.sort_by_key(|release| numbers(release));
    let next_release = chosen_to_boot(host, &installed)
        .or_else(|| newest_in_line(host, conventions, &installed, &release))
        .filter(|next| *next != release);
    let has_headers =
        |release: &str| host.exists(host.follow(format!("/lib/modules/{release}/build")));
    Kernel {
        next_release: next_release.map(String::from),
        next_has_headers: next_release.is_some_and(has_headers),
        other_releases: installed
            .iter()
            .filter(|other| **other != release)
            .map(ToString::to_string)
            .collect(),
        flavour: if conventions.has_kernel_flavours {
            flavour(machine, &release)
        } else {
            None
        },
        gcc: host.read("/proc/version").as_deref().and_then(compiler),
        has_headers: has_headers(&release),
        release,
    }
}

/// Not a rescue image, and not a backup that the boot loader ignores.
fn is_release(name: &str) -> bool {
    is_word(name)
        && name.contains('.')
        && ![".old", ".bak", ".dpkg-tmp", ".sig"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// The kernel that the owner has told the boot loader to start.
fn chosen_to_boot<'a>(host: &Host, installed: &[&'a str]) -> Option<&'a str> {
    let setting = |path: &str, key: &str| {
        host.read(path)?
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix(key))
            .map(String::from)
    };
    let mut choice = host
        .read("/etc/kernel/proxmox-boot-pin")
        .or_else(|| setting("/etc/default/grub", "GRUB_DEFAULT="))?;
    if choice.contains("saved") {
        choice = ["/boot/grub2/grubenv", "/boot/grub/grubenv"]
            .iter()
            .find_map(|path| setting(path, "saved_entry="))?;
    }
    installed
        .iter()
        .copied()
        .filter(|release| choice.contains(release))
        .max_by_key(|release| release.len())
}

/// Red Hat's systems stay with one kind of kernel, such as Oracle's UEK. Debian's GRUB starts the newest of any kind,
/// but one that was there at the last boot and was not started will not be started next time.
fn newest_in_line<'a>(
    host: &Host,
    conventions: &Conventions,
    installed: &[&'a str],
    running: &str,
) -> Option<&'a str> {
    let is_new = |release: &str| host.changed(format!("/boot/vmlinuz-{release}")) > boot_time(host);
    let is_in_line = |release: &str| {
        kind(release) == kind(running) || (conventions.has_kernel_flavours && is_new(release))
    };
    installed
        .iter()
        .copied()
        .rfind(|release| numbers(release) > numbers(running) && is_in_line(release))
}

fn boot_time(host: &Host) -> Option<i64> {
    host.read("/proc/stat")?
        .lines()
        .find_map(|line| line.strip_prefix("btime ")?.parse().ok())
}

/// Without the numbers of the processor's name, so that `6.1.0-26-rt-amd64` is no newer than `6.1.0-26-amd64`.
fn numbers(release: &str) -> Vec<u64> {
    let parts = release.split(['.', '-', '+', '~']);
    parts.map_while(|part| part.parse().ok()).collect()
}

/// `amd` for `6.1.0-26-amd64` and for `6.12.95+deb12-amd64`; `eluekx` for `5.15.0-200.el8uek.x86_64`.
fn kind(release: &str) -> String {
    let parts = release
        .split(['-', '+'])
        .filter(|part| !part.starts_with("deb") && !part.starts_with("bpo"));
    parts
        .flat_map(str::chars)
        .filter(char::is_ascii_alphabetic)
        .collect()
}

/// `6.8.0-45-generic` is `generic`, or `generic-hwe-22.04` if that is the meta package that brought it.
fn flavour(machine: &Machine, release: &str) -> Option<String> {
    let parts: Vec<&str> = release
        .split('-')
        .skip_while(|part| part.starts_with(|c: char| c.is_ascii_digit()))
        .collect();
    let plain = Some(parts.join("-")).filter(|plain| is_word(plain))?;
    let metas = machine
        .packages
        .keys()
        .filter_map(|name| name.strip_prefix("linux-image-"))
        .filter(|meta| meta.starts_with(&plain));
    Some(
        metas
            .max_by_key(|meta| meta.len())
            .unwrap_or(&plain)
            .to_owned(),
    )
}

/// `... (x86_64-linux-gnu-gcc-12 (Ubuntu 12.3.0-1ubuntu1) 12.3.0, GNU ld ...` or `... (gcc version 8.5.0 ...`
fn compiler(proc_version: &str) -> Option<u32> {
    let words = proc_version.split_once("gcc")?.1.split(' ');
    words
        .filter_map(Version::leading)
        .find(|version| version.parts() == 3)
        .map(Version::major)
}
