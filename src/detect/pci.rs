//! GPUs from sysfs, which needs no driver.

use crate::base::host::Host;
use crate::base::text::printable;
use crate::catalog::gpus;
use crate::machine::{Gpu, IdleGpu, IdleReason, Machine, Platform, Switch};

const DEVICES: &str = "/sys/bus/pci/devices";
const NVIDIA: &str = "10de";
const MELLANOX: &str = "15b3";
const OTHER_DRIVERS: [&str; 2] = ["nouveau", "nova"];

#[derive(Default)]
pub struct Bus {
    pub has_vgpu: bool,
    /// The other driver that is bound to a GPU.
    pub conflicting_driver: Option<String>,
    /// The GPUs that it has.
    pub under_other_driver: Vec<Gpu>,
}

pub fn scan(host: &Host, machine: &mut Machine) -> Bus {
    let mut bus = Bus::default();
    for address in host.list(DEVICES) {
        let device = Device {
            host,
            folder: format!("{DEVICES}/{address}"),
        };
        match device.field("vendor").as_deref() {
            Some(NVIDIA) => note_nvidias(&device, &mut bus, machine),
            Some(MELLANOX) if machine.switch.is_none() && device.manages_a_switch() => {
                machine.switch = Some(Switch::NvLink5)
            }
            _ => {}
        }
    }
    if machine.gpus.is_empty() {
        machine.switch = None;
    } else if machine.switch.is_none() && is_switched_board(&machine.gpus) {
        machine.switch = Some(Switch::NvLink5);
    }
    machine.evidence.insert("GPU".into(), DEVICES.into());
    bus
}

struct Device<'a> {
    host: &'a Host,
    folder: String,
}

impl Device<'_> {
    fn field(&self, name: &str) -> Option<String> {
        let text = self.host.read(format!("{}/{name}", self.folder))?;
        Some(printable(text.trim().trim_start_matches("0x")).to_lowercase())
    }

    fn driver(&self) -> Option<String> {
        let link = self.host.link(format!("{}/driver", self.folder))?;
        Some(link.rsplit('/').next()?.to_lowercase())
    }

    /// Only root may read `vpd`; `is_switched_board` covers other users.
    fn manages_a_switch(&self) -> bool {
        let vpd = self.host.read(format!("{}/vpd", self.folder));
        vpd.is_some_and(|vpd| vpd.contains("SW_MNG"))
    }
}

fn note_nvidias(device: &Device, bus: &mut Bus, machine: &mut Machine) {
    let Some((class, id)) = device.field("class").zip(device.field("device")) else {
        machine.unreadable.push(printable(&device.folder));
        return;
    };
    let driver = device.driver().unwrap_or_default();
    let is_for_guest = driver == "vfio-pci";
    match class.get(..4) {
        Some("0300" | "0302") if is_for_guest => machine.idle_gpus.push(IdleGpu {
            gpu: Gpu::from_pci_id(&id),
            reason: IdleReason::ForGuest,
        }),
        Some("0300" | "0302") => {
            let subsystem = device.field("subsystem_device");
            bus.has_vgpu |= subsystem.is_some_and(|subsystem| gpus::is_vgpu(&id, &subsystem));
            if let Some(name) = OTHER_DRIVERS
                .into_iter()
                .find(|name| driver.starts_with(name))
            {
                bus.conflicting_driver = Some(name.into());
                bus.under_other_driver.push(Gpu::from_pci_id(&id));
            }
            machine.gpus.push(Gpu::from_pci_id(&id));
        }
        Some("0680") if is_nvswitch(&id) && !is_for_guest => {
            machine.switch = Some(Switch::NvSwitch)
        }
        _ => {}
    }
}

/// Notes the cards on the bus that the running driver does not list.
pub fn note_unlisted(bus: &Bus, listed: &[Gpu], machine: &mut Machine) {
    // A container sees every card of its host, and is given only some.
    if machine.platform != Platform::Native || listed.iter().any(|gpu| gpu.pci_id.is_none()) {
        return;
    }
    let mut listed = listed.to_vec();
    for gpu in &machine.gpus {
        if let Some(index) = listed.iter().position(|other| other.pci_id == gpu.pci_id) {
            listed.remove(index);
            continue;
        }
        let reason = if bus.under_other_driver.contains(gpu) {
            IdleReason::OtherDriver
        } else {
            IdleReason::NotStarted
        };
        machine.idle_gpus.push(IdleGpu {
            gpu: gpu.clone(),
            reason,
        });
    }
}

/// Old nForce chipsets have bridges of the same class, with ids below these.
fn is_nvswitch(id: &str) -> bool {
    id >= "1000"
}

/// Eight data-centre Blackwell GPUs in one machine are an HGX board.
fn is_switched_board(gpus: &[Gpu]) -> bool {
    gpus.len() == 8
        && gpus.iter().all(|gpu| {
            gpu.compute_capability
                .is_some_and(|capability| capability.major == 10)
        })
}
