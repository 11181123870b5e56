//! The driver on a machine: three versions that should agree, and who put it there.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::catalog::{Modules, Version};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Driver {
    pub state: DriverState,
    /// What it is judged by: the version on disk.
    pub version: Option<Version>,
    pub modules: Option<Modules>,
    pub origin: Origin,
    pub loaded: Option<Version>,
    pub module_on_disk: Option<Version>,
    /// The module for the kernel that boots next.
    pub module_for_next_boot: Option<Version>,
    /// A kernel that has a module, where the running one has none.
    pub other_kernel_with_module: Option<String>,
    pub library: Option<Version>,
    /// The installed driver packages that NVIDIA built.
    pub packages_from_nvidia: Vec<String>,
    pub is_signed_by_vendor: bool,
    /// `nouveau` or `nova`, where one of them is bound to a GPU.
    #[serde(rename = "rival")]
    pub conflicting_driver: Option<String>,
    #[serde(rename = "rival_is_blacklisted")]
    pub conflict_is_blacklisted: bool,
    pub initramfs_is_stale: bool,
    /// The programs that have the GPU open, as far as this user may see.
    #[serde(skip)]
    pub programs: Vec<String>,
    /// Read only where the module is not loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ban: Option<Ban>,
}

/// A setting that keeps a kernel module from loading.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ban {
    File {
        path: String,
        lines: Vec<usize>,
        /// `blacklist` stops only the loading at boot.
        is_only_blacklist: bool,
    },
    BootOption(String),
}

impl Driver {
    pub fn installed_version(&self) -> Option<Version> {
        if self.is_installed() {
            self.version
        } else {
            None
        }
    }

    pub fn is_installed(&self) -> bool {
        !matches!(self.state, DriverState::Absent | DriverState::Nouveau)
    }

    /// Whether a driver that does not work now would after a reboot, Secure Boot aside.
    pub fn reboot_would_cure(&self) -> bool {
        matches!(self.state, DriverState::NotLoaded | DriverState::Mismatched)
            && self.library.is_some()
            && self.ban.is_none()
            && self.module_for_next_boot == self.library
            && (self.conflicting_driver.is_none() || self.conflict_is_blacklisted)
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(version) = self.installed_version() else {
            return match &self.conflicting_driver {
                Some(conflicting_driver) => {
                    write!(f, "none; {conflicting_driver} is using the GPU")
                }
                None => f.write_str("none"),
            };
        };
        write!(f, "{version}")?;
        if let Some(modules) = self.modules {
            write!(f, ", {modules} modules")?;
        }
        if self.origin != Origin::Unknown {
            write!(f, ", from {}", self.origin)?;
        }
        match (self.state, self.loaded) {
            (DriverState::Mismatched, Some(loaded)) => {
                write!(f, " (mismatched: {loaded} is loaded)")
            }
            (DriverState::NotLoaded, _) => f.write_str(" (not loaded)"),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DriverState {
    #[default]
    Absent,
    Nouveau,
    Loaded,
    NotLoaded,
    Mismatched,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    #[strum(to_string = "an unknown origin")]
    Unknown,
    #[strum(to_string = "NVIDIA's repository")]
    Nvidia,
    #[strum(to_string = "the distribution")]
    Distribution,
    #[strum(to_string = "Pop!_OS")]
    PopOs,
    #[strum(to_string = "RPM Fusion")]
    RpmFusion,
    /// Anyone else's packages, such as those of the machine's maker.
    #[strum(to_string = "a vendor's own packages")]
    Vendor,
    #[strum(to_string = "NVIDIA's runfile")]
    Runfile,
    /// Windows, a container's host or a board's image.
    #[strum(to_string = "the host")]
    Host,
}
