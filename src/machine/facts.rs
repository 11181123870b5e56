//! A machine in a few lines, for `detect` and the wizard's first screen.

use super::installed::{InstalledCudnn, InstalledToolkit};
use super::{Gpu, Machine, Platform, SecureBoot};
use crate::base::text;
use crate::catalog::Catalog;

/// The entry in `evidence` by which a machine file says that its GPUs were named, not detected.
const NAMED_GPUS: (&str, &str) = ("GPU", "--gpu");

impl Machine {
    pub(super) fn name_gpus(&mut self, named: Vec<Gpu>) {
        if self.has_gpu && !self.gpus_are_named() {
            self.real_gpus = self.gpus.clone();
        }
        self.gpus = named;
        let (fact, source) = NAMED_GPUS;
        self.evidence.insert(fact.into(), source.into());
    }

    pub fn gpus_are_named(&self) -> bool {
        let (fact, source) = NAMED_GPUS;
        self.evidence.get(fact).is_some_and(|found| found == source)
    }

    pub fn facts(&self, catalog: &Catalog) -> Vec<(&'static str, String)> {
        let mut facts = Vec::new();
        for alike in self.gpus.chunk_by(|a, b| a.name == b.name) {
            facts.push(("GPU", gpus(catalog, self, alike)));
        }
        if self.gpus.is_empty() {
            facts.push(("GPU", "no NVIDIA GPU found".into()));
        }
        if self.switch.is_some() {
            facts.push(("NVSwitch", "present, so Fabric Manager has to run".into()));
        }
        facts.push(("System", system(self)));
        if self.platform != Platform::Native {
            facts.push(("Platform", self.platform.to_string()));
        }
        if let Some(kernel) = &self.kernel {
            let secure_boot = secure_boot(self);
            facts.push((
                "Kernel",
                format!("{}, Secure Boot {secure_boot}", kernel.release),
            ));
        }
        facts.push(("Driver", self.driver.to_string()));
        facts.push(("CUDA", list_or_none(self.toolkits.iter().map(toolkit))));
        facts.push(("cuDNN", list_or_none(self.cudnn.iter().map(cudnn))));
        if !self.free_bytes.is_empty() {
            facts.push(("Free disk", free_disk(self)));
        }
        facts
    }

    pub fn enrolment_steps(&self, catalog: &Catalog) -> String {
        format!(
            "run `sudo mokutil --import {}` and choose a one-time password. Reboot. On the blue screen that appears, choose `Enroll MOK`, then type that password",
            self.module_signing_key(catalog)
        )
    }
}

fn gpus(catalog: &Catalog, machine: &Machine, alike: &[Gpu]) -> String {
    let gpu = &alike[0];
    let count = match alike.len() {
        1 => String::new(),
        count => format!("{count} x "),
    };
    let generation = gpu
        .compute_capability
        .and_then(|capability| catalog.generation(capability))
        .map(|generation| format!("{}, ", generation.name))
        .unwrap_or_default();
    let capability = gpu
        .compute_capability
        .map_or("not known".into(), |capability| capability.to_string());
    let named = if machine.gpus_are_named() {
        ", as named"
    } else {
        ""
    };
    format!(
        "{count}{} ({generation}compute capability {capability}){named}",
        gpu.name
    )
}

fn system(machine: &Machine) -> String {
    let system = &machine.system;
    let repository = match &machine.repository {
        Some(directory) => format!("repository {directory}"),
        None => "no supported repository".into(),
    };
    format!("{} ({}, {repository})", system.name, system.arch.uname())
}

fn secure_boot(machine: &Machine) -> &'static str {
    match machine.secure_boot {
        SecureBoot::Off => "off",
        SecureBoot::On => "on",
        SecureBoot::KeyEnrolled => "on, DKMS key enrolled",
    }
}

fn toolkit(toolkit: &InstalledToolkit) -> String {
    let mark = if toolkit.is_active { " (active)" } else { "" };
    format!("{}{mark}", toolkit.version)
}

fn cudnn(cudnn: &InstalledCudnn) -> String {
    match cudnn.cuda_major {
        Some(major) => format!("{} for CUDA {major}", cudnn.version),
        None => cudnn.version.to_string(),
    }
}

fn free_disk(machine: &Machine) -> String {
    list_or_none(
        machine
            .free_bytes
            .iter()
            .map(|(folder, bytes)| format!("{} in {folder}", text::bytes(*bytes))),
    )
}

fn list_or_none(items: impl Iterator<Item = String>) -> String {
    let items: Vec<String> = items.collect();
    if items.is_empty() {
        "none".into()
    } else {
        items.join(", ")
    }
}
