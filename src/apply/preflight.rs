//! Before any change: check the key, ask the live index, plan again with its answer, and resolve every transaction.

use super::executor::Executor;
use super::lists::{
    Lists, {self},
};
use super::manager::apt::Apt;
use super::manager::{OwnSources, Resolution, Workspace, require_space};
use super::{approval, archive, epel, offline};
use crate::base::error::Result;
use crate::catalog::Manager;
use crate::download::Remote;
use crate::machine::{Index, Selection};
use crate::session::{Event, Resolved};
use crate::steps::{Action, Goal, Plan, Transaction};

/// A plan that the live index has agreed to, with what it takes to ask that index more.
struct Preflight {
    plan: Plan,
    /// `None` where the machine cannot be asked.
    lists: Option<Lists>,
    /// The same with the driver's pins, stream and repositories; `None` also for `--from`.
    driver_lists: Option<Lists>,
    _workspace: Option<Workspace>,
}

/// Makes the plan again once the index is known.
pub type Replan<'a> = &'a dyn Fn(Option<&Index>) -> Result<(Selection, Plan)>;

/// Reports, and changes nothing.
pub fn resolve(executor: &mut Executor, replan: Replan, draft: &Plan) -> Result<()> {
    Preflight::new(executor, replan, draft, false)?.resolve(executor)?;
    Ok(())
}

/// Returns the plan to run, with its downloads under way.
pub fn prepare_install(executor: &mut Executor, replan: Replan, draft: &Plan) -> Result<Plan> {
    let session = executor.session.clone();
    let preflight = Preflight::new(executor, replan, draft, true)?;
    let (resolved, batches) = preflight.resolve(executor)?;
    require_space(&resolved.disk)?;

    // dnf's targets are whole paths already, which `join` leaves as they are.
    let plan = preflight.plan;
    let folder = if plan.manager == Manager::Apt {
        Apt::archives(&session.host).join("partial")
    } else {
        "/".into()
    };
    let is_missing = |file: &Remote| {
        !Remote {
            target: folder.join(&file.target),
            ..file.clone()
        }
        .is_in_place()
    };
    for batch in batches {
        executor
            .prefetch
            .queue(batch.into_iter().filter(is_missing).collect());
    }
    executor.start_prefetch();
    Ok(plan)
}

impl Preflight {
    fn new(executor: &mut Executor, replan: Replan, draft: &Plan, installs: bool) -> Result<Self> {
        let (session, machine) = (executor.session.clone(), executor.machine);
        let has_manager = session
            .host
            .exists(&format!("/usr/bin/{}", draft.manager.program()));
        let (mut loaded, mut workspace): (Option<(Index, Lists)>, _) = (None, None);
        if has_manager {
            epel::check(&session, &executor.client, draft)?;
        }
        if let Some((files, key)) = draft.stage() {
            offline::stage::stage(executor, files, key)?;
            loaded = Some(lists::load_staged(executor, draft)?);
        } else if draft.uses_package_lists() && has_manager {
            let own_sources = if machine.is_elsewhere {
                OwnSources::None
            } else {
                OwnSources::All
            };
            let workspace = workspace.insert(lists::workspace(executor, draft, own_sources)?);
            loaded = Some(lists::load(executor, draft, workspace, installs)?);
        }
        let (mut index, lists) = loaded.unzip();
        if let Some((index, archives)) = index.as_mut().zip(draft.archives()) {
            index.lacks_cudnn_archive = archive::is_unlisted(&session, &executor.client, archives)?;
        }
        let (selection, plan) = replan(index.as_ref())?;
        approval::require(&session, executor.job, &selection, &plan)?;

        let lists = lists.filter(|_| !machine.is_elsewhere && !machine.setup.is_interrupted());
        let driver_lists = match lists.as_ref().zip(workspace.as_ref()) {
            Some((lists, workspace)) => Some(lists.for_driver(executor, workspace, &plan)?),
            None => None,
        };
        Ok(Self {
            plan,
            lists,
            driver_lists,
            _workspace: workspace,
        })
    }

    /// What the repositories say of every transaction, and the files to fetch ahead for each.
    fn resolve(&self, executor: &mut Executor) -> Result<(Resolved, Vec<Vec<Remote>>)> {
        let session = executor.session.clone();
        let mut resolved = Resolved::default();
        let mut batches = Vec::new();
        let mut whole = Resolution::default();
        if let Some(archives) = self.plan.archives() {
            archive::describe(&session, &executor.client, archives, &mut resolved)?;
        }
        for (title, transaction) in self.transactions() {
            let Some(lists) = self.lists_for(&transaction) else {
                let when = match executor.machine.is_elsewhere {
                    true => "that takes the machine itself",
                    false => "that is done just before the step runs",
                };
                resolved.unresolved.push(format!("{title}: {when}"));
                continue;
            };
            let mut resolution = lists.resolve(&session, &transaction)?;
            resolution.drop_local_files()?;
            resolution.check(executor.catalog, self.plan.manager, &transaction)?;
            batches.push(resolution.files.clone());
            whole.absorb(&resolution);
            if transaction.is_main {
                executor.main = Some(resolution);
            }
        }
        resolved.packages.extend(
            whole
                .incoming
                .iter()
                .map(|package| (package.name.clone(), package.version.clone())),
        );
        resolved.packages.sort();
        resolved.download_bytes += whole.download_bytes();
        resolved.disk.extend(whole.disk_needs(&session.host));
        resolved.removals = whole.removals;
        session.emit(Event::Resolved(resolved.clone()));
        Ok((resolved, batches))
    }

    /// dnf is slow to ask, so there the steps that prepare the driver are resolved together with it.
    fn transactions(&self) -> Vec<(&str, Transaction)> {
        let mut transactions: Vec<(&str, Transaction)> = Vec::new();
        for step in &self.plan.steps {
            let Action::Transact(transaction) = &step.action else {
                continue;
            };
            let mut transaction = transaction.clone();
            if self.plan.manager == Manager::Dnf && transaction.driver_branch.is_some() {
                let earlier =
                    transactions.extract_if(.., |(_, earlier)| earlier.goal == Goal::Packages);
                transaction
                    .install
                    .extend(earlier.flat_map(|(_, earlier)| earlier.install));
            }
            transactions.push((&step.title, transaction));
        }
        transactions
    }

    /// `None` for a transaction that is resolved only when its turn comes.
    fn lists_for(&self, transaction: &Transaction) -> Option<&Lists> {
        if transaction.is_main && self.plan.manager == Manager::Dnf {
            return self.lists.as_ref();
        }
        if transaction.is_main {
            return self.driver_lists.as_ref().or(self.lists.as_ref());
        }
        // An upgrade may be the very thing that makes the later steps possible.
        let is_upgrading = self
            .plan
            .transactions()
            .any(|other| other.goal == Goal::UpgradeSystem);
        if is_upgrading || transaction.is_optional {
            None
        } else {
            self.driver_lists.as_ref()
        }
    }
}
