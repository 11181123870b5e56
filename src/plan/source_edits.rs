//! Editing the source files that a machine already has.

use std::collections::BTreeMap;

use super::source_check::{SourceCheck, driver_only_offered_by};
use crate::machine::Source;
use crate::steps::{Action, Edit, Plan, Scope, Target, disabling};

/// `id` is the name that NVIDIA's repository is to have.
pub fn repairs(target: &Target, check: &SourceCheck, id: &str) -> BTreeMap<String, FileChange> {
    let mut faulty: Vec<(&Source, &str)> = check
        .faults
        .iter()
        .map(|(source, fault)| (*source, fault.clause()))
        .collect();
    if check.kept.is_none() {
        // dnf reads only the first section of a name, even a disabled one.
        let in_the_way = target
            .machine
            .sources
            .iter()
            .filter(|source| !source.is_enabled && source.id.as_deref() == Some(id));
        faulty.extend(
            in_the_way.map(|source| (source, "is disabled but takes the repository's name")),
        );
    }
    let mut changes = BTreeMap::new();
    for (source, clause) in &faulty {
        let change = changes.entry(source.path.clone()).or_insert_with(|| {
            let in_file: Vec<&Source> = faulty
                .iter()
                .map(|(other, _)| *other)
                .filter(|other| other.path == source.path)
                .collect();
            FileChange {
                edits: disabling(&in_file),
                verb: "Repair",
                ..FileChange::new(Scope::Repair, &source.file_sha256)
            }
        });
        change
            .reasons
            .push(format!("The entry on line {} {clause}.", source.lines.0));
        if let Some(branch) = driver_only_offered_by(target.catalog, target.machine, source) {
            change.reasons.push(format!(
                "Driver {branch} then gets no more updates: this release's repository lacks it."
            ));
        }
    }
    changes
}

pub fn edit_steps(changes: BTreeMap<String, FileChange>) -> Plan {
    let mut plan = Plan::default();
    for (path, change) in changes {
        plan.append(change.into_step(path));
    }
    plan
}

/// All the edits to one source file, since they refer to its line numbers as they are now.
pub struct FileChange {
    scope: Scope,
    verb: &'static str,
    sha256: String,
    edits: Vec<Edit>,
    reasons: Vec<String>,
}

impl FileChange {
    pub fn new(scope: Scope, sha256: &str) -> Self {
        Self {
            scope,
            verb: "Edit",
            sha256: sha256.into(),
            edits: Vec::new(),
            reasons: Vec::new(),
        }
    }

    pub fn add(&mut self, edit: Edit, reason: &str) {
        self.edits.push(edit);
        self.reasons.push(reason.into());
    }

    fn into_step(self, path: String) -> Plan {
        let title = format!("{} {path}", self.verb);
        let reason = format!("{} A backup is kept.", self.reasons.join(" "));
        Plan::of_step(
            self.scope,
            title,
            reason,
            Action::EditSource {
                path,
                sha256: self.sha256,
                edits: self.edits,
            },
        )
    }
}
