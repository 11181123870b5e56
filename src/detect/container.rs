//! Whether this is a container. No one sign covers them all, and a login by SSH or sudo has none of the variables.

use super::libraries::mount_points;
use crate::base::host::Host;

const MARKERS: [&str; 10] = [
    "/.dockerenv",
    "/run/.containerenv",
    "/run/systemd/container",
    "/run/host/container-manager",
    "/run/secrets/kubernetes.io",
    "/var/run/secrets/kubernetes.io",
    "/dev/.lxc",
    "/dev/.lxd-mounts",
    "/dev/.incus-mounts",
    "/.singularity.d",
];
const VARIABLES: [&str; 4] = [
    "container",
    "KUBERNETES_SERVICE_HOST",
    "APPTAINER_CONTAINER",
    "ENROOT_PID",
];
const CONTROL_GROUPS: [&str; 5] = ["kubepods", "/docker", "/lxc", "libpod", "containerd"];

/// The sign that says so.
pub fn sign(host: &Host) -> Option<String> {
    if let Some(marker) = MARKERS.into_iter().find(|marker| host.exists(marker)) {
        return Some(marker.into());
    }
    if let Some(name) = VARIABLES
        .into_iter()
        .find(|name| host.variable(name).is_some())
    {
        return Some(format!("${name}"));
    }
    let first_environment = host.read("/proc/1/environ").unwrap_or_default();
    if first_environment
        .split('\0')
        .filter_map(|entry| entry.split_once('='))
        .any(|(name, _)| VARIABLES.contains(&name))
    {
        return Some("/proc/1/environ".into());
    }
    let first_groups = host.read("/proc/1/cgroup").unwrap_or_default();
    if CONTROL_GROUPS
        .iter()
        .any(|group| first_groups.contains(group))
    {
        return Some("/proc/1/cgroup".into());
    }
    mount_points(host)
        .into_iter()
        .find(|point| is_mounted_by_a_host(point))
        .or_else(|| borrowed_kernel(host))
}

/// A runtime mounts the driver's libraries one by one, and lxcfs mounts its own view of the memory.
fn is_mounted_by_a_host(point: &str) -> bool {
    let name = point.rsplit('/').next().unwrap_or_default();
    let is_library = name.starts_with("libnvidia-ml.so") || name.starts_with("libcuda.so");
    (is_library && point.starts_with("/usr/lib")) || point == "/proc/meminfo"
}

/// A driver is loaded, on a system that has no kernel of its own to load one into.
fn borrowed_kernel(host: &Host) -> Option<String> {
    let has_kernel = host
        .list("/boot")
        .iter()
        .any(|name| name.starts_with("vmlinu"))
        || host
            .paths_in("/lib/modules")
            .iter()
            .any(|folder| !host.list(folder).is_empty());
    (host.exists("/proc/driver/nvidia/version") && !has_kernel)
        .then(|| "a loaded driver, but no kernel on disk".into())
}
