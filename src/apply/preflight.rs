//! Before any change: check the key, ask the live index, plan again with its answer, and resolve every transaction.

use std::path::Path;

use super::executor::Executor;
use super::prefetch::Prefetch;
use super::{approval, archive, offline};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::catalog::Cuda;
use crate::choose::later_releases_on_offer;
use crate::machine::{Index, Product, Request, Selection, names};
use crate::packages::{
    Lists, ListsFor, OwnSources, PackageSession, Resolution, Workspace, require_space,
    titled_transactions,
};
use crate::session::{Event, Resolved};
use crate::steps::{Operation, Plan, Transaction};

/// Makes the plan again once the index is known.
pub type Replan<'a> = &'a dyn Fn(Option<&Index>) -> Result<(Selection, Plan)>;

/// Reports, and changes nothing.
pub fn resolve(executor: &mut Executor, replan: Replan, draft: &Plan) -> Result<()> {
    Preflight::new(executor, replan, draft, ListsFor::Ask)?.resolve(executor)?;
    Ok(())
}

/// Returns the plan to run, with its downloads under way.
pub fn prepare_install(executor: &mut Executor, replan: Replan) -> Result<(Selection, Plan)> {
    let (_, draft) = replan(None)?;
    let preflight = Preflight::new(executor, replan, &draft, ListsFor::Install)?;
    let (resolved, transactions) = preflight.resolve(executor)?;
    require_space(&resolved.disk)?;
    executor.prefetch = Prefetch::start(&executor.site, &transactions);
    Ok((preflight.selection, preflight.plan))
}

/// A private copy of the sources as they will be. The key is fetched and checked first, if the plan installs one.
pub fn workspace(
    executor: &mut Executor,
    plan: &Plan,
    own_sources: OwnSources,
) -> Result<Workspace> {
    let key = executor.keys.of_endpoint(&executor.site, plan)?;
    Workspace::new(&executor.site, plan, key.as_deref(), own_sources)
}

pub fn load_lists(
    site: &mut PackageSession,
    request: &Request,
    plan: &Plan,
    workspace: &Workspace,
    purpose: ListsFor,
) -> Result<Loaded> {
    require_temporary_folder(site.host())?;
    site.session
        .status("Asking the repositories what they have");
    let indexed = names_to_index(site, request, plan);
    site.manager()
        .load_lists(site, plan, workspace, indexed, purpose)
}

/// Whether `draft` takes cuDNN from an archive that is not to be had.
pub fn lacks_cudnn_archive(site: &PackageSession, draft: &Plan) -> Result<bool> {
    draft.cudnn_archive().map_or(Ok(false), |archives| {
        archive::is_unlisted(&site.session, &site.client, archives)
    })
}

/// apt and dnf check signatures there, and report a failure as one of the download.
fn require_temporary_folder(host: &Host) -> Result<()> {
    let probe = |folder: &Path| host.temp_file_in(folder, "probe").map(drop);
    probe(&host.temp_root())
        .or_else(|_| probe("/tmp".as_ref()))
        .map_err(|error| {
            let cause = error.kind();
            Error::refused(format!(
                "the package manager needs to write to /tmp, and cannot: {cause}"
            ))
            .hint("make /tmp writable, with some free space, then try again")
        })
}

type Loaded = (Index, Box<dyn Lists>);

/// The lists that `draft` installs from, if it has any and the machine can be asked.
fn load_for(
    executor: &mut Executor,
    draft: &Plan,
    purpose: ListsFor,
) -> Result<(Option<Loaded>, Option<Workspace>)> {
    let request = &executor.job.request;
    let site = &executor.site;
    let manager = site.manager();
    let program = format!("/usr/bin/{}", site.syntax().conventions().program);
    let has_manager = site.machine.repository.is_some() && site.host().exists(program);
    if has_manager {
        manager.check_signed_packages(site, draft)?;
    }

    if let Some((files, key)) = draft.offline_copy() {
        let indexed = names_to_index(site, request, draft);
        offline::copy::make(executor, files, key)?;
        let loaded = manager.load_offline_lists(&mut executor.site, draft, indexed)?;
        return Ok((Some(loaded), None));
    }
    let needs_only_archives = request.offline.is_some() && !draft.has_transactions();
    if !draft.uses_package_lists() || !has_manager || needs_only_archives {
        return Ok((None, None));
    }
    let own_sources = if site.machine.is_another_machine {
        OwnSources::None
    } else {
        OwnSources::All
    };
    let workspace = workspace(executor, draft, own_sources)?;
    let loaded = load_lists(&mut executor.site, request, draft, &workspace, purpose)?;
    Ok((Some(loaded), Some(workspace)))
}

