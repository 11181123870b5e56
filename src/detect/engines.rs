//! Docker, Podman and NVIDIA's Container Toolkit, from their files. No daemon is asked.

use std::io::ErrorKind;

use serde_json::{Map, Value};

use super::docker_options::DockerOptions;
use crate::base::host::Host;
use crate::base::lists::without_repeats;
use crate::base::paths;
use crate::base::paths::DOCKER_SETTINGS;
use crate::base::text::printable;
use crate::catalog::Version;
use crate::machine::{Containers, DaemonSettings, Docker, DockerKind, Machine, Restart};
use crate::stored::journal::Journal;

const DESKTOP_FOLDERS: [&str; 2] = ["/opt/docker-desktop", "/mnt/wsl/docker-desktop"];
const CDI_FOLDERS: [&str; 2] = ["/etc/cdi", "/var/run/cdi"];
/// Docker's own, Debian's and Ubuntu's, Fedora's, and Amazon's.
const DOCKER_PACKAGES: [&str; 4] = ["docker-ce", "docker.io", "moby-engine", "docker"];
const RUNTIME: &str = "nvidia-container-runtime";
/// Where containerd, CRI-O and Podman are given a runtime.
const OTHER_ENGINES_SETTINGS: [&str; 3] = [
    "/etc/containerd/config.toml",
    "/etc/crio/crio.conf",
    "/etc/containers/containers.conf",
];
const OTHER_ENGINES_FOLDERS: [&str; 3] = [
    "/etc/containerd/conf.d",
    "/etc/containerd/config.d",
    "/etc/crio/crio.conf.d",
];

pub fn read(host: &Host, machine: &Machine) -> Containers {
    let version_of = |package: &str| Version::leading(machine.packages.get(package)?);
    let specs = CDI_FOLDERS.iter().flat_map(|folder| host.paths_in(folder));
    let toolkit_version =
        version_of("nvidia-container-toolkit").or(version_of("nvidia-container-toolkit-base"));
    Containers {
        docker: docker(host, machine),
        has_rootless_docker: has_rootless_docker(host),
        writes_old_specs: host.read(paths::CDI_SETTINGS).is_some_and(|settings| {
            settings
                .lines()
                .any(|line| line.trim() == Containers::OLD_SPECS)
        }),
        restart: owed_restart(host),
        has_podman: has_program(host, "podman"),
        podman_version: version_of("podman").or_else(|| ask_version(host, "podman")),
        has_toolkit: toolkit_version.is_some() || has_program(host, "nvidia-ctk"),
        toolkit_version,
        cdi_specs: specs
            .filter(|path| path.contains("/nvidia"))
            .map(|path| printable(&path))
            .collect(),
    }
}

/// The note names the daemon's process, so any restart since then outdates it.
fn owed_restart(host: &Host) -> Option<Restart> {
    let (restart, process): (Restart, String) =
        serde_json::from_str(&host.read(paths::DOCKER_RESTART)?).ok()?;
    (process == host.read(paths::DOCKER_PID).unwrap_or_default()).then_some(restart)
}

fn docker(host: &Host, machine: &Machine) -> Option<Docker> {
    let kind = docker_kind(host, machine)?;
    let packaged = DOCKER_PACKAGES
        .iter()
        .filter_map(|package| Version::leading(machine.packages.get(*package)?))
        // Ubuntu has a desktop applet named `docker`, at version 1.5.
        .find(|version| !version.is_before("1.10"));
    let version = packaged
        .or_else(|| ask_version(host, "dockerd"))
        .or_else(|| ask_version(host, "docker"));
    let options = DockerOptions::read(host);
    let added = options.runtimes().find(|(_, name, _)| *name == "nvidia");
    let settings = match (settings(host), added) {
        (DaemonSettings::WithoutRuntime, Some((_, _, program))) => {
            DaemonSettings::WithRuntime(printable(program))
        }
        (settings, _) => settings,
    };
    Some(Docker {
        kind,
        settings,
        version,
        conflicting_option: options.conflicting_option(version).map(String::from),
    })
}

/// For an engine that came in no package. It answers like `podman version 3.4.4`.
fn ask_version(host: &Host, name: &str) -> Option<Version> {
    let answer = host.own_output(&program(host, name)?, &["--version"])?;
    Version::leading(answer.split_once("version ")?.1)
}

