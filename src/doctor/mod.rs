//! Finding what is wrong with a machine, without root or a network, and without changing it.

mod cause;
mod driver;
mod driver_packages;
mod fabric_manager;
mod installs;
mod library_path;
mod sources;
mod toolkit;

pub use cause::Cause;
pub use driver::findings as driver_findings;
pub use installs::ForeignInstall;

use crate::base::error::Exit;
use crate::base::host::Host;
use crate::base::text;
use crate::catalog::Catalog;
use crate::machine::Machine;
use crate::plan::Remedy;

const FIX: &str = "run `cuda-wizard doctor --fix`";

#[derive(Clone, Debug)]
pub struct Finding {
    pub cause: Cause,
    pub evidence: String,
    pub remedy: String,
    /// What `doctor --fix` would do about it.
    pub fix: Option<Remedy>,
    /// The GPU works now, but will not after a reboot.
    pub concerns_next_boot: bool,
}

impl Finding {
    fn new(cause: Cause, evidence: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            cause,
            evidence: evidence.into(),
            remedy: remedy.into(),
            fix: None,
            concerns_next_boot: false,
        }
    }

    /// `doctor --fix` changes only the systems that it has packages for.
    fn make_remedy_manual(&mut self) {
        self.remedy = match self.fix.take() {
            None | Some(Remedy::LoadModule) => return,
            Some(Remedy::Profile) => {
                "add `eval \"$(cuda-wizard env)\"` to your shell's start-up files"
            }
            Some(Remedy::BuildModule) => {
                "install that kernel's headers, then run `sudo dkms autoinstall`"
            }
            Some(Remedy::BlacklistConflictingDriver) => {
                "blacklist it in /etc/modprobe.d, rebuild the initramfs, then reboot"
            }
            Some(Remedy::FabricManager) => {
                "install Fabric Manager from where the driver came, and enable its service"
            }
            Some(Remedy::Groundwork) => "repair it with this system's package manager",
        }
        .into();
    }

    fn fixed_by(self, remedy: Remedy) -> Self {
        Self {
            fix: Some(remedy),
            ..self
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    pub findings: Vec<Finding>,
    /// Not problems: CUDA installs that `uninstall` will not touch.
    pub other_installs: Vec<ForeignInstall>,
}

impl Diagnosis {
    pub fn of(host: &Host, catalog: &Catalog, machine: &Machine) -> Self {
        let groups = [
            sources::findings(catalog, machine),
            driver::findings(host, catalog, machine),
            Vec::from_iter(driver_packages::finding(catalog, machine)),
            Vec::from_iter(fabric_manager::finding(catalog, machine)),
            toolkit::findings(host, catalog, machine),
            library_path::findings(host, machine),
        ];
        let mut findings = groups.concat();
        if machine.supported_repository(catalog).is_err() {
            findings.iter_mut().for_each(Finding::make_remedy_manual);
        }
        Self {
            findings,
            other_installs: installs::foreign(host, catalog, machine),
        }
    }

    pub fn exit(&self) -> Exit {
        if self.findings.is_empty() {
            Exit::Done
        } else {
            Exit::Problem
        }
    }

    pub fn remedies(&self) -> Vec<Remedy> {
        self.findings
            .iter()
            .filter_map(|finding| finding.fix)
            .collect()
    }

    pub fn report(&self) -> String {
        let mut report = String::new();
        for finding in &self.findings {
            report.push_str(&format!(
                "problem: {}\n  evidence: {}\n  remedy:   {}\n\n",
                finding.cause, finding.evidence, finding.remedy
            ));
        }
        report.push_str(&match self.findings.len() {
            0 => "No problems found.\n".into(),
            count => format!("{} found.\n", text::count(count, "problem")),
        });
        if !self.other_installs.is_empty() {
            report.push_str(
                "\nNot installed by cuda-wizard, so `uninstall` leaves them. To remove one:\n",
            );
        }
        for install in &self.other_installs {
            report.push_str(&format!("  {}\n    `{}`\n", install.what, install.removal));
        }
        text::printable_lines(&report)
    }
}

/// The command that removes packages, and never what they leave unneeded: `cuda-X-Y` is often all that holds the driver.
fn remove_command(catalog: &Catalog, machine: &Machine) -> &'static str {
    crate::packages::syntax(machine.manager(catalog))
        .conventions()
        .remove_by_hand
}
