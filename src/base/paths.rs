//! Every path that the wizard writes to, except for each package manager's own.

pub const BLACKLIST: &str = "/etc/modprobe.d/cuda-wizard-nouveau.conf";
pub const DKMS_SETTINGS: &str = "/etc/dkms/framework.conf.d/cuda-wizard.conf";
/// DKMS reads it after the driver's own `dkms.conf`.
pub const DKMS_OVERRIDE: &str = "/etc/dkms/nvidia.conf";
pub const MODULES_TO_LOAD: &str = "/etc/modules-load.d/cuda-wizard.conf";
pub const PROFILE: &str = "/etc/profile.d/cuda-wizard.sh";
pub const LOADER_CONFIG: &str = "/etc/ld.so.conf.d/cuda-wizard.conf";
pub const ACTIVE_TOOLKIT: &str = "/usr/local/cuda";
/// Where cuDNN goes when it has to come from NVIDIA's archive.
pub const CUDNN_ARCHIVE: &str = "/usr/local/cudnn";

pub const DOCKER_SETTINGS: &str = "/etc/docker/daemon.json";
pub const JOURNAL: &str = "/var/lib/cuda-wizard/journal.json";
pub const HISTORY: &str = "/var/lib/cuda-wizard/history.json";
pub const WISHES: &str = "/var/lib/cuda-wizard/wishes.json";
/// The driver and kernel that the wizard has tested since their reboot. Other users than root keep it under their home.
pub const TESTED: &str = "/var/lib/cuda-wizard/tested";
pub const TESTED_IN_HOME: &str = ".local/state/cuda-wizard/tested";
pub const BACKUPS: &str = "/var/lib/cuda-wizard/backups";
/// Disk space that is set aside during a run, for dpkg or rpm to work in if the disk fills.
pub const RESERVE: &str = "/var/lib/cuda-wizard/reserve";
/// Holds a copy of the wizard under the name `dpkg-deb`, while apt installs.
pub const DECODER: &str = "/var/lib/cuda-wizard/decoder";
pub const DOWNLOADS: &str = "/var/cache/cuda-wizard";
/// Root's checked copy of what `--from` names.
pub const OFFLINE_COPY: &str = "/var/cache/cuda-wizard/offline";
pub const LOGS: &str = "/var/log/cuda-wizard";
pub const RUN_LOCK: &str = "/run/cuda-wizard.lock";

pub fn is_source(path: &str) -> bool {
    [".list", ".sources", ".repo"]
        .iter()
        .any(|ending| path.ends_with(ending))
}

pub const CDI_SETTINGS: &str = "/etc/nvidia-container-toolkit/nvidia-cdi-refresh.env";
pub const PERSISTENCE_SETTINGS: &str =
    "/etc/systemd/system/nvidia-persistenced.service.d/cuda-wizard.conf";
/// This file says that Docker still needs a restart. A reboot removes it.
pub const DOCKER_RESTART: &str = "/run/cuda-wizard-docker";
pub const DOCKER_PID: &str = "/run/docker.pid";

/// The name sorts before the files of NVIDIA's packages.
pub fn toolkit_loader_config(cuda: impl std::fmt::Display) -> String {
    format!("/etc/ld.so.conf.d/000_cuda-wizard-{cuda}.conf")
}

pub fn library_loader_config(library: &str) -> String {
    format!("/etc/ld.so.conf.d/cuda-wizard-{library}.conf")
}

pub fn cupti_loader_config(cuda: impl std::fmt::Display) -> String {
    format!("/etc/ld.so.conf.d/cuda-wizard-cupti-{cuda}.conf")
}

/// Whether the file's folder comes with a package that a minimal system does not have.
pub fn may_lack_folder(path: &str) -> bool {
    [
        BLACKLIST,
        DKMS_OVERRIDE,
        DKMS_SETTINGS,
        MODULES_TO_LOAD,
        PERSISTENCE_SETTINGS,
    ]
    .contains(&path)
}

/// Where the file at `path` is kept before an edit. The start of its SHA-256 follows.
pub fn backup_stem(path: &str) -> String {
    let name = path.trim_start_matches('/').replace('/', "_");
    format!("{BACKUPS}/{name}.")
}

pub fn backup_of(path: &str, sha256: &str) -> String {
    format!("{}{sha256:.8}", backup_stem(path))
}
