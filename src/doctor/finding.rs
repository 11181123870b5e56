//! One thing that is wrong, or only worth knowing.

use std::fmt;

use super::Cause;
use crate::plan::Remedy;

#[derive(Clone, Debug)]
pub struct Finding {
    pub cause: Cause,
    pub evidence: String,
    pub remedy: String,
    /// What `doctor --fix` would do about it.
    pub fix: Option<Remedy>,
    /// The GPU works now, but will not after a reboot.
    pub concerns_next_boot: bool,
    /// Nothing shows that it stops anything from working.
    pub is_note: bool,
}

impl Finding {
    pub(super) fn new(
        cause: Cause,
        evidence: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            cause,
            evidence: evidence.into(),
            remedy: remedy.into(),
            fix: None,
            concerns_next_boot: false,
            is_note: false,
        }
    }

    pub(super) fn into_note(self) -> Self {
        self.note_if(true)
    }

    pub(super) fn note_if(self, is_harmless: bool) -> Self {
        Self {
            is_note: self.is_note || is_harmless,
            ..self
        }
    }

    pub(super) fn fixed_by(self, remedy: Remedy) -> Self {
        Self {
            fix: Some(remedy),
            ..self
        }
    }

    /// `doctor --fix` changes only the systems that it has packages for.
    pub(super) fn make_remedy_manual(&mut self) {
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
            Some(Remedy::MissingFiles) => "run the same install again",
            Some(Remedy::Groundwork) => "repair it with this system's package manager",
        }
        .into();
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = if self.is_note { "note" } else { "problem" };
        writeln!(f, "{label}: {}", self.cause)?;
        writeln!(f, "  evidence:  {}", self.evidence)?;
        let remedy = self.remedy.replace('\n', "\n             ");
        writeln!(f, "  remedy:    {remedy}")
    }
}
