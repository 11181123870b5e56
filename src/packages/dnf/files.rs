//! The files of dnf's that the wizard writes.

pub const KEY: &str = "/etc/pki/rpm-gpg/RPM-GPG-KEY-nvidia-cuda";
pub const KEY_ADDRESS: &str = "file:///etc/pki/rpm-gpg/RPM-GPG-KEY-nvidia-cuda";
pub const VERSION_LOCKS: &str = "/etc/dnf/plugins/versionlock.list";
pub const MODULE_STREAM: &str = "/etc/dnf/modules.d/nvidia-driver.module";
pub const SETTINGS: &str = "/etc/dnf/dnf.conf";
