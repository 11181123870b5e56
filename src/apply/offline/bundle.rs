//! `bundle DIR`: every package that a plan could need, beside the signed index that vouches for it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::super::executor::Executor;
use crate::apply::epel;
use crate::apply::folder::{Change, WorkFolder};
use crate::apply::lists::{
    Lists, {self},
};
use crate::apply::manager::apt::Apt;
use crate::apply::manager::dnf::Query;
use crate::apply::manager::{OwnSources, Workspace, disk_needs, require_space};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::catalog::Manager;
use crate::download::Remote;
use crate::download::http::unreachable;
use crate::packages::installed;
use crate::plan::Inputs;
use crate::session::Event;
use crate::steps::{Plan, Transaction};
use crate::stored::bundle::{
    BundledRepository, Manifest, {self},
};
use crate::stored::claims::Scrutiny;
use crate::stored::listing::{
    Entry, Listing, {self},
};
use crate::{download, words};

pub fn make(executor: &mut Executor, inputs: Inputs, draft: &Plan, folder: &Path) -> Result<()> {
    let name = folder.to_string_lossy();
    bundle::claims(&name)?.survey_for_writing(Scrutiny::Quick)?;
    let work = WorkFolder::open(&executor.session.host, folder)?;
    let result = gather(executor, inputs, draft, folder, &work)
        .and_then(|manifest| move_into_place(manifest, &name, &work));
    work.close(result)
}

fn move_into_place(mut manifest: Manifest, folder: &str, work: &WorkFolder) -> Result<()> {
    let files = listing::of_folder(&work.host, &work.tree)?;
    manifest.files = hashes(&files);
    let claims = bundle::claims(folder)?;
    let change = Change::new(work, &claims, &files)?;
    // With the edit it would be a damaged bundle, and without it the edit would be lost.
    if let Some(edited) = change.kept_edits.first() {
        return Err(Change::would_lose(folder.as_ref(), edited));
    }
    change.apply(&serde_json::to_vec_pretty(&manifest)?)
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
    let session = executor.session.clone();
    let workspace = lists::workspace(executor, draft, OwnSources::WithoutNvidias)?;
    let (mut index, lists) = lists::load(executor, draft, &workspace, false)?;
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
    if let Some(package) = plan.signed_package() {
        epel::fetch(&session, &executor.client, package, &work.tree)?;
    }

    session.status("Working out every dependency");
    let (repositories, files) = match lists {
        Lists::Apt(apt) => {
            collect_for_apt(executor, apt, &workspace, &plan, &everything, &work.tree)?
        }
        Lists::Dnf(query, _) => collect_for_dnf(executor, *query, &plan, &everything, &work.tree)?,
    };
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
        download::fetch(&session, &executor.client, &wanted, &work.downloads, |_| {})?.first()
    {
        return Err(unreachable(url, cause));
    }
    wanted
        .iter()
        .try_for_each(|file| file.deliver(&work.downloads))?;
    let request = inputs.request;
    fs_err::write(
        work.tree.join(bundle::KEY),
        request
            .key
            .clone()
            .or(executor.key.clone())
            .unwrap_or_default(),
    )?;

    Ok(Manifest {
        format: bundle::FORMAT.newest,
        directory: inputs.machine.repository_path(),
        cuda: selection
            .cuda
            .and_then(|cuda| cuda.to_string().parse().ok()),
        cudnn: selection.cudnn,
        profile: request.profile,
        with_static: request.with_static,
        with_samples: request.with_samples,
        driver: request.driver,
        repositories,
        files: BTreeMap::new(),
    })
}

/// Returns whether the bundle that is being replaced has `file`, which then needs no download.
fn take_from_old_bundle(file: &Remote, folder: &Path, work: &WorkFolder) -> bool {
    let Ok(name) = file.target.strip_prefix(&work.tree) else {
        return false;
    };
    let old = folder.join(name);
    Host::default().has_sha256(&old, &file.sha256)
        && (std::fs::hard_link(&old, &file.target).is_ok()
            || std::fs::copy(&old, &file.target).is_ok())
}

