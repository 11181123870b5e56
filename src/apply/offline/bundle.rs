//! `bundle DIR`: every package that a plan could need, beside the signed index that vouches for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::sha256_of;
use crate::apply::Event;
use crate::apply::download::{self, Remote};
use crate::apply::http::unreachable;
use crate::apply::lists::{self, Lists};
use crate::apply::manager::apt::Apt;
use crate::apply::manager::dnf::Query;
use crate::apply::manager::{OwnSources, Workspace, disk_needs, require_space};
use crate::apply::steps::Executor;
use crate::base::error::{Error, Result};
use crate::catalog::Manager;
use crate::packages::installed;
use crate::plan::{Inputs, Plan, Transaction};
use crate::stored::bundle::{self, BundledRepository, Manifest};
use crate::stored::receipt;
use crate::words;

/// Downloads gather here, and its presence marks a bundle that is not finished.
pub const UNFINISHED: &str = ".downloads";

pub fn make(executor: &mut Executor, inputs: Inputs, draft: &Plan, folder: &Path) -> Result<()> {
    let session = executor.session.clone();
    let workspace = lists::workspace(executor, draft, OwnSources::WithoutNvidias)?;
    let (mut index, lists) = lists::load(executor, draft, &workspace, false)?;
    index.lacks_cudnn_archive = true;
    let (selection, plan) = inputs.plan(Some(&index))?;
    session.emit(Event::Planned { selection: Box::new(selection.clone()), plan: Box::new(plan.clone()) });
    let everything = Transaction::of(
        plan.transactions()
            .filter(|transaction| !transaction.is_optional)
            .flat_map(|transaction| transaction.install.clone())
            .collect(),
    );
    let (cache, packages) = (folder.join(UNFINISHED), folder.join("packages"));
    fs_err::create_dir_all(&cache)?;
    let _ = std::fs::remove_file(folder.join(bundle::MANIFEST));

    session.status("Working out every dependency");
    let (repositories, files) = match lists {
        Lists::Apt(apt) => collect_for_apt(executor, apt, &workspace, &plan, &everything, folder)?,
        Lists::Dnf(query, _) => collect_for_dnf(executor, *query, &plan, &everything, folder)?,
    };
    let wanted: Vec<Remote> =
        files.into_iter().filter(|file| !sha256_of(&file.target).is_ok_and(|found| found == file.sha256)).collect();
    if let Some(file) = wanted.iter().find(|file| !file.is_fetchable()) {
        return Err(unreachable(&file.url, "only http and https repositories that list SHA-256 can be bundled"));
    }
    require_space(&disk_needs(&session.host, wanted.iter().map(|file| (packages.to_str().unwrap_or("."), file.size))))?;
    session.status("Downloading");
    if let Some((url, cause)) = download::fetch(&session, &executor.client, &wanted, &cache, |_| {})?.first() {
        return Err(unreachable(url, cause));
    }
    wanted.iter().try_for_each(|file| file.deliver(&cache))?;
    fs_err::write(folder.join(bundle::KEY), inputs.request.key.clone().or(executor.key.clone()).unwrap_or_default())?;

    let (name, request) = (folder.to_string_lossy(), inputs.request);
    let paths = receipt::files_under(&session.host, &name).into_iter().filter(|path| !path.starts_with(UNFINISHED));
    let manifest = Manifest {
        format: bundle::FORMAT,
        directory: inputs.machine.repository_path(),
        cuda: selection.cuda.and_then(|cuda| cuda.to_string().parse().ok()),
        cudnn: selection.cudnn,
        profile: request.profile,
        with_static: request.with_static,
        with_samples: request.with_samples,
        driver: request.driver,
        repositories,
        files: paths.map(|path| Ok((path.clone(), sha256_of(&folder.join(path))?))).collect::<Result<_>>()?,
    };
    session.host.write(&format!("{name}/{}", bundle::MANIFEST), &serde_json::to_vec_pretty(&manifest)?)?;
    Ok(fs_err::remove_dir_all(cache)?)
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
    apt.options.extend(bare_machine(executor, &apt, workspace, plan)?);
    let mut files = apt.simulate(session, everything)?.files;
    let format = "$(REPO_URI)|$(URI)|$(METAKEY)|$(FILENAME)|$(RELEASE) $(COMPONENT)";
    let targets = session
        .ask(&apt.command("apt-get", words!["indextargets", "--format", format, "Created-By: Packages"]))?
        .or_fail()?
        .lines;
    let (mut roots, mut repositories) = (Vec::<&str>::new(), Vec::new());
    for line in &targets {
        let [root, url, key, list, suite] = line.split('|').collect::<Vec<_>>()[..] else { continue };
        let is_nvidias = root.contains("/compute/cuda/repos/");
        if key.contains("i386") || !(is_nvidias || files.iter().any(|file| file.url.starts_with(root))) {
            continue;
        }
        roots.extend((!roots.contains(&root)).then_some(root));
        let name = format!("packages/{}", roots.iter().position(|known| *known == root).unwrap_or(0));
        let release = url.strip_prefix(root).and_then(|path| path.strip_suffix(key)).unwrap_or_default();
        let index = place(&folder.join(&name), &format!("{release}{key}"))?;
        // The machine's own lists may be kept compressed.
        session
            .host
            .command("/usr/lib/apt/apt-helper")
            .args(["cat-file", list])
            .stdout(fs_err::File::create(index)?.into_parts().0)
            .status()?;
        let prefix = list.rsplit_once(&key.replace('/', "_")).map_or(list, |(prefix, _)| prefix);
        for signed in ["InRelease", "Release", "Release.gpg"]
            .into_iter()
            .filter(|signed| session.host.exists(&format!("{prefix}{signed}")))
        {
            fs_err::copy(format!("{prefix}{signed}"), place(&folder.join(&name), &format!("{release}{signed}"))?)?;
        }
        let suite =
            if release.starts_with("dists/") { suite.into() } else { format!("{}/", release.trim_matches(['.', '/'])) };
        let repository = BundledRepository { folder: name, is_nvidias, suite, keys: Vec::new() };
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
fn bare_machine(executor: &Executor, apt: &Apt, workspace: &Workspace, plan: &Plan) -> Result<Vec<String>> {
    let (session, status) = (&executor.session, workspace.path("status"));
    let pins = workspace.pins(&session.host, executor.catalog, plan, false)?;
    let options = [words!["-o", format!("Dir::State::status={}", status.display())], pins].concat();
    fs_err::write(&status, "")?;
    let offered: BTreeSet<String> = session
        .ask(&apt.command("apt-cache", [options.clone(), words!["pkgnames"]].concat()))?
        .or_fail()?
        .lines
        .into_iter()
        .collect();
    let local = installed::versions(&session.host, Manager::Apt)?
        .into_iter()
        .filter(|(name, _)| !offered.contains(name) && !name.contains("cud") && !name.contains("nvidia"));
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
    let query = Query { with_closure: true, ignores_locks: true, ..query.after(executor.catalog, plan).of(everything) };
    let answer = query.ask(&executor.session)?;
    let (mut files, mut repositories) = (answer.resolution()?.files, Vec::new());
    if let Some(release) = answer.release_file.as_ref() {
        fs_err::copy(release, folder.join(bundle::EPEL_RELEASE))?;
    }
    for (id, cached) in &answer.repositories {
        let (name, is_nvidias) = (format!("packages/{}", repositories.len()), *id == query.required);
        if !is_nvidias && files.iter().all(|file| file.repository != *id) {
            continue;
        }
        for entry in fs_err::read_dir(cached.cache.join("repodata"))? {
            let entry = entry?;
            fs_err::copy(
                entry.path(),
                place(&folder.join(&name), &format!("repodata/{}", entry.file_name().display()))?,
            )?;
        }
        for file in files.iter_mut().filter(|file| file.repository == *id) {
            file.target = place(&folder.join(&name), &file.location)?;
        }
        repositories.push(BundledRepository {
            folder: name,
            is_nvidias,
            suite: String::new(),
            keys: if is_nvidias { Vec::new() } else { cached.keys.clone() },
        });
    }
    Ok((repositories, files))
}

/// Where a path from an address goes under `root`: decoded, unable to climb, and with its folder made.
fn place(root: &Path, path: &str) -> Result<PathBuf> {
    let decoded = url::Url::parse(&format!("file:///{}", path.trim_start_matches('/')))
        .ok()
        .and_then(|url| url.to_file_path().ok());
    let decoded = decoded.filter(|path| path.components().all(|part| part != std::path::Component::ParentDir));
    let target = root.join(
        decoded
            .as_ref()
            .and_then(|path| path.strip_prefix("/").ok())
            .ok_or_else(|| Error::refused(format!("the index has a strange path: {path}")))?,
    );
    fs_err::create_dir_all(target.parent().unwrap_or(root))?;
    Ok(target)
}