/// The engines' settings that will still name NVIDIA's runtime once the wizard's own edit is taken back.
pub fn settings_that_name_runtime(host: &Host, journal: &Journal) -> Vec<String> {
    let options = DockerOptions::read(host);
    let in_options = options
        .runtimes()
        .filter(|(_, _, program)| program.contains(RUNTIME))
        .map(|(path, ..)| path)
        .chain(options.choosing_nvidia())
        .map(String::from);
    let sudo_users_home = host
        .sudo_user()
        .and_then(|(uid, _)| Some(host.account(uid)?.home));
    let homes = sudo_users_home
        .into_iter()
        .chain(host.variable("HOME"))
        .chain(host.paths_in("/home"));
    let rootless = without_repeats(homes)
        .into_iter()
        .map(|home| format!("{home}/.config/docker/daemon.json"));
    let files = [options.other_settings().unwrap_or(DOCKER_SETTINGS)]
        .into_iter()
        .chain(OTHER_ENGINES_SETTINGS)
        .map(String::from)
        .chain(rootless)
        .chain(
            OTHER_ENGINES_FOLDERS
                .iter()
                .flat_map(|folder| host.paths_in(folder)),
        );
    let will_name_it = |path: &String| {
        let left = match journal.files.get(path) {
            Some(entry) if !journal.is_edited(path, |path| host.sha256(path)) => {
                entry.backup.as_ref()
            }
            _ => Some(path),
        };
        let text = left.and_then(|left| host.read(left)).unwrap_or_default();
        text.lines()
            .any(|line| line.contains(RUNTIME) && !line.trim_start().starts_with('#'))
    };
    without_repeats(in_options.chain(files.filter(will_name_it)))
}

pub fn docker_starts_only_with_runtime(host: &Host) -> bool {
    DockerOptions::read(host).choosing_nvidia().is_some()
}

fn program(host: &Host, name: &str) -> Option<String> {
    ["/usr/local/bin", "/usr/bin", "/usr/sbin"]
        .iter()
        .map(|folder| format!("{folder}/{name}"))
        .find(|path| host.has_entry(path))
}

fn has_program(host: &Host, name: &str) -> bool {
    program(host, name).is_some()
}

fn docker_kind(host: &Host, machine: &Machine) -> Option<DockerKind> {
    if has_program(host, "dockerd") {
        return Some(DockerKind::Engine);
    }
    if host.has_entry("/snap/bin/docker") || host.is_dir("/var/snap/docker") {
        return Some(DockerKind::Snap);
    }
    if DESKTOP_FOLDERS.iter().any(|folder| host.is_dir(folder)) {
        return Some(DockerKind::Desktop);
    }
    // That package's `docker` is a script that runs Podman.
    (has_program(host, "docker") && !machine.has("podman-docker")).then_some(DockerKind::Engine)
}

fn has_rootless_docker(host: &Host) -> bool {
    let has_service = host
        .variable("HOME")
        .is_some_and(|home| host.exists(format!("{home}/.config/systemd/user/docker.service")));
    has_service
        || host
            .variable("DOCKER_HOST")
            .is_some_and(|socket| socket.starts_with("unix:///run/user/"))
}

fn settings(host: &Host) -> DaemonSettings {
    let text = match host.text(DOCKER_SETTINGS) {
        Ok(text) => text,
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            return DaemonSettings::Unreadable;
        }
        Err(error) => return DaemonSettings::Malformed(printable(&error.to_string())),
    };
    // Docker accepts an empty file, and a byte order mark.
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return DaemonSettings::WithoutRuntime;
    }
    match serde_json::from_str::<Map<String, Value>>(text) {
        Err(error) => DaemonSettings::Malformed(printable(&error.to_string())),
        Ok(settings) => match settings.get("runtimes") {
            None | Some(Value::Null) => DaemonSettings::WithoutRuntime,
            Some(runtimes @ Value::Object(_)) => match runtimes["nvidia"]["path"].as_str() {
                Some(program) => DaemonSettings::WithRuntime(printable(program)),
                None => DaemonSettings::WithoutRuntime,
            },
            Some(_) => DaemonSettings::Malformed("`runtimes` is not an object".into()),
        },
    }
}
