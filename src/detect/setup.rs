//! NVIDIA's sources, and the pins, locks and files that an earlier run or guide left.

use crate::base::host::{Host, sha256};
use crate::base::text::{is_word, printable};
use crate::base::{openpgp, paths};
use crate::catalog::{Catalog, Manager};
use crate::machine::{Machine, Source};
use crate::packages::{source_files, source_syntax};

pub fn read(host: &Host, catalog: &Catalog, machine: &mut Machine) {
    let Some(repository) = machine.known_repository(catalog) else {
        return;
    };
    let (files, key_path, own_source) = match repository.manager() {
        Manager::Apt => (
            source_files::apt_files(host),
            paths::APT_KEYRING,
            paths::apt_source(&repository.directory, machine.system.arch.directory()),
        ),
        Manager::Dnf => (
            source_files::dnf_files(host),
            paths::RPM_KEY,
            paths::dnf_source(&repository.directory),
        ),
    };
    for path in files {
        let Ok(bytes) = host.bytes(&path) else {
            machine.unreadable.push(printable(&path));
            continue;
        };
        let text = String::from_utf8_lossy(&bytes);
        let found = match repository.manager() {
            Manager::Apt => apt_sources(host, &path, &text, machine),
            Manager::Dnf => dnf_sources(&text, repository.release.major(), machine),
        };
        machine
            .sources
            .extend(found.into_iter().map(|source| Source {
                path: path.clone(),
                file_sha256: sha256(&bytes),
                ..source
            }));
    }

    let setup = &mut machine.setup;
    let pins = catalog
        .cudnn_versions()
        .map(|version| version.major())
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .map(paths::cudnn_pin);
    let managed = [
        key_path,
        paths::DRIVER_PIN,
        paths::BLACKLIST,
        paths::PROFILE,
        paths::LOADER_CONFIG,
        paths::DKMS_SETTINGS,
        paths::MODULES_TO_LOAD,
        &own_source,
    ]
    .map(String::from);
    let managed: Vec<String> = managed.into_iter().chain(pins).collect();
    setup.files = managed
        .iter()
        .filter_map(|path| Some((path.clone(), host.sha256(path)?)))
        .collect();
    setup.foreign_files = managed
        .into_iter()
        .filter(|path| host.is_special(path))
        .collect();
    setup.key_fingerprints = openpgp::fingerprints(&host.bytes(key_path).unwrap_or_default());
    setup.version_locks = version_locks(host);

    setup.module_stream =
        source_syntax::ini_sections(&host.read(paths::MODULE_STREAM).unwrap_or_default())
            .first()
            .and_then(|module| match module.value("state")?.as_str() {
                "enabled" => module.value("stream").map(|stream| printable(&stream)),
                "disabled" => Some("disabled".into()),
                _ => None,
            });
    setup.fabric_manager_is_enabled = host
        .link("/etc/systemd/system/multi-user.target.wants/nvidia-fabricmanager.service")
        .is_some();
}

fn version_locks(host: &Host) -> Vec<String> {
    let list = host.read(paths::VERSION_LOCKS).unwrap_or_default();
    list.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(printable)
        .collect()
}

fn apt_sources(host: &Host, path: &str, text: &str, machine: &mut Machine) -> Vec<Source> {
    let entries = source_syntax::apt_entries(path, text);
    machine.setup.has_jetpack_source |= entries
        .iter()
        .any(|entry| entry.is_enabled && entry.url.contains("/jetson/"));
    let source = |entry: &source_syntax::AptEntry| {
        let source = entry.as_cuda_source().filter(|source| source.is_enabled)?;
        Some(Source {
            key_fingerprints: trusted_keys(host, entry.signed_by.as_deref()),
            ..source
        })
    };
    entries.iter().filter_map(source).collect()
}

/// Without `signed-by`, apt trusts every key in its shared keyrings.
fn trusted_keys(host: &Host, signed_by: Option<&str>) -> Vec<String> {
    let keyrings: Vec<String> = match signed_by {
        Some(inline) if inline.contains("BEGIN PGP") => {
            return openpgp::fingerprints(inline.as_bytes());
        }
        Some(paths) => paths.split([',', ' ', '\n']).map(String::from).collect(),
        None => source_files::shared_keyrings(host),
    };
    keyrings
        .iter()
        .filter_map(|path| host.bytes(path).ok())
        .flat_map(|keyring| openpgp::fingerprints(&keyring))
        .collect()
}

fn dnf_sources(text: &str, release: u32, machine: &mut Machine) -> Vec<Source> {
    let arch = machine.system.arch.uname();
    let expand = |value: &str| {
        value
            .replace(['{', '}'], "")
            .replace("$releasever", &release.to_string())
            .replace("$basearch", arch)
            .replace("$arch", arch)
    };
    let sections = source_syntax::ini_sections(text);
    let is_needed_for_dkms = |id: &str| {
        ["epel", "crb", "powertools", "codeready"]
            .iter()
            .any(|part| id.to_lowercase().contains(part))
            && is_word(id)
    };
    let others = sections
        .iter()
        .map(|section| (expand(&section.name), section.is_enabled()))
        .filter(|(id, _)| is_needed_for_dkms(id));
    machine.setup.repositories.extend(others);
    sections
        .iter()
        .filter_map(|section| section.as_cuda_source(expand))
        .filter(|source| source.id.as_deref().is_some_and(is_word))
        .collect()
}
