//! dnf, asked through its Python API.

use super::arguments::IGNORE_LOCKS;
use super::arguments::IGNORE_STREAMS;
use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::super::resolution::Resolution;
use super::super::retry::retry_while_out_of_step;
use super::arguments;
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::catalog::Catalog;
use crate::machine::Index;
use crate::session::Session;
use crate::steps::{Action, Operation, Plan, Transaction};
use crate::words;

const SCRIPT: &str = include_str!("../../../assets/dnf_query.py");

/// The argument of `assets/dnf_query.py`.
#[derive(Clone, Default, Serialize)]
pub struct Query {
    pub reposdir: Vec<PathBuf>,
    /// Unset, it is the machine's own, which dnf itself then finds filled.
    pub cachedir: Option<PathBuf>,
    /// The one repository that has to answer.
    pub required: String,
    pub enable: Vec<String>,
    pub disable: Vec<String>,
    pub ignores_locks: bool,
    pub ignores_streams: bool,
    /// Patterns of the packages whose versions the answer lists. With none, it has no index.
    pub indexed: Vec<String>,
    /// The answer has the checksum of every package on offer.
    pub lists_checksums: bool,
    /// Hides the driver's packages of every other branch, as the plan's locks will.
    pub branch: Option<u32>,
    pub driver_patterns: Vec<String>,
    /// List the files of dependencies that are installed here, too.
    pub with_closure: bool,
    /// Shows NVIDIA's driver although the draft's entry for its repository excludes it.
    pub shows_driver: bool,
    /// Packages whose repositories count as added.
    pub release_packages: Vec<String>,
    pub stream: Option<String>,
    pub install: Vec<String>,
    pub remove: Vec<String>,
    pub erase: bool,
    pub upgrade: bool,
    pub reinstall: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct QueryResult {
    pub index: Index,
    pub broken: Vec<String>,
    pub checksums: Vec<String>,
    pub repositories: BTreeMap<String, CachedRepository>,
    resolution: Resolution,
    unreachable: Option<String>,
    unresolvable: Option<String>,
}

#[derive(Deserialize)]
pub struct CachedRepository {
    pub cache: PathBuf,
    pub keys: Vec<String>,
}

impl Query {
    pub fn of(mut self, transaction: &Transaction) -> Self {
        self.install = arguments::specs(transaction);
        self.remove = transaction.remove.clone();
        // Removals are simulated with what depends on them, so that those can be named.
        self.erase = !transaction.removes_nothing();
        self.upgrade = transaction.goal == Operation::UpgradeSystem;
        self.reinstall = transaction.goal == Operation::Reinstall;
        if let Some(folders) = transaction
            .options
            .iter()
            .find_map(|option| option.strip_prefix("--setopt=reposdir="))
        {
            self.reposdir = folders.split(',').map(PathBuf::from).collect();
        }
        let options = transaction.options.iter();
        let disabled = options.filter_map(|option| option.strip_prefix("--disablerepo="));
        self.disable.extend(disabled.map(String::from));
        let has_option = |wanted: &str| transaction.options.iter().any(|option| option == wanted);
        self.ignores_locks |= has_option(IGNORE_LOCKS);
        self.ignores_streams = has_option(IGNORE_STREAMS);
        self
    }

    /// As if the steps that `plan` takes to make the driver's packages available had run.
    pub fn after(self, catalog: &Catalog, plan: &Plan) -> Self {
        let packages = plan
            .transactions()
            .flat_map(|transaction| &transaction.install)
            .map(|package| &package.name);
        let adds_signed_driver = |name: &String| {
            let distributions = catalog.distributions.iter();
            let mut signed = distributions.flat_map(|distribution| &distribution.signed_rpms);
            signed.any(|rpms| rpms.release_package.as_ref() == Some(name))
        };
        let switched_on = plan.steps.iter().filter_map(|step| match &step.action {
            Action::SwitchRepository { id, .. } => Some(id.clone()),
            _ => None,
        });
        Self {
            release_packages: packages
                .filter(|name| name.contains("epel-release") || adds_signed_driver(name))
                .cloned()
                .collect(),
            shows_driver: plan.new_driver().is_some_and(|driver| !driver.is_signed()),
            enable: switched_on.collect(),
            stream: plan.stream(),
            branch: plan
                .transactions()
                .find_map(|transaction| transaction.driver_branch),
            driver_patterns: catalog.driver_packages.rpm.clone(),
            ..self
        }
    }

    pub fn ask(&self, session: &Session) -> Result<QueryResult> {
        let command = python_command(&session.host, SCRIPT, serde_json::to_string(self)?)?;
        retry_while_out_of_step(session, || {
            let ran = session.ask(&command)?.or_fail()?;
            let answer: QueryResult = serde_json::from_str(
                ran.lines
                    .iter()
                    .rfind(|line| line.starts_with('{'))
                    .map_or("", String::as_str),
            )?;
            Ok(answer
                .unreachable
                .clone()
                .map_or(Ok(answer), |cause| Err(format!("\n  {cause}"))))
        })
    }
}

/// Runs `script` with dnf's own Python, which RHEL 8 keeps off PATH.
pub fn python_command(host: &Host, script: &str, argument: String) -> Result<Vec<String>> {
    let launcher = host.read(host.follow("/usr/bin/dnf")).unwrap_or_default();
    let python = launcher
        .strip_prefix("#!")
        .and_then(|rest| rest.split_whitespace().next())
        .ok_or_else(|| {
            Error::refused("dnf 4 is not installed")
                .hint("on a minimal image, install it with `microdnf install dnf`")
        })?;
    Ok(words![python, "-I", "-c", script, argument])
}

impl QueryResult {
    pub fn resolution(&self) -> Result<Resolution> {
        let Some(cause) = &self.unresolvable else {
            return Ok(self.resolution.clone());
        };
        let hint = if cause.contains("cccl") {
            "this toolkit's cccl package replaces that of CUDA 12, so dnf cannot keep both; install one of them with `--prefix DIR`"
        } else {
            "a version lock, or an `exclude` line in /etc/dnf/dnf.conf, is the usual cause"
        };
        Err(Error::refused(format!(
            "dnf cannot resolve the packages:{}",
            cause
                .lines()
                .take(8)
                .map(|line| format!("\n  {}", line.trim()))
                .collect::<String>()
        ))
        .hint(hint))
    }
}
