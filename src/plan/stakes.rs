//! What a plan puts at stake, and so what may not change between its approval and its run.

use std::collections::BTreeSet;
use std::fmt;

use crate::base::text;
use crate::machine::{DriverChoice, Selection};
use crate::steps::{Action, Operation, Plan};

#[derive(Clone, Copy)]
pub struct Stakes<'a> {
    pub selection: &'a Selection,
    pub plan: &'a Plan,
}

#[derive(Debug, PartialEq)]
pub enum Surprise {
    OtherBranch(u32),
    OtherOrigin { from_ubuntu: bool },
    Removals(Vec<String>),
    NewKernel,
    KeyEnrolment,
}

impl Stakes<'_> {
    pub fn surprises_since(self, approved: Self) -> Vec<Surprise> {
        let mut surprises: Vec<Surprise> =
            other_driver(self.selection.driver, approved.selection.driver)
                .into_iter()
                .collect();
        let removals: Vec<String> = removals(self.plan)
            .difference(&removals(approved.plan))
            .cloned()
            .collect();
        if !removals.is_empty() {
            surprises.push(Surprise::Removals(removals));
        }
        if may_add_kernel(self.plan) && !may_add_kernel(approved.plan) {
            surprises.push(Surprise::NewKernel);
        }
        if self.plan.needs_console && !approved.plan.needs_console {
            surprises.push(Surprise::KeyEnrolment);
        }
        surprises
    }
}

fn other_driver(now: DriverChoice, approved: DriverChoice) -> Option<Surprise> {
    let branch = now.new_branch()?;
    if approved.new_branch() != Some(branch) {
        return Some(Surprise::OtherBranch(branch));
    }
    (now.from_ubuntu != approved.from_ubuntu).then_some(Surprise::OtherOrigin {
        from_ubuntu: now.from_ubuntu,
    })
}

fn removals(plan: &Plan) -> BTreeSet<String> {
    let of_action = |action: &Action| match action {
        Action::RemoveFile { path } | Action::RestoreFile { path, .. } => vec![path.clone()],
        Action::RemoveUnpacked { folder } => vec![folder.clone()],
        Action::Run { command, .. }
            if command
                .iter()
                .any(|word| ["--remove", "--purge", "--erase"].contains(&word.as_str())) =>
        {
            command
                .iter()
                .skip(1)
                .filter(|word| !word.starts_with('-'))
                .cloned()
                .collect()
        }
        _ => Vec::new(),
    };
    plan.steps
        .iter()
        .flat_map(|step| of_action(&step.action))
        .chain(plan.removed_packages().cloned())
        .collect()
}

fn may_add_kernel(plan: &Plan) -> bool {
    plan.transactions()
        .any(|transaction| transaction.may_add_kernel && transaction.goal == Operation::Packages)
}

/// Each is a clause whose subject is the plan.
impl fmt::Display for Surprise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherBranch(branch) => write!(f, "installs driver {branch}"),
            Self::OtherOrigin { from_ubuntu: true } => f.write_str("takes the driver from Ubuntu"),
            Self::OtherOrigin { from_ubuntu: false } => {
                f.write_str("takes the driver from NVIDIA and not from Ubuntu")
            }
            Self::Removals(names) => write!(f, "removes {}", text::list(names, "and")),
            Self::NewKernel => f.write_str("may install a newer kernel"),
            Self::KeyEnrolment => f.write_str("needs a key to be enrolled at the boot console"),
        }
    }
}
