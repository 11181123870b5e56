//! What the commands and the wizard share: the host, the catalog, and how a machine and a request become a job.

use super::prefix;
use crate::apply::{Job, Work};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::catalog::{Catalog, Version};
use crate::detect::{Depth, detect_at, journal_and_present};
use crate::export::Document;
use crate::machine::{Description, Machine, Request, Selection};
use crate::plan::uninstall::{Removal, Uninstall};
use crate::plan::{Inputs, Remedy, mend, switch_to};
use crate::steps::Plan;

pub struct Context {
    pub host: Host,
    pub catalog: Catalog,
    pub description: Description,
    /// From `--machine`.
    pub recorded: Option<Machine>,
    pub lock_timeout_seconds: u64,
}

/// A plan with all that it takes to show or run it.
pub struct Proposal {
    pub title: String,
    pub job: Job,
    /// `None` for a plan that is not an install.
    pub selection: Option<Selection>,
}

impl Proposal {
    pub fn document(&self) -> Document<'_> {
        Document {
            title: self.title.clone(),
            plan: &self.job.plan,
            resolved: Vec::new(),
            closing: self
                .selection
                .iter()
                .flat_map(|selection| selection.pip.clone())
                .collect(),
        }
    }

    /// What to say once its steps have run.
    pub fn ending(&self) -> String {
        if self.job.plan.steps.is_empty() {
            "Nothing to do.".into()
        } else {
            format!("Done: {}.", self.title)
        }
    }

    /// Takes over what the live index made of the plan.
    pub fn revise(&mut self, selection: Selection, plan: Plan) {
        (self.job.plan, self.job.selection) = (plan, selection.clone());
        if self.selection.is_some() {
            self.title = install_title(&self.job.machine, &selection);
            self.selection = Some(selection);
        }
    }
}

impl Context {
    pub fn machine(&self) -> Result<Machine> {
        self.machine_at(Depth::Full)
    }

    pub fn machine_at(&self, depth: Depth) -> Result<Machine> {
        let base = match &self.recorded {
            Some(recorded) => recorded.clone(),
            None if self.description.os.is_some() => Machine::default(),
            None => detect_at(&self.host, &self.catalog, depth),
        };
        self.description.apply(&self.catalog, base)
    }

    pub fn install(&self, machine: &Machine, request: &Request) -> Result<Proposal> {
        let in_prefix = self.in_prefix(machine, request)?;
        let request = &prefix::keeping_versions(request, in_prefix.as_ref());
        let (selection, plan) = Inputs {
            catalog: &self.catalog,
            machine,
            request,
            in_prefix: in_prefix.as_ref(),
        }
        .plan(None)?;
        let job = Job {
            selection: selection.clone(),
            in_prefix,
            request: request.clone(),
            ..self.job(Work::Install, machine, plan)
        };
        Ok(Proposal {
            title: install_title(machine, &selection),
            job,
            selection: Some(selection),
        })
    }

    pub fn fix(
        &self,
        machine: &Machine,
        request: &Request,
        remedies: Vec<Remedy>,
    ) -> Result<Proposal> {
        let plan = mend(&self.catalog, machine, request, &remedies, None)?;
        let job = Job {
            request: request.clone(),
            ..self.job(Work::Fix(remedies), machine, plan)
        };
        Ok(Proposal {
            title: "Fix what doctor found".into(),
            job,
            selection: None,
        })
    }

    pub fn steps(&self, title: impl Into<String>, machine: &Machine, plan: Plan) -> Proposal {
        Proposal {
            title: title.into(),
            job: self.job(Work::Steps, machine, plan),
            selection: None,
        }
    }

    pub fn switch_to(&self, machine: &Machine, version: Version) -> Result<Proposal> {
        let job = self.job(
            Work::Use(version),
            machine,
            switch_to(&self.catalog, machine, version)?,
        );
        Ok(Proposal {
            title: format!("Make CUDA {version} the active toolkit"),
            job,
            selection: None,
        })
    }

    pub fn uninstall(&self, machine: &Machine, removal: Removal) -> Result<Proposal> {
        let (journal, present) = journal_and_present(&self.host, machine.manager(&self.catalog))?;
        let (plan, _) = Uninstall {
            catalog: &self.catalog,
            machine,
            journal: &journal,
            present: &present,
            removal,
        }
        .plan()?;
        let title = match removal {
            Removal::Toolkit(version) => format!("Remove CUDA {version}"),
            Removal::AllButTheDriver | Removal::Everything => {
                "Remove what cuda-wizard added".into()
            }
        };
        Ok(Proposal {
            title,
            job: self.job(Work::Uninstall(removal), machine, plan),
            selection: None,
        })
    }

    fn job(&self, work: Work, machine: &Machine, plan: Plan) -> Job {
        Job {
            work,
            plan,
            selection: Selection::default(),
            machine: machine.clone(),
            is_elsewhere: machine.is_elsewhere,
            request: Request::default(),
            in_prefix: None,
            catalog: self.catalog.custom_text.clone(),
            variables: self.host.proxy_variables(),
            lock_timeout_seconds: self.lock_timeout_seconds,
        }
    }
}

fn install_title(machine: &Machine, selection: &Selection) -> String {
    format!(
        "Install {selection}, for {}: {}.",
        machine.title(),
        selection.reason
    )
}
