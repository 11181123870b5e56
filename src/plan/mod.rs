//! From a selection to the steps that are still missing. Pure, so running again is how a run recovers.

mod archives;
pub mod audit;
mod cudnn;
mod driver;
pub mod environment;
mod fabric;
mod foreign;
mod hold;
mod kernel;
mod mend;
mod offline;
mod old_driver;
mod prerequisites;
mod source;
mod stakes;
mod toolkit;
mod unfinished;
pub mod uninstall;

pub use mend::{Remedy, mend};
pub use stakes::{Stakes, Surprise};
pub use toolkit::switch_to;
pub use unfinished::TakeBack;

use crate::base::error::{Error, Exit, Result};
use crate::base::host::sha256;
use crate::catalog::{Catalog, Manager, Repository};
use crate::choose::{SEE_MATRIX, WayOut, Works, choose, own_toolkit_advice, way_out};
use crate::machine::{Index, Machine, Request, Selection};
use crate::steps::{Action, Goal, Package, Plan, Scope, Step, Transaction};
use crate::stored::receipt::Held;

const HEADER: &str = "# Written by cuda-wizard; `cuda-wizard uninstall` removes it.";

/// All that an install plan is made from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub catalog: &'a Catalog,
    pub machine: &'a Machine,
    pub request: &'a Request,
    /// What `--prefix` already holds.
    pub in_prefix: Option<&'a Held>,
}

impl Inputs<'_> {
    /// A refusal names the options that would get past it, once those have been tried.
    pub fn plan(self, index: Option<&Index>) -> Result<(Selection, Plan)> {
        self.plan_or_refuse(index)
            .map_err(|error| match error.exit {
                Exit::Refused => {
                    let own_toolkit = own_toolkit_advice(self.catalog, self.machine);
                    let mut error = error.with_hints(
                        own_toolkit
                            .into_iter()
                            .chain(self.way_out(index).map(|way| way.advice)),
                    );
                    error.hint.get_or_insert(SEE_MATRIX.into());
                    error
                }
                _ => error,
            })
    }

    fn way_out(self, index: Option<&Index>) -> Option<WayOut> {
        way_out(
            self.catalog,
            self.machine,
            self.request,
            |machine, request| {
                let (_, plan) = Inputs {
                    machine,
                    request,
                    in_prefix: None,
                    ..self
                }
                .plan_or_refuse(index)
                .ok()?;
                Some(Works {
                    needs_console: plan.needs_console,
                })
            },
        )
    }

    fn check_samples(self, selection: &Selection) -> Result<()> {
        if selection.cudnn.is_none()
            || !self.request.profile.has_compiler()
            || self.request.prefix.is_some()
        {
            return Err(
                Error::usage("the samples need cuDNN's packages and a compiler")
                    .hint("leave out `--samples`, or the option that takes those away"),
            );
        }
        let repository = self.machine.supported_repository(self.catalog)?;
        if self.machine.platform.is_jetson() || repository.cudnn.is_none() {
            return Err(Error::refused(
                "cuDNN for this system comes without a package of its samples",
            ));
        }
        if repository.lacks_freeimage && !self.machine.has("freeimage-devel") {
            let system = repository.system();
            return Err(Error::refused(format!(
                "cuDNN's sample needs FreeImage, and {system} has no package of it"
            )));
        }
        Ok(())
    }

    fn plan_or_refuse(self, index: Option<&Index>) -> Result<(Selection, Plan)> {
        let selection = choose(self.catalog, self.machine, self.request, index)?;
        if self.request.with_samples {
            self.check_samples(&selection)?;
        }
        let mut plan = match &self.request.prefix {
            Some(prefix) => archives::into_prefix(self, &selection, prefix),
            None => Planner::new(self.catalog, self.machine, self.request, index)?
                .install(&selection)?,
        };
        archives::require_trusted_manifests(&plan)?;
        plan.notes.splice(..0, selection.notes.iter().cloned());
        Ok((selection, plan))
    }
}

/// How to run an install with `options`, which `request` stands for, in a way that this machine would not refuse.
pub fn advice_to_run(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
    options: &str,
) -> String {
    let inputs = Inputs {
        catalog,
        machine,
        request,
        in_prefix: None,
    };
    let command = |more: &str| {
        format!(
            "run `{}`",
            ["cuda-wizard", options, more]
                .join(" ")
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        )
    };
    let refusal = match inputs.plan_or_refuse(None) {
        Ok(_) => return command(""),
        Err(refusal) => refusal,
    };
    match inputs.way_out(None).and_then(|way| way.options) {
        Some(more) => command(&more),
        None => format!(
            "use another way than cuda-wizard: {}",
            refusal
                .message
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        ),
    }
}

struct Planner<'a> {
    catalog: &'a Catalog,
    machine: &'a Machine,
    request: &'a Request,
    index: Option<&'a Index>,
    repository: &'a Repository,
    manager: Manager,
    plan: Plan,
}

