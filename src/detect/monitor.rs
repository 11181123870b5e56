//! Each GPU's memory, load and temperature, read from NVML once a second.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use nvml_wrapper::enum_wrappers::device::TemperatureSensor;
use nvml_wrapper::{Device, Nvml};

use super::{libraries, nvml};
use crate::base::host::Host;
use crate::base::text::printable;
use crate::machine::Machine;

const EVERY: Duration = Duration::from_secs(1);

/// A figure is `None` where the card or the driver does not give it.
#[derive(Clone, Default)]
pub struct Reading {
    pub name: String,
    /// The bytes in use, and in all.
    pub memory: Option<(u64, u64)>,
    pub load_percent: Option<u32>,
    pub celsius: Option<u32>,
}

/// Dropping it ends the readings, and closes the GPUs.
pub struct Monitor {
    _stop: Sender<()>,
}

impl Monitor {
    /// `report` is never called where NVML cannot be started.
    pub fn start(
        host: &Host,
        machine: &Machine,
        report: impl Fn(Vec<Reading>) + Send + 'static,
    ) -> Self {
        let (stop, stopped) = mpsc::channel();
        let mounted = libraries::find(host, machine).mounted_nvml;
        if let Some(library) = nvml::library_to_start(host, mounted.as_deref(), machine) {
            std::thread::spawn(move || read_until(&stopped, &library, report));
        }
        Self { _stop: stop }
    }
}

fn read_until(stopped: &Receiver<()>, library: &str, report: impl Fn(Vec<Reading>)) {
    let Ok(nvml) = Nvml::builder().lib_path(library.as_ref()).init() else {
        return;
    };
    loop {
        let indexes = 0..nvml.device_count().unwrap_or(0);
        let devices = indexes.filter_map(|index| nvml.device_by_index(index).ok());
        report(devices.map(|device| read(&device)).collect());
        if stopped.recv_timeout(EVERY) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}

fn read(device: &Device) -> Reading {
    let name = device.name().unwrap_or("GPU".into());
    Reading {
        name: printable(name.trim_start_matches("NVIDIA ")),
        memory: device
            .memory_info()
            .ok()
            .map(|memory| (memory.used, memory.total)),
        load_percent: device.utilization_rates().ok().map(|rates| rates.gpu),
        celsius: device.temperature(TemperatureSensor::Gpu).ok(),
    }
}
