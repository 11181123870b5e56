//! What a machine runs, and on what.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::catalog::{Manager, Version};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct System {
    pub name: String,
    pub id: String,
    pub version: Option<Version>,
    pub arch: Arch,
    pub is_windows: bool,
    pub glibc: Option<Version>,
    /// The major version of the default C++ compiler, where one is installed.
    pub gcc: Option<u32>,
    /// The major versions of the compilers that are installed under names such as `g++-13`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_gccs: Vec<u32>,
    /// The package manager cannot change the system, as on Silverblue.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_image_based: bool,
    /// Whose database the packages were read from.
    pub package_manager: Option<Manager>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arch {
    #[default]
    X86_64,
    Aarch64,
    Other,
}

impl Arch {
    /// Never `aarch64`: that directory exists, but is the small one for Jetson.
    pub fn directory(self) -> &'static str {
        if self == Self::Aarch64 {
            "sbsa"
        } else {
            "x86_64"
        }
    }

    pub fn uname(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
            Self::Other => "unsupported processor",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Platform {
    #[default]
    Native,
    Container,
    Wsl1,
    Wsl2,
    VgpuGuest,
    Jetson {
        l4t: Option<Version>,
    },
}

impl Platform {
    /// Where the driver comes from, on platforms that must not get one from us.
    pub fn driver_supplier(self) -> Option<&'static str> {
        match self {
            Self::Native => None,
            Self::Container => Some(
                "in a container the driver comes from the host, through the NVIDIA Container Toolkit",
            ),
            Self::Wsl1 | Self::Wsl2 => {
                Some("in WSL the driver comes from Windows; install or update it there")
            }
            Self::VgpuGuest => Some(
                "a vGPU guest needs the guest driver that matches its host, from your cloud or administrator",
            ),
            Self::Jetson { .. } => {
                Some("on Jetson the driver is part of the board's L4T system image")
            }
        }
    }

    pub fn is_jetson(self) -> bool {
        matches!(self, Self::Jetson { .. })
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native => f.write_str("physical or virtual machine"),
            Self::Container => f.write_str("container"),
            Self::Wsl1 => f.write_str("WSL 1"),
            Self::Wsl2 => f.write_str("WSL 2"),
            Self::VgpuGuest => f.write_str("vGPU guest"),
            Self::Jetson { l4t: Some(l4t) } => write!(f, "Jetson, L4T {l4t}"),
            Self::Jetson { l4t: None } => f.write_str("Jetson"),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    pub release: String,
    /// The kernel that boots next, if that is not the running one.
    pub next_release: Option<String>,
    pub next_has_headers: bool,
    /// Every installed kernel but the running one, oldest first.
    pub other_releases: Vec<String>,
    /// What the meta packages that follow this kernel end in, such as `generic-hwe-24.04`.
    pub flavour: Option<String>,
    pub gcc: Option<u32>,
    pub has_headers: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecureBoot {
    #[default]
    Off,
    On,
    /// On, and the key that DKMS signs with is enrolled.
    KeyEnrolled,
}