impl<'a> Planner<'a> {
    fn new(
        catalog: &'a Catalog,
        machine: &'a Machine,
        request: &'a Request,
        index: Option<&'a Index>,
    ) -> Result<Self> {
        let repository = machine.supported_repository(catalog)?;
        let manager = repository.manager();
        Ok(Self {
            catalog,
            machine,
            request,
            index,
            repository,
            manager,
            plan: Plan {
                manager,
                ..Plan::default()
            },
        })
    }

    fn install(mut self, selection: &Selection) -> Result<Plan> {
        if self.machine.platform.is_jetson() {
            self.jetpack(selection)?;
        } else {
            self.driver(selection)?;
            self.toolkit(selection);
            self.finish_kept_driver(selection);
        }
        let installs = self.plan.transactions().next().is_some();
        self.with_groundwork(selection, installs)
    }

    /// Puts repairs and the repository in front of the steps so far, which decide whether those are needed.
    fn with_groundwork(
        mut self,
        selection: &Selection,
        needs_nvidias_packages: bool,
    ) -> Result<Plan> {
        let installs = self.plan.transactions().next().is_some();
        let later = std::mem::take(&mut self.plan.steps);
        let is_interrupted = self.machine.setup.is_interrupted();
        self.unblock_package_manager(selection);
        let offline = self.request.offline.as_ref().filter(|_| installs);
        let upgrade_at = match offline {
            Some(offline) => self.stage(offline, selection).map(|()| None)?,
            None => self.source(selection, needs_nvidias_packages),
        };
        if self.manager == Manager::Apt
            && offline.is_none()
            && (installs || is_interrupted || self.request.upgrade_system)
        {
            self.plan.push(
                Scope::Repair,
                "Refresh the package lists",
                "",
                Action::Refresh,
            );
        }
        self.complete_interrupted_transaction(selection);
        if self.request.upgrade_system {
            self.upgrade_system(upgrade_at);
        }
        self.plan.steps.extend(later);
        match offline {
            Some(offline) => self.use_stage(offline),
            None => self.check_with_our_key(),
        }
        self.finish()
    }

    /// First, unless sources have to be repaired or a driver guarded before an upgrade is safe.
    fn upgrade_system(&mut self, position: Option<usize>) {
        let end = self.plan.steps.len();
        let position = position
            .filter(|_| !self.machine.setup.is_interrupted())
            .unwrap_or(end);
        if self.manager == Manager::Apt && position < end {
            self.plan.push(
                Scope::Repair,
                "Refresh the package lists",
                "",
                Action::Refresh,
            );
        }
        let action = Action::Transact(Transaction {
            goal: Goal::UpgradeSystem,
            may_add_kernel: true,
            ..Transaction::default()
        });
        self.plan.push(
            Scope::Repair,
            "Upgrade the system",
            "As `--upgrade-system` asked.",
            action,
        );
        self.plan.steps[position..].rotate_left(end - position);
    }

    fn write_file(
        &mut self,
        scope: Scope,
        title: &str,
        reason: &str,
        path: &str,
        contents: String,
    ) -> bool {
        let writes_it = |step: &Step| matches!(&step.action, Action::WriteFile { path: earlier, .. } if earlier == path);
        let differs = self.machine.setup.files.get(path) != Some(&sha256(&contents))
            || self.plan.steps.iter().any(writes_it);
        if differs {
            self.plan.push(
                scope,
                title,
                reason,
                Action::WriteFile {
                    path: path.into(),
                    contents,
                },
            );
        }
        differs
            && !self
                .machine
                .setup
                .foreign_files
                .iter()
                .any(|foreign| foreign == path)
    }

    fn set_locks(
        &mut self,
        scope: Scope,
        title: &str,
        reason: &str,
        mut add: Vec<String>,
        remove: Vec<String>,
    ) {
        add.retain(|line| !self.machine.setup.version_locks.contains(line));
        if !add.is_empty() || !remove.is_empty() {
            self.plan.push(
                scope,
                title,
                reason,
                Action::SetLines {
                    path: crate::base::paths::VERSION_LOCKS.into(),
                    add,
                    remove,
                },
            );
        }
    }

    fn missing(&self, names: impl IntoIterator<Item = String>) -> Vec<Package> {
        names
            .into_iter()
            .filter(|name| !self.machine.has(name))
            .map(Package::named)
            .collect()
    }

    fn install_packages(
        &mut self,
        scope: Scope,
        title: &str,
        reason: &str,
        mut transaction: Transaction,
    ) {
        transaction.may_add_kernel |= self.request.upgrade_system;
        if !transaction.install.is_empty() || !transaction.remove.is_empty() {
            self.plan
                .push(scope, title, reason, Action::Transact(transaction));
        }
    }

    fn is_in_index(&self, name: &str) -> bool {
        self.index.is_none_or(|index| index.has(name))
    }

    fn version_lock_plugin(&self) -> Vec<Package> {
        self.missing(
            (self.manager == Manager::Dnf).then(|| "python3-dnf-plugin-versionlock".into()),
        )
    }
}
