//! Machines whose driver comes from somewhere else.

use super::container;
use super::pci::Bus;
use crate::base::host::Host;
use crate::base::text::printable;
use crate::catalog::{Catalog, Version};
use crate::machine::{Gpu, Machine, Platform};

pub fn read(host: &Host, catalog: &Catalog, bus: &Bus, machine: &mut Machine) {
    let compatible = host
        .read("/proc/device-tree/compatible")
        .unwrap_or_default();
    let board = catalog.jetson.boards.iter().find(|board| {
        compatible
            .split('\0')
            .any(|entry| entry == format!("nvidia,{}", board.soc))
    });
    let kernel = host.read("/proc/version").unwrap_or_default();
    let marker = |paths: &[&'static str]| paths.iter().copied().find(|path| host.exists(path));

    let (platform, evidence) = if board.is_some() || host.exists("/etc/nv_tegra_release") {
        if let Some(board) = board {
            machine.gpus = vec![Gpu {
                name: board.name.clone(),
                compute_capability: Some(board.capability),
                pci_id: None,
            }];
            machine
                .evidence
                .insert("GPU".into(), "/proc/device-tree/compatible".into());
        }
        (
            Platform::Jetson {
                l4t: l4t(host, machine),
            },
            "/etc/nv_tegra_release".into(),
        )
    } else if let Some(path) = marker(&["/dev/dxg", "/usr/lib/wsl/lib"]).or(kernel
        .contains("microsoft-standard")
        .then_some("/proc/version"))
    {
        (Platform::Wsl2, path.into())
    } else if kernel.contains("-Microsoft") {
        (Platform::Wsl1, "/proc/version".into())
    } else if let Some(sign) = container::sign(host) {
        (Platform::Container, printable(&sign))
    } else if bus.has_vgpu {
        (Platform::VgpuGuest, "the GPU's PCI subsystem id".into())
    } else {
        (
            Platform::Native,
            "no sign of a container, WSL, vGPU or Jetson".into(),
        )
    };
    machine.platform = platform;
    machine.evidence.insert("Platform".into(), evidence);
}

/// `# R36 (release), REVISION: 4.3, GCID: ...` is 36.4.3.
fn l4t(host: &Host, machine: &Machine) -> Option<Version> {
    let from_file = host.read("/etc/nv_tegra_release").and_then(|text| {
        let major = Version::leading(text.strip_prefix("# R")?)?;
        format!(
            "{major}.{}",
            Version::leading(text.split_once("REVISION: ")?.1.split(',').next()?)?
        )
        .parse()
        .ok()
    });
    from_file.or_else(|| Version::leading(machine.packages.get("nvidia-l4t-core")?))
}
