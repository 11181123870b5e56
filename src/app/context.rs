//! What the commands and the wizard share: the host, the catalog, and how a machine and a request become a job.

use std::collections::BTreeMap;

use super::prefix;
use crate::apply::{Job, Work};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::catalog::Catalog;
use crate::choose::{Request, Selection};
use crate::detect::{Depth, detect_at, version_locks};
use crate::machine::{Description, Machine};
use crate::packages::{apt, installed};
use crate::plan::uninstall::{Present, Uninstall};
use crate::plan::{Inputs, Plan, Remedy, mend};
use crate::render::Document;
use crate::stored::journal::Journal;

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
            closing: self.selection.iter().flat_map(|selection| selection.pip.clone()).collect(),
        }
    }

    /// What to say once its steps have run.
    pub fn ending(&self) -> String {
        if self.job.plan.steps.is_empty() { "Nothing to do.".into() } else { format!("Done: {}.", self.title) }
    }

    /// Takes over what the live index made of the plan.
    pub fn revise(&mut self, selection: Selection, plan: Plan) {
        self.job.plan = plan;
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
        let (selection, plan) =
            Inputs { catalog: &self.catalog, machine, request, in_prefix: in_prefix.as_ref() }.plan(None)?;
        let job = Job { in_prefix, request: request.clone(), ..self.job(Work::Install, machine, plan) };
        Ok(Proposal { title: install_title(machine, &selection), job, selection: Some(selection) })
    }

    pub fn fix(&self, machine: &Machine, request: &Request, remedies: Vec<Remedy>) -> Result<Proposal> {
        let plan = mend(&self.catalog, machine, request, &remedies, None)?;
        let job = Job { request: request.clone(), ..self.job(Work::Fix(remedies), machine, plan) };
        Ok(Proposal { title: "Fix what doctor found".into(), job, selection: None })
    }

    pub fn steps(&self, title: impl Into<String>, machine: &Machine, plan: Plan) -> Proposal {
        Proposal { title: title.into(), job: self.job(Work::Steps, machine, plan), selection: None }
    }

    pub fn uninstall(&self, machine: &Machine, with_driver: bool) -> Result<Proposal> {
        let (host, manager) = (&self.host, machine.manager(&self.catalog));
        let journal = Journal::load(host)?;
        let files = journal.files.iter().flat_map(|(path, entry)| [path].into_iter().chain(&entry.backup));
        let present = Present {
            files: files
                .filter_map(|path| Some((path.clone(), host.sha256(path).or(host.exists(path).then(String::new))?)))
                .collect(),
            packages: installed::versions(host, manager)?.into_keys().collect(),
            locks: version_locks(host),
            edited_configuration: apt::database::edited_configuration(host, |name| journal.packages.contains_key(name)),
            folders: prefix::removable(host, &journal.folders)?,
        };
        let uninstall = Uninstall { machine, manager, journal: &journal, present: &present, with_driver };
        let candidates = uninstall.candidates();
        let needed =
            if candidates.is_empty() { BTreeMap::new() } else { installed::still_needed(host, manager, &candidates)? };
        let (plan, left) = uninstall.plan(&needed);
        Ok(Proposal {
            title: "Remove what cuda-wizard added".into(),
            job: self.job(Work::Uninstall(Box::new(left)), machine, plan),
            selection: None,
        })
    }

    fn job(&self, work: Work, machine: &Machine, plan: Plan) -> Job {
        Job {
            work,
            plan,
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
    format!("Install {selection}, for {}: {}.", machine.title(), selection.reason)
}