/// The machine's own lists may be kept compressed.
fn write_plain_index(executor: &Executor, list: &str, index: &Path) -> Result<()> {
    let mut command = executor.session.host.command("/usr/lib/apt/apt-helper");
    let output = command
        .args(["cat-file", list])
        .stdout(fs_err::File::create(index)?.into_parts().0)
        .output()?;
    if output.status.success() {
        return Ok(());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    Err(Error::failed(format!(
        "apt-helper could not copy the index {list}: {}",
        complaint.trim()
    ))
    .hint("check the free disk space, then run the same command again"))
}

fn collect_for_apt(
    executor: &Executor,
    mut apt: Apt,
    workspace: &Workspace,
    plan: &Plan,
    everything: &Transaction,
    folder: &Path,
) -> Result<(Vec<BundledRepository>, Vec<Remote>)> {
    let session = &executor.session;
    apt.options
        .extend(bare_machine(executor, &apt, workspace, plan)?);
    let mut files = apt.simulate(session, everything)?.files;
    let format = "$(REPO_URI)|$(URI)|$(METAKEY)|$(FILENAME)|$(RELEASE) $(COMPONENT)";
    let targets = session
        .ask(&apt.command(
            "apt-get",
            words!["indextargets", "--format", format, "Created-By: Packages"],
        ))?
        .or_fail()?
        .lines;
    let (mut roots, mut repositories) = (Vec::<&str>::new(), Vec::new());
    for line in &targets {
        let [root, url, key, list, suite] = line.split('|').collect::<Vec<_>>()[..] else {
            continue;
        };
        let is_nvidias = root.contains("/compute/cuda/repos/");
        if key.contains("i386")
            || !(is_nvidias || files.iter().any(|file| file.url.starts_with(root)))
        {
            continue;
        }
        roots.extend((!roots.contains(&root)).then_some(root));
        let name = format!(
            "packages/{}",
            roots.iter().position(|known| *known == root).unwrap_or(0)
        );
        let release = url
            .strip_prefix(root)
            .and_then(|path| path.strip_suffix(key))
            .unwrap_or_default();
        let index = place(&folder.join(&name), &format!("{release}{key}"))?;
        write_plain_index(executor, list, &index)?;
        let prefix = list
            .rsplit_once(&key.replace('/', "_"))
            .map_or(list, |(prefix, _)| prefix);
        for signed in ["InRelease", "Release", "Release.gpg"]
            .into_iter()
            .filter(|signed| session.host.exists(&format!("{prefix}{signed}")))
        {
            fs_err::copy(
                format!("{prefix}{signed}"),
                place(&folder.join(&name), &format!("{release}{signed}"))?,
            )?;
        }
        let suite = if release.starts_with("dists/") {
            suite.into()
        } else {
            format!("{}/", release.trim_matches(['.', '/']))
        };
        let repository = BundledRepository {
            folder: name,
            is_nvidias,
            suite,
            keys: Vec::new(),
        };
        repositories.extend((!repositories.contains(&repository)).then_some(repository));
    }
    for file in &mut files {
        let (number, path) = roots
            .iter()
            .enumerate()
            .find_map(|(number, root)| Some((number, file.url.strip_prefix(root)?)))
            .ok_or_else(|| unreachable(&file.url, "no index lists it"))?;
        file.target = place(&folder.join(format!("packages/{number}")), path)?;
    }
    Ok((repositories, files))
}

/// apt's options for a machine that has only what no repository offers, and the plan's pins.
fn bare_machine(
    executor: &Executor,
    apt: &Apt,
    workspace: &Workspace,
    plan: &Plan,
) -> Result<Vec<String>> {
    let (session, status) = (&executor.session, workspace.path("status"));
    let pins = workspace.pins(&session.host, executor.catalog, plan, false)?;
    let options = [
        words!["-o", format!("Dir::State::status={}", status.display())],
        pins,
    ]
    .concat();
    fs_err::write(&status, "")?;
    let offered: BTreeSet<String> = session
        .ask(&apt.command("apt-cache", [options.clone(), words!["pkgnames"]].concat()))?
        .or_fail()?
        .lines
        .into_iter()
        .collect();
    let local = installed::versions(&session.host, Manager::Apt)?
        .into_iter()
        .filter(|(name, _)| {
            !offered.contains(name) && !name.contains("cud") && !name.contains("nvidia")
        });
    let stanza = |(name, version): (String, Option<String>)| {
        Some(format!(
            "Package: {name}\nStatus: install ok installed\nArchitecture: all\nMulti-Arch: foreign\nVersion: {}\n\n",
            version?
        ))
    };
    fs_err::write(&status, local.filter_map(stanza).collect::<String>())?;
    Ok(options)
}

fn collect_for_dnf(
    executor: &Executor,
    query: Query,
    plan: &Plan,
    everything: &Transaction,
    folder: &Path,
) -> Result<(Vec<BundledRepository>, Vec<Remote>)> {
    let query = Query {
        with_closure: true,
        ignores_locks: true,
        ..query.after(executor.catalog, plan).of(everything)
    };
    let answer = query.ask(&executor.session)?;
    let (mut files, mut repositories) = (answer.resolution()?.files, Vec::new());
    for (id, cached) in &answer.repositories {
        let (name, is_nvidias) = (
            format!("packages/{}", repositories.len()),
            *id == query.required,
        );
        if !is_nvidias && files.iter().all(|file| file.repository != *id) {
            continue;
        }
        for entry in fs_err::read_dir(cached.cache.join("repodata"))? {
            let entry = entry?;
            fs_err::copy(
                entry.path(),
                place(
                    &folder.join(&name),
                    &format!("repodata/{}", entry.file_name().display()),
                )?,
            )?;
        }
        for file in files.iter_mut().filter(|file| file.repository == *id) {
            file.target = place(&folder.join(&name), &file.location)?;
        }
        // An address may hold a login, and only the machine's own key files are ever used.
        let key_files = cached
            .keys
            .iter()
            .filter(|key| key.starts_with("file:///"))
            .cloned();
        repositories.push(BundledRepository {
            folder: name,
            is_nvidias,
            suite: String::new(),
            keys: if is_nvidias {
                Vec::new()
            } else {
                key_files.collect()
            },
        });
    }
    Ok((repositories, files))
}

/// Where a path from an address goes under `root`: decoded, unable to climb, and with its folder made.
fn place(root: &Path, path: &str) -> Result<PathBuf> {
    let decoded = url::Url::parse(&format!("file:///{}", path.trim_start_matches('/')))
        .ok()
        .and_then(|url| url.to_file_path().ok());
    let decoded = decoded.filter(|path| {
        path.components()
            .all(|part| part != std::path::Component::ParentDir)
    });
    let target = root.join(
        decoded
            .as_ref()
            .and_then(|path| path.strip_prefix("/").ok())
            .ok_or_else(|| Error::refused(format!("the index has a strange path: {path}")))?,
    );
    fs_err::create_dir_all(target.parent().unwrap_or(root))?;
    Ok(target)
}