/// The packages whose versions the second plan may ask about.
fn names_to_index(site: &PackageSession, request: &Request, plan: &Plan) -> Vec<String> {
    let planned = plan
        .transactions()
        .flat_map(|transaction| &transaction.install)
        .map(|package| &package.name);
    let of_driver = site
        .machine
        .driver_packages(site.catalog)
        .into_iter()
        .map(|(name, _)| name);
    let exact = request
        .cuda_update()
        .into_iter()
        .chain(site.machine.setup.held_toolkits.iter().copied());
    let mut toolkits: Vec<Cuda> = exact.map(Cuda::from).collect();
    if request.is_upgrade() {
        toolkits.extend(site.machine.toolkits.iter().map(|toolkit| toolkit.version));
    }
    let whole_toolkits = toolkits.into_iter().flat_map(|cuda| {
        [
            cuda.package("*"),
            format!("{}-config-common", cuda.package("*")),
        ]
    });
    let of_kernels = site.syntax().conventions().versioned_kernel_packages;
    let sets = site.catalog.libraries();
    let of_sets = sets.filter(|library| library.is_set() && request.wants(library));
    planned
        .chain(of_driver)
        .chain(of_sets.flat_map(|library| &library.hold))
        .cloned()
        .chain(whole_toolkits)
        .chain(names::CHOSEN_BY_VERSION.map(String::from))
        .chain(of_kernels.iter().map(ToString::to_string))
        .collect()
}

/// The profilers have versions of their own, and come with the toolkit.
fn bytes_by_product(
    site: &PackageSession,
    selection: &Selection,
    whole: &Resolution,
) -> Vec<(Product, u64)> {
    let products = crate::packages::products(site.catalog, site.machine);
    let downloads = whole.downloads().filter_map(|(package, bytes)| {
        let toolkit = selection.cuda.filter(|_| names::is_profiler(&package.name));
        let product = products.part_of(&package.name, &package.version);
        Some((product.or(toolkit.map(Product::Toolkit))?, bytes))
    });
    downloads.collect()
}

/// A plan that the live index has agreed to, with what it takes to ask that index more.
struct Preflight {
    selection: Selection,
    plan: Plan,
    /// `None` where the machine cannot be asked.
    lists: Option<Box<dyn Lists>>,
    /// `None` also for `--from`, whose driver cannot be resolved ahead.
    workspace: Option<Workspace>,
    later_releases: Option<String>,
}

impl Preflight {
    fn new(
        executor: &mut Executor,
        replan: Replan,
        draft: &Plan,
        purpose: ListsFor,
    ) -> Result<Self> {
        let machine = executor.site.machine;
        let (loaded, workspace) = load_for(executor, draft, purpose)?;
        let site = &executor.site;
        let (mut index, mut lists) = loaded.unzip();
        if let Some(index) = &mut index {
            index.lacks_cudnn_archive = lacks_cudnn_archive(site, draft)?;
        }
        let (selection, plan) = replan(index.as_ref())?;
        approval::require(&site.session, executor.job, &selection, &plan)?;
        if machine.is_another_machine || machine.setup.is_interrupted() {
            lists = None;
        }
        if let Some((lists, workspace)) = lists.as_mut().zip(workspace.as_ref()) {
            lists.assume_holds(site, workspace, &plan)?;
        }
        for (key, _) in plan.own_source_keys() {
            executor.keys.armoured(site, key)?;
        }
        Ok(Self {
            selection,
            plan,
            lists,
            workspace,
            later_releases: index
                .and_then(|index| later_releases_on_offer(site.catalog, machine, &index)),
        })
    }

    /// What the repositories say of every transaction, in sum and one by one.
    fn resolve(&self, executor: &mut Executor) -> Result<(Resolved, Vec<Resolution>)> {
        let site = &executor.site;
        let mut resolved = Resolved {
            later_releases: self.later_releases.clone(),
            ..Resolved::default()
        };
        let mut transactions = Vec::new();
        let mut whole = Resolution::default();
        for archives in self.plan.archives() {
            archive::describe(&site.session, &site.client, archives, &mut resolved)?;
        }
        let questions = self.lists.as_ref().map_or_else(
            || titled_transactions(&self.plan),
            |lists| lists.questions(&self.plan),
        );
        for (title, transaction) in questions {
            let Some(lists) = self.lists_for(&transaction) else {
                let when = if site.machine.is_another_machine {
                    "that can be done only on the machine itself"
                } else {
                    "that is done just before the step runs"
                };
                resolved.unresolved.push(format!("{title}: {when}"));
                continue;
            };
            let mut resolution = lists.simulate(site, &transaction)?;
            resolution.drop_local_files(site.host())?;
            resolution.check(site.catalog, self.plan.manager, &transaction)?;
            transactions.push(resolution.clone());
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
        resolved
            .product_bytes
            .extend(bytes_by_product(site, &self.selection, &whole));
        resolved.profiler_bytes = whole
            .downloads()
            .filter(|(package, _)| names::is_graphical_tool(&package.name))
            .map(|(_, bytes)| bytes)
            .reduce(|sum, bytes| sum + bytes);
        resolved.disk.extend(whole.disk_needs(site.host()));
        resolved.removals.clone_from(&whole.removals);
        site.session.emit(Event::Resolved(resolved.clone()));
        executor.known = whole;
        Ok((resolved, transactions))
    }

    /// `None` for a transaction that is resolved only when its turn comes.
    fn lists_for(&self, transaction: &Transaction) -> Option<&dyn Lists> {
        // An upgrade may be the very thing that makes the later steps possible.
        let is_upgrading = self
            .plan
            .transactions()
            .any(|other| other.goal == Operation::UpgradeSystem);
        let has_to_wait = is_upgrading
            || transaction.is_optional
            || transaction.is_late
            || self.workspace.is_none();
        if has_to_wait && !transaction.is_main {
            None
        } else {
            self.lists.as_deref()
        }
    }
}
