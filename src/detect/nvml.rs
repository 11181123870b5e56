//! What a running driver says of itself. In WSL this is the only way to see the GPU.

use nvml_wrapper::enum_wrappers::device::GpuVirtualizationMode;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use crate::base::host::Host;
use crate::base::text::printable;
use crate::catalog::{Capability, Version};
use crate::machine::{Gpu, Machine, Platform};

pub struct Live {
    pub driver: Option<Version>,
    pub gpus: Vec<Gpu>,
    pub is_vgpu: bool,
}

pub fn query(host: &Host, machine: &mut Machine) -> Option<Live> {
    let library = match machine.platform {
        Platform::Wsl2 => host.path("/usr/lib/wsl/lib/libnvidia-ml.so.1"),
        // With no module loaded, starting NVML as root creates device nodes: detection must change nothing.
        Platform::Jetson { .. } => return None,
        _ if host.exists("/proc/driver/nvidia/version") => "libnvidia-ml.so.1".into(),
        _ => return None,
    };
    if host.sysroot().is_some() {
        return None;
    }
    let nvml = match Nvml::builder().lib_path(library.as_os_str()).init() {
        Ok(nvml) => nvml,
        // The versions on disk tell these stories better.
        Err(NvmlError::LibloadingError(_) | NvmlError::DriverNotLoaded | NvmlError::LibRmVersionMismatch) => {
            return None;
        }
        Err(error) => {
            machine.unreadable.push(printable(&format!("NVML ({error})")));
            return None;
        }
    };
    let devices: Vec<Device> =
        (0..nvml.device_count().unwrap_or(0)).filter_map(|index| nvml.device_by_index(index).ok()).collect();
    Some(Live {
        driver: nvml.sys_driver_version().ok().and_then(|version| version.parse().ok()),
        gpus: devices.iter().map(gpu).collect(),
        is_vgpu: devices.iter().any(|device| matches!(device.virtualization_mode(), Ok(GpuVirtualizationMode::Vgpu))),
    })
}

/// Any call may be missing from an old driver, so the table fills the gaps.
fn gpu(device: &Device) -> Gpu {
    let listed =
        device.pci_info().map(|pci| Gpu::from_pci_id(&format!("{:04x}", pci.pci_device_id >> 16))).unwrap_or_default();
    let capability = device
        .cuda_compute_capability()
        .map(|cc| Capability { major: cc.major.unsigned_abs(), minor: cc.minor.unsigned_abs() });
    Gpu {
        name: device.name().map_or(listed.name, |name| printable(name.trim_start_matches("NVIDIA "))),
        compute_capability: capability.ok().or(listed.compute_capability),
        pci_id: listed.pci_id,
    }
}
