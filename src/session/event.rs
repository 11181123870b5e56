//! What a run tells whoever is watching: the wizard, the progress bars or `--json`.

use serde::{Deserialize, Serialize};

use crate::base::error::Error;
use crate::base::text;
use crate::machine::Selection;
use crate::steps::Plan;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started {
        log: Option<String>,
    },
    /// What is going on between steps, or holding one up.
    Status {
        message: String,
    },
    /// The plan after the live index has had its say.
    Planned {
        selection: Box<Selection>,
        plan: Box<Plan>,
    },
    /// That plan differs from the approved one in a way that needs consent again. A refusal follows.
    Changed,
    Resolved(Resolved),
    StepStarted {
        index: usize,
        title: String,
    },
    StepFinished {
        index: usize,
    },
    Download {
        done: u64,
        total: u64,
    },
    Packages {
        done: usize,
        total: usize,
        message: String,
    },
    Note {
        message: String,
    },
    Output {
        line: String,
    },
    Finished,
    Failed(Error),
}

/// What the live repositories say of a plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resolved {
    /// Names and versions.
    pub packages: Vec<(String, String)>,
    pub removals: Vec<String>,
    pub download_bytes: u64,
    pub disk: Vec<DiskNeed>,
    /// Steps that can be resolved only once earlier ones have run, with the reason.
    pub unresolved: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DiskNeed {
    /// Folders that share one filesystem.
    pub folders: Vec<String>,
    pub needed: u64,
    pub free: u64,
}

impl Resolved {
    /// The summary, what could not be resolved, and every package.
    pub fn report(&self) -> Vec<String> {
        let unresolved = self
            .unresolved
            .iter()
            .map(|step| format!("Not resolved: {step}."));
        let packages = self
            .packages
            .iter()
            .map(|(name, version)| format!("  {name} {version}"));
        self.summary()
            .into_iter()
            .chain(unresolved)
            .chain(packages)
            .collect()
    }

    pub fn summary(&self) -> Vec<String> {
        let fetch = format!(
            "{}, {} to download.",
            text::count(self.packages.len(), "package"),
            text::bytes(self.download_bytes)
        );
        let disk = self.disk.iter().map(|need| {
            format!(
                "Needs {} under {}; {} is free.",
                text::bytes(need.needed),
                text::list(&need.folders, "and"),
                text::bytes(need.free)
            )
        });
        let removals = (!self.removals.is_empty())
            .then(|| format!("Removes {}.", text::list(&self.removals, "and")));
        (!self.packages.is_empty())
            .then_some(fetch)
            .into_iter()
            .chain(disk)
            .chain(removals)
            .collect()
    }
}
