//! `bundle DIR`: every package that a plan could need, beside the signed index that vouches for it.

use std::collections::BTreeMap;
use std::path::Path;

use super::super::executor::Executor;
use super::super::preflight;
use crate::apply::folder::{Swap, WorkFolder};
use crate::base::error::Result;
use crate::catalog::Version;
use crate::download;
use crate::download::Remote;
use crate::download::http::unreachable;
use crate::machine::Selection;
use crate::packages::{ListsFor, OwnSources, PackageSession, disk_needs, require_space};
use crate::plan::Inputs;
use crate::session::Event;
use crate::steps::{Plan, Transaction};
use crate::stored::bundle::{self, BundledRepository, Manifest};
use crate::stored::claims::Scrutiny;
use crate::stored::listing::{self, Entry, Listing};

pub fn make(executor: &mut Executor, inputs: Inputs, draft: &Plan, folder: &Path) -> Result<()> {
    let name = folder.to_string_lossy();
    bundle::claims(&name)?.survey_for_writing(Scrutiny::Quick)?;
    let work = WorkFolder::open(&executor.site.session.host, folder)?;
    let result = gather(executor, inputs, draft, folder, &work)
        .and_then(|manifest| move_into_place(manifest, &name, &work));
    work.close(result)
}

fn move_into_place(mut manifest: Manifest, folder: &str, work: &WorkFolder) -> Result<()> {
    let files = listing::of_folder(&work.host, &work.tree)?;
    manifest.files = hashes(&files);
    let claims = bundle::claims(folder)?;
    let swap = Swap::new(work, &claims, &files)?;
    // With the edit it would be a damaged bundle, and without it the edit would be lost.
    if let Some(edited) = swap.kept_edits.first() {
        return Err(Swap::would_lose(folder.as_ref(), edited));
    }
    swap.apply(&serde_json::to_vec_pretty(&manifest)?)
}

fn hashes(files: &Listing) -> BTreeMap<String, String> {
    let hashed = files.iter().filter_map(|(name, entry)| match entry {
        Entry::File { sha256, .. } => Some((name.to_string(), sha256.clone())),
        Entry::Link { .. } => None,
    });
    hashed.collect()
}

/// Fills the work folder's tree, and returns the manifest without its files.
fn gather(
    executor: &mut Executor,
    inputs: Inputs,
    draft: &Plan,
    folder: &Path,
    work: &WorkFolder,
) -> Result<Manifest> {
    let session = executor.site.session.clone();
    let workspace = preflight::workspace(executor, draft, OwnSources::WithoutNvidias)?;
    let (mut index, lists) = preflight::load_lists(
        &mut executor.site,
        inputs.request,
        draft,
        &workspace,
        ListsFor::Ask,
    )?;
    index.lacks_cudnn_archive = true;
    let (selection, plan) = inputs.plan(Some(&index))?;
    session.emit(Event::Planned {
        selection: Box::new(selection.clone()),
        plan: Box::new(plan.clone()),
    });
    let everything = Transaction::of(
        plan.transactions()
            .filter(|transaction| !transaction.is_optional)
            .flat_map(|transaction| transaction.install.clone())
            .collect(),
    );
    session.status("Working out every dependency");
    let (repositories, files) =
        lists.collect(&executor.site, &workspace, &plan, &everything, &work.tree)?;
    fetch(&executor.site, files, folder, work)?;

    let key = inputs
        .request
        .key
        .clone()
        .or(executor.keys.of_endpoint(&executor.site, draft)?);
    session
        .host
        .write_in_place(work.tree.join(bundle::KEY), key.unwrap_or_default())?;
    Ok(manifest(inputs, &selection, repositories))
}

fn manifest(
    inputs: Inputs,
    selection: &Selection,
    repositories: Vec<BundledRepository>,
) -> Manifest {
    let request = inputs.request;
    Manifest {
        format: bundle::FORMAT.newest,
        directory: inputs.machine.repository_path(),
        cuda: request.cuda_update().or(selection.cuda.map(Version::from)),
        cudnn: selection.cudnn,
        profile: request.profile,
        with_static: request.with_static,
        with_samples: request.with_samples,
        driver: request.driver,
        driver_release: request.driver_release,
        modules: selection.driver.new_branch().and(selection.driver.modules),
        parts: selection.parts.clone(),
        components: request.components.clone(),
        goals: request.goals.clone(),
        frameworks: request.frameworks.clone(),
        repositories,
        files: BTreeMap::new(),
    }
}

fn fetch(
    site: &PackageSession,
    files: Vec<Remote>,
    folder: &Path,
    work: &WorkFolder,
) -> Result<()> {
    let session = &site.session;
    let wanted: Vec<Remote> = files
        .into_iter()
        .filter(|file| !take_from_old_bundle(file, folder, work))
        .collect();
    if let Some(file) = wanted.iter().find(|file| !file.is_fetchable()) {
        return Err(unreachable(
            &file.url,
            "only http and https repositories that list SHA-256 can be bundled",
        ));
    }
    require_space(&disk_needs(
        &session.host,
        wanted
            .iter()
            .map(|file| (folder.to_str().unwrap_or("."), file.size)),
    ))?;
    session.status("Downloading");
    if let Some((url, cause)) =
        download::fetch(session, &site.client, &wanted, &work.downloads, |_| {})?.first()
    {
        return Err(unreachable(url, cause));
    }
    wanted
        .iter()
        .try_for_each(|file| file.deliver(&work.host, &work.downloads))?;
    Ok(())
}

/// Returns whether the bundle that is being replaced has `file`, which then needs no download.
fn take_from_old_bundle(file: &Remote, folder: &Path, work: &WorkFolder) -> bool {
    let Ok(name) = file.target.strip_prefix(&work.tree) else {
        return false;
    };
    let old = folder.join(name);
    work.host.has_sha256(&old, &file.sha256)
        && (work.host.hard_link(&old, &file.target).is_ok()
            || work.host.copy(&old, &file.target).is_ok())
}
