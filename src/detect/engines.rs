//! Docker, Podman and NVIDIA's Container Toolkit, from their files. No daemon is asked.

use std::io::ErrorKind;

use serde_json::{Map, Value};

use crate::base::host::Host;
use crate::base::paths;
use crate::base::paths::DOCKER_SETTINGS;
use crate::base::text::printable;
use crate::catalog::Version;
use crate::machine::{Containers, DaemonSettings, Docker, DockerKind, Machine, Restart};

const DESKTOP_FOLDERS: [&str; 2] = ["/opt/docker-desktop", "/mnt/wsl/docker-desktop"];
const CDI_FOLDERS: [&str; 2] = ["/etc/cdi", "/var/run/cdi"];

pub fn read(host: &Host, machine: &Machine) -> Containers {
    let version_of = |package: &str| Version::leading(machine.packages.get(package)?);
    let specs = CDI_FOLDERS.iter().flat_map(|folder| host.paths_in(folder));
    let toolkit_version =
        version_of("nvidia-container-toolkit").or(version_of("nvidia-container-toolkit-base"));
    Containers {
        docker: docker_kind(host, machine).map(|kind| Docker {
            kind,
            settings: match settings(host) {
                DaemonSettings::WithoutRuntime if has_runtime_option(host) => {
                    DaemonSettings::WithRuntime("nvidia-container-runtime".into())
                }
                settings => settings,
            },
        }),
        has_rootless_docker: has_rootless_docker(host),
        writes_old_specs: host.read(paths::CDI_SETTINGS).is_some_and(|settings| {
            settings
                .lines()
                .any(|line| line.trim() == Containers::OLD_SPECS)
        }),
        restart: owed_restart(host),
        has_podman: has_program(host, "podman"),
        podman_version: version_of("podman"),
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

/// Docker refuses to start with runtimes both in its options and in its settings.
fn has_runtime_option(host: &Host) -> bool {
    let overrides = host.paths_in("/etc/systemd/system/docker.service.d");
    overrides
        .iter()
        .filter_map(|path| host.read(path))
        .any(|unit| {
            unit.lines()
                .any(|line| !line.starts_with('#') && line.contains("--add-runtime"))
        })
}

fn has_program(host: &Host, name: &str) -> bool {
    ["/usr/bin", "/usr/sbin", "/usr/local/bin"]
        .iter()
        .any(|folder| host.has_entry(format!("{folder}/{name}")))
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
