//! What a running driver says of itself. In WSL this is the only way to see the GPU.

use nvml_wrapper::enum_wrappers::device::GpuVirtualizationMode;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use super::libraries::NVML;
use crate::base::error::Result;
use crate::base::host::{Host, within_time_limit};
use crate::base::text::printable;
use crate::catalog::{Capability, Version};
use crate::machine::{Gpu, Machine, Platform};

#[derive(Default)]
pub struct Live {
    pub driver: Option<Version>,
    pub gpus: Vec<Gpu>,
    pub is_vgpu: bool,
    pub has_mig: bool,
}

/// `mounted` is the library of a container's host, where the loader may not know it.
pub fn query(host: &Host, mounted: Option<&str>, machine: &mut Machine) -> Option<Live> {
    let library = library_to_start(host, mounted, machine)?;
    match within_time_limit(move || ask(&library)).unwrap_or(Err(NvmlError::Timeout)) {
        Ok(live) => Some(live),
        // The versions on disk tell these stories better.
        Err(
            NvmlError::LibloadingError(_)
            | NvmlError::DriverNotLoaded
            | NvmlError::LibRmVersionMismatch,
        ) => None,
        Err(error) => {
            machine
                .unreadable
                .push(printable(&format!("NVML ({error})")));
            let has_lost_gpus = matches!(
                error,
                NvmlError::Unknown
                    | NvmlError::GpuLost
                    | NvmlError::IrqIssue
                    | NvmlError::InsufficientPower
            );
            has_lost_gpus.then(Live::default)
        }
    }
}

/// `None` where NVML must not be started.
pub(super) fn library_to_start(
    host: &Host,
    mounted: Option<&str>,
    machine: &Machine,
) -> Option<String> {
    if host.sysroot().is_some() {
        return None;
    }
    if machine.platform == Platform::Wsl2 {
        return Some(format!("/usr/lib/wsl/lib/{NVML}"));
    }
    // With no module loaded, starting NVML as root creates device nodes: detection must change nothing.
    let has_module = !machine.platform.is_jetson() && host.exists("/proc/driver/nvidia/version");
    has_module.then(|| mounted.unwrap_or(NVML).into())
}

/// The driver lists each instance here, also for a user or a container that NVML tells nothing of them.
pub fn has_mig_instance(host: &Host) -> bool {
    let gpus = host.paths_in("/proc/driver/nvidia/capabilities");
    gpus.iter()
        .flat_map(|gpu| host.list(format!("{gpu}/mig")))
        .any(|name| name.starts_with("gi"))
}

fn ask(library: &str) -> Result<Live, NvmlError> {
    let nvml = Nvml::builder().lib_path(library.as_ref()).init()?;
    let devices: Vec<Device> = (0..nvml.device_count().unwrap_or(0))
        .filter_map(|index| nvml.device_by_index(index).ok())
        .collect();
    Ok(Live {
        driver: nvml
            .sys_driver_version()
            .ok()
            .and_then(|version| version.parse().ok()),
        gpus: devices.iter().map(gpu).collect(),
        has_mig: devices
            .iter()
            .any(|device| device.mig_mode().is_ok_and(|mode| mode.current != 0)),
        is_vgpu: devices.iter().any(|device| {
            matches!(
                device.virtualization_mode(),
                Ok(GpuVirtualizationMode::Vgpu)
            )
        }),
    })
}

/// Any call may be missing from an old driver, so the table fills the gaps.
fn gpu(device: &Device) -> Gpu {
    let listed = device
        .pci_info()
        .map(|pci| Gpu::from_pci_id(&format!("{:04x}", pci.pci_device_id >> 16)))
        .unwrap_or_default();
    let capability = device.cuda_compute_capability().map(|cc| Capability {
        major: cc.major.unsigned_abs(),
        minor: cc.minor.unsigned_abs(),
    });
    Gpu {
        name: device.name().map_or(listed.name, |name| {
            printable(name.trim_start_matches("NVIDIA "))
        }),
        compute_capability: capability.ok().or(listed.compute_capability),
        pci_id: listed.pci_id,
    }
}
