//! Before any change: check the key, ask the live index, plan again with its answer, and resolve the toolkit.

use super::download::Remote;
use super::lists::{self, Lists};
use super::manager::apt::Apt;
use super::manager::{OwnSources, Resolution, Workspace, require_space};
use super::session::Session;
use super::steps::Executor;
use super::{Event, Resolved, archive, offline};
use crate::base::error::{Exit, Result};
use crate::catalog::Manager;
use crate::choose::Index;
use crate::plan::{Action, Goal, Inputs, Plan, Transaction};

/// A plan that the live index has agreed to, with what it takes to ask that index more.
pub struct Preflight {
    plan: Plan,
    /// `None` where the machine cannot be asked.
    lists: Option<Lists>,
    /// The same with the driver's pins or stream; `None` also for `--from`.
    driver_lists: Option<Lists>,
    _workspace: Option<Workspace>,
}

/// Reports, and changes nothing.
pub fn resolve(executor: &mut Executor, inputs: Inputs, draft: &Plan) -> Result<()> {
    Preflight::new(executor, inputs, draft, false)?.resolve(executor)?;
    Ok(())
}

/// Returns the plan to run, with its downloads under way.
pub fn prepare_install(executor: &mut Executor, inputs: Inputs, draft: &Plan) -> Result<Plan> {
    let session = executor.session.clone();
    let preflight = Preflight::new(executor, inputs, draft, true)?;
    let (resolved, mut batches) = std::thread::scope(|scope| {
        let earlier = scope.spawn(|| preflight.files_before_main(&session));
        (preflight.resolve(executor), earlier.join().unwrap_or_default())
    });
    require_space(&resolved?.disk)?;

    // The toolkit must not slow the driver's download, so where that is not known it starts after it.
    let plan = preflight.plan;
    let can_start = !batches.is_empty() || plan.transactions().all(|transaction| transaction.driver_branch.is_none());
    batches.extend(executor.main.iter().map(|main| main.files.clone()));
    // dnf's targets are whole paths already, which `join` leaves as they are.
    let folder = if plan.manager == Manager::Apt { Apt::archives(&session.host).join("partial") } else { "/".into() };
    let is_missing = |file: &Remote| !Remote { target: folder.join(&file.target), ..file.clone() }.is_in_place();
    for batch in batches {
        executor.prefetch.queue(batch.into_iter().filter(is_missing).collect());
    }
    if can_start {
        executor.start_prefetch();
    }
    Ok(plan)
}

impl Preflight {
    fn new(executor: &mut Executor, inputs: Inputs, draft: &Plan, installs: bool) -> Result<Self> {
        let (session, machine) = (executor.session.clone(), inputs.machine);
        let has_manager = session.host.exists(&format!("/usr/bin/{}", draft.manager.program()));
        let (mut loaded, mut workspace): (Option<(Index, Lists)>, _) = (None, None);
        if let Some((files, key)) = draft.stage() {
            offline::stage::stage(executor, files, key)?;
            loaded = Some(lists::load_staged(executor, draft)?);
        } else if draft.uses_package_lists() && has_manager {
            let own_sources = if machine.is_elsewhere { OwnSources::None } else { OwnSources::All };
            let workspace = workspace.insert(lists::workspace(executor, draft, own_sources)?);
            loaded = Some(lists::load(executor, draft, workspace, installs)?);
        }
        let (mut index, lists) = loaded.unzip();
        if let Some((index, archives)) = index.as_mut().zip(draft.archives()) {
            let listed = archive::components(&session, &executor.client, archives);
            index.lacks_cudnn_archive = listed.is_err_and(|error| error.exit == Exit::Refused);
        }
        let (selection, plan) = inputs.plan(index.as_ref())?;
        session.emit(Event::Planned { selection: selection.into(), plan: plan.clone().into() });

        let lists = lists.filter(|_| !machine.is_elsewhere && !machine.setup.dpkg_is_interrupted);
        let driver_lists = match lists.as_ref().zip(workspace.as_ref()) {
            Some((lists, workspace)) => Some(lists.for_driver(executor, workspace, &plan)?),
            None => None,
        };
        Ok(Self { plan, lists, driver_lists, _workspace: workspace })
    }

    fn resolve(&self, executor: &mut Executor) -> Result<Resolved> {
        let (session, mut resolved) = (executor.session.clone(), Resolved::default());
        for step in &self.plan.steps {
            if let Action::Unpack(archives) = &step.action {
                archive::describe(&session, &executor.client, archives, &mut resolved)?;
            }
            let Action::Transact(transaction) = &step.action else { continue };
            let Some(lists) = self.lists_for(transaction) else {
                let when = match executor.machine.is_elsewhere {
                    true => "that takes the machine itself",
                    false => "that is done just before the step runs",
                };
                resolved.unresolved.push(format!("{}: {when}", step.title));
                continue;
            };
            let mut resolution = lists.resolve(&session, transaction)?;
            resolution.drop_local_files()?;
            resolution.check(executor.catalog, self.plan.manager, transaction)?;
            add(&mut resolved, &resolution);
            if transaction.is_main {
                resolved.disk.extend(resolution.disk_needs(&session.host));
                executor.main = Some(resolution);
            }
        }
        resolved.packages.sort();
        session.emit(Event::Resolved(resolved.clone()));
        Ok(resolved)
    }

    /// `None` for a transaction that is resolved only when its turn comes.
    fn lists_for(&self, transaction: &Transaction) -> Option<&Lists> {
        if transaction.is_main {
            return self.lists.as_ref();
        }
        // Its pin or stream is switched first, so a refusal after that would leave the working driver exposed.
        let replaces_driver = transaction.driver_branch.is_some() && transaction.may_downgrade;
        // EPEL has to be there before DKMS can be resolved.
        let mut packages = self.plan.transactions().flat_map(|transaction| &transaction.install);
        let adds_epel = packages.any(|package| package.name.contains("epel-release"));
        self.driver_lists.as_ref().filter(|_| replaces_driver && !adds_epel)
    }

    /// A forecast, one batch a transaction. dnf is not asked: it is slow, and mostly needs EPEL first.
    fn files_before_main(&self, session: &Session) -> Vec<Vec<Remote>> {
        let Some(Lists::Apt(apt)) = &self.driver_lists else { return Vec::new() };
        let earlier = self.plan.transactions().take_while(|transaction| !transaction.is_main);
        earlier
            .filter(|transaction| transaction.goal == Goal::Packages && !transaction.is_optional)
            .filter_map(|transaction| apt.files(session, transaction).ok())
            .collect()
    }
}

fn add(resolved: &mut Resolved, resolution: &Resolution) {
    resolved.packages.extend(resolution.incoming.iter().map(|package| (package.name.clone(), package.version.clone())));
    resolved.download_bytes += resolution.download_bytes();
    resolved.removals.extend(resolution.removals.iter().cloned());
}
