//! Who built a driver's rpm.

use crate::machine::{InstalledPackage, Origin};

const DISTRIBUTIONS: [&str; 8] = [
    "red hat",
    "rocky",
    "almalinux",
    "oracle",
    "centos",
    "fedora",
    "suse",
    "amazon",
];

/// `siblings` are the installed packages of the driver.
pub fn origin_of(package: &InstalledPackage, siblings: &[&InstalledPackage]) -> Origin {
    let vendor = package.vendor.to_lowercase();
    // The module that akmods builds on the machine itself has no vendor.
    let is_rpm_fusions = |other: &&InstalledPackage| {
        other.vendor == "RPM Fusion"
            || other.name.starts_with("xorg-x11-drv-nvidia")
            || other.name.starts_with("akmod")
    };
    // NVIDIA names no vendor, and neither does negativo17, whose module package alone has this name.
    let is_negativo17s = siblings.iter().any(|other| other.name == "dkms-nvidia");
    if vendor.contains("nvidia") {
        Origin::Nvidia
    } else if DISTRIBUTIONS.iter().any(|name| vendor.contains(name)) {
        Origin::Distribution
    } else if siblings.iter().any(is_rpm_fusions) {
        Origin::RpmFusion
    } else if vendor == "(none)" && !is_negativo17s {
        Origin::Nvidia
    } else {
        Origin::Vendor
    }
}

/// Most of NVIDIA's rpms name no vendor, which leaves only their names to go by.
pub fn is_from_nvidias_repository(package: &InstalledPackage) -> bool {
    let has_nvidias_name = ["nvidia", "cuda", "cudnn", "nccl"]
        .iter()
        .any(|part| package.name.contains(part));
    package.vendor.to_lowercase().contains("nvidia")
        || (package.vendor == "(none)" && has_nvidias_name)
}
