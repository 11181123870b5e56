//! A machine in a few lines, for `detect` and the wizard's first screen.

use super::{Gpu, Machine, Platform, SecureBoot};
use crate::base::text;
use crate::catalog::Catalog;

impl Machine {
    pub fn facts(&self, catalog: &Catalog) -> Vec<(&'static str, String)> {
        let is_named = self
            .evidence
            .get("GPU")
            .is_some_and(|source| source == "--gpu");
        let named = if is_named { ", as named" } else { "" };
        let gpu = |alike: &[Gpu]| {
            let count = if alike.len() > 1 {
                format!("{} x ", alike.len())
            } else {
                String::new()
            };
            let generation = alike[0]
                .compute_capability
                .and_then(|capability| catalog.generation(capability))
                .map(|generation| format!("{}, ", generation.name));
            let capability = alike[0]
                .compute_capability
                .map_or("not known".into(), |capability| capability.to_string());
            (
                "GPU",
                format!(
                    "{count}{} ({}compute capability {capability}){named}",
                    alike[0].name,
                    generation.unwrap_or_default()
                ),
            )
        };
        let mut facts: Vec<(&str, String)> = self
            .gpus
            .chunk_by(|a, b| a.name == b.name)
            .map(gpu)
            .collect();
        facts.extend(
            self.gpus
                .is_empty()
                .then(|| ("GPU", "no NVIDIA GPU found".into())),
        );
        facts.extend(
            self.switch
                .map(|_| ("NVSwitch", "present, so Fabric Manager has to run".into())),
        );
        let repository = self
            .repository
            .as_ref()
            .map_or("no supported repository".into(), |directory| {
                format!("repository {directory}")
            });
        facts.push((
            "System",
            format!(
                "{} ({}, {repository})",
                self.system.name,
                self.system.arch.uname()
            ),
        ));
        facts.extend(
            (self.platform != Platform::Native).then(|| ("Platform", self.platform.to_string())),
        );
        let secure_boot = match self.secure_boot {
            SecureBoot::Off => "off",
            SecureBoot::On => "on",
            SecureBoot::KeyEnrolled => "on, DKMS key enrolled",
        };
        facts.extend(self.kernel.as_ref().map(|kernel| {
            (
                "Kernel",
                format!("{}, Secure Boot {secure_boot}", kernel.release),
            )
        }));
        facts.push(("Driver", self.driver.to_string()));
        let or_none = |items: Vec<String>| {
            if items.is_empty() {
                "none".into()
            } else {
                items.join(", ")
            }
        };
        facts.push((
            "CUDA",
            or_none(
                self.toolkits
                    .iter()
                    .map(|toolkit| {
                        format!(
                            "{}{}",
                            toolkit.version,
                            if toolkit.is_active { " (active)" } else { "" }
                        )
                    })
                    .collect(),
            ),
        ));
        let flavour = |major: Option<u32>| {
            major
                .map(|major| format!(" for CUDA {major}"))
                .unwrap_or_default()
        };
        facts.push((
            "cuDNN",
            or_none(
                self.cudnn
                    .iter()
                    .map(|cudnn| format!("{}{}", cudnn.version, flavour(cudnn.cuda_major)))
                    .collect(),
            ),
        ));
        let free: Vec<String> = self
            .free_bytes
            .iter()
            .map(|(folder, bytes)| format!("{} in {folder}", text::bytes(*bytes)))
            .collect();
        facts.extend((!free.is_empty()).then(|| ("Free disk", free.join(", "))));
        facts
    }

    pub fn enrolment_steps(&self, catalog: &Catalog) -> String {
        format!(
            "run `sudo mokutil --import {}` and choose a one-time password, reboot, then at the boot console pick Enroll MOK and type it",
            self.module_signing_key(catalog)
        )
    }
}
