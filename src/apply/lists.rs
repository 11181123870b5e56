//! The package lists as they will be once the plan's sources are in place. Asking them changes nothing.

use super::executor::Executor;
use super::manager::apt::Apt;
use super::manager::dnf::Query;
use super::manager::{OwnSources, Resolution, Workspace, locks};
use crate::base::error::Result;
use crate::catalog::Manager;
use crate::machine::Index;
use crate::session::Session;
use crate::steps::{Plan, Transaction};

pub enum Lists {
    Apt(Apt),
    /// With the answer to the first plan's transaction, which comes with the index at no cost.
    Dnf(Box<Query>, Option<Box<(Transaction, Result<Resolution>)>>),
}

impl Lists {
    pub fn resolve(&self, session: &Session, transaction: &Transaction) -> Result<Resolution> {
        match self {
            Self::Apt(apt) => {
                let (apt, transaction) = apt.prepare(session, transaction)?;
                apt.simulate(session, &transaction)
            }
            Self::Dnf(_, Some(answered)) if answered.0 == *transaction => answered.1.clone(),
            Self::Dnf(query, _) => query.clone().of(transaction).ask(session)?.resolution(),
        }
    }

    /// As if the pins, the stream and the repositories that `plan` sets up for the driver were in place.
    pub fn for_driver(
        &self,
        executor: &Executor,
        workspace: &Workspace,
        plan: &Plan,
    ) -> Result<Self> {
        Ok(match self {
            Self::Apt(apt) => Self::Apt(apt.with(workspace.pins(
                &executor.session.host,
                executor.catalog,
                plan,
                true,
            )?)),
            Self::Dnf(query, _) => {
                Self::Dnf(query.clone().after(executor.catalog, plan).into(), None)
            }
        })
    }
}

/// Fetches and checks the key first, if the plan installs one.
pub fn workspace(
    executor: &mut Executor,
    plan: &Plan,
    own_sources: OwnSources,
) -> Result<Workspace> {
    let wanted = plan
        .endpoint
        .as_ref()
        .and_then(|endpoint| endpoint.key.as_ref());
    let key = wanted.map(|key| executor.checked_key(key)).transpose()?;
    Workspace::new(&executor.session.host, plan, key.as_deref(), own_sources)
}

/// With `installs` set, dnf fills the machine's own cache, so that the install need not.
pub fn load(
    executor: &mut Executor,
    plan: &Plan,
    workspace: &Workspace,
    installs: bool,
) -> Result<(Index, Lists)> {
    let (session, endpoint) = (executor.session.clone(), plan.endpoint.as_ref());
    session.status("Asking the repositories what they have");
    let indexed = names_to_index(executor, plan);
    if plan.manager == Manager::Apt {
        let apt = Apt::private(&session.host, workspace)?;
        while let Some((file, complaint)) = apt.unreadable_source(&session, workspace)? {
            session.note(format!(
                "A source file that apt cannot read is skipped: {complaint}"
            ));
            fs_err::remove_file(&file)?;
            executor
                .unreadable_sources
                .extend(file.file_name().map(Into::into));
        }
        executor.note_broken(apt.update(&session, endpoint.map(|endpoint| endpoint.url.as_str()))?);
        return Ok((apt.index(&session, &indexed)?, Lists::Apt(apt)));
    }
    if installs {
        locks::wait(&session)?;
    }
    let query = Query {
        reposdir: vec![workspace.sources()],
        cachedir: (!installs).then(|| workspace.path("cache")),
        required: endpoint
            .map(|endpoint| endpoint.id.clone())
            .unwrap_or_default(),
        ignores_locks: plan.releases_locks(),
        ..Query::default()
    };
    let main = plan.main_transaction().cloned().unwrap_or_default();
    let answer = Query {
        indexed,
        ..query.clone()
    }
    .of(&main)
    .ask(&session)?;
    executor.note_broken(answer.broken.clone());
    let resolution = answer.resolution();
    let query = Query {
        disable: answer.broken,
        ..query
    };
    Ok((
        answer.index,
        Lists::Dnf(query.into(), Some((main, resolution).into())),
    ))
}

/// For `--from`, whose transactions start with the options that point at the stage.
pub fn load_staged(executor: &mut Executor, plan: &Plan) -> Result<(Index, Lists)> {
    let options = plan
        .transactions()
        .take(1)
        .flat_map(|first| first.options.iter().take(2))
        .cloned()
        .collect();
    let indexed = names_to_index(executor, plan);
    if plan.manager == Manager::Apt {
        return Ok((
            Apt::default()
                .with(options)
                .index(&executor.session, &indexed)?,
            Lists::Apt(Apt::default()),
        ));
    }
    let query = Query {
        ignores_locks: plan.releases_locks(),
        ..Query::default()
    }
    .of(&Transaction {
        options,
        ..Transaction::default()
    });
    let answer = Query {
        indexed,
        ..query.clone()
    }
    .ask(&executor.session)?;
    executor.note_broken(answer.broken);
    Ok((answer.index, Lists::Dnf(query.into(), None)))
}

/// The packages whose versions the second plan may ask about.
fn names_to_index(executor: &Executor, plan: &Plan) -> Vec<String> {
    let planned = plan
        .transactions()
        .flat_map(|transaction| &transaction.install)
        .map(|package| &package.name);
    let of_driver = executor
        .machine
        .driver_packages(executor.catalog)
        .into_iter()
        .map(|(name, _)| name);
    planned
        .chain(of_driver)
        .cloned()
        .chain(Index::CHOSEN_BY_VERSION.map(String::from))
        .collect()
}
