//! Root copies a user's files into a folder of its own, checks them there, and makes sources of them.

use std::collections::BTreeSet;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use super::super::executor::Executor;
use super::installers;
use crate::apply::epel;
use crate::apply::manager::apt::Apt;
use crate::apply::manager::{disk_needs, require_space};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::paths::STAGE;
use crate::base::{openpgp, text};
use crate::catalog::Manager;
use crate::machine::Offline;
use crate::packages::{source_files, source_syntax};
use crate::session::Session;
use crate::steps::SigningKey;
use crate::stored::bundle::{
    BundledRepository, Manifest, {self},
};
use crate::words;

const COPY_AGAIN: &str = "copy the bundle again, or make a new one";

/// Does nothing the second time, so that it can run before the plan's first step.
pub fn stage(executor: &mut Executor, offline: &Offline, key: &SigningKey) -> Result<()> {
    if std::mem::replace(&mut executor.is_staged, true) {
        return Ok(());
    }
    executor.session.status("Copying and checking the files");
    let _ = std::fs::remove_dir_all(STAGE);
    // Copies of the machine's sources go there, and those can hold passwords.
    Host::default().own_folder(&Path::new(STAGE).join("sources"), 0o700)?;
    let staged = if offline.is_bundle {
        bundle(executor, &offline.paths[0], key)
    } else {
        installers::unpack(executor, &offline.paths)
    };
    if staged.is_err() {
        let _ = std::fs::remove_dir_all(STAGE);
    }
    staged
}

fn bundle(executor: &Executor, folder: &str, key: &SigningKey) -> Result<()> {
    let (session, manifest, files) = (
        &executor.session,
        Manifest::read(folder)?,
        Path::new(STAGE).join("files"),
    );
    copy_checked(session, Path::new(folder), &manifest, &files)?;
    let armoured = key
        .armoured
        .clone()
        .or(session.host.read(&format!("{STAGE}/files/{}", bundle::KEY)))
        .filter(|armoured| key.pin.accepts(armoured));
    let armoured = armoured.ok_or_else(|| {
        Error::refused(format!(
            "{} in the bundle is not NVIDIA's pinned signing key",
            bundle::KEY
        ))
        .hint("for a mirror's own key, name it with `--key FILE`")
    })?;
    let packages = || {
        manifest.files.iter().filter(|(path, _)| {
            path.starts_with("packages/") && (path.ends_with(".deb") || path.ends_with(".rpm"))
        })
    };
    let unsigned: Vec<&String> = match executor.manager {
        Manager::Apt => {
            let vouched = open_for_apt(executor, &manifest.repositories, &armoured)?;
            packages()
                .filter(|(_, sha256)| !vouched.contains(*sha256))
                .map(|(path, _)| path)
                .collect()
        }
        Manager::Dnf => {
            let keys = open_for_dnf(session, &manifest.repositories, &armoured)?;
            check_epel_release(executor, &files, &keys.concat())?;
            let checkable = |path: &&String| {
                manifest
                    .repositories
                    .iter()
                    .zip(&keys)
                    .any(|(repository, keys)| {
                        path.starts_with(&format!("{}/", repository.folder))
                            && keys.iter().all(|key| key.exists())
                    })
            };
            unsigned_rpms(
                session,
                packages().map(|(path, _)| path).filter(checkable).collect(),
                &keys.concat(),
            )?
        }
    };
    match unsigned.is_empty() {
        true => Ok(()),
        false => Err(Error::refused(format!(
            "no trusted signature covers these files of the bundle: {}",
            text::list(unsigned, "and")
        ))
        .hint(COPY_AGAIN)),
    }
}

fn copy_checked(session: &Session, folder: &Path, manifest: &Manifest, files: &Path) -> Result<()> {
    let size = |path: &String| {
        folder
            .join(path)
            .symlink_metadata()
            .ok()
            .filter(|found| found.is_file())
            .map(|found| found.len())
    };
    require_space(&disk_needs(
        &session.host,
        manifest
            .files
            .keys()
            .map(|path| (STAGE, size(path).unwrap_or(0))),
    ))?;
    let mut faults = Vec::new();
    for (path, sha256) in &manifest.files {
        session.check_cancelled()?;
        let copy = files.join(path);
        fs_err::create_dir_all(copy.parent().unwrap_or(files))?;
        let original = folder.join(path);
        let mut file = match Host::default().open_without_links(&original) {
            Ok(file) => file,
            Err(error) => {
                faults.push(format!("\n  {path} {}", why_unreadable(&original, &error)));
                continue;
            }
        };
        // A new file, so that it has root's owner and mode and not the original's.
        std::io::copy(&mut file, fs_err::File::create(&copy)?.file_mut())?;
        faults.extend(
            (Host::default().sha256_of(&copy)? != *sha256)
                .then(|| format!("\n  {path} was altered")),
        );
    }
    if faults.is_empty() {
        Ok(())
    } else {
        Err(Error::refused(format!("the bundle is damaged:{}", faults.concat())).hint(COPY_AGAIN))
    }
}

pub fn why_unreadable(path: &Path, error: &std::io::Error) -> String {
    if path.ancestors().any(Path::is_symlink) {
        "is reached through a link, which root does not follow".into()
    } else if error.kind() == std::io::ErrorKind::NotFound {
        "is missing".into()
    } else {
        format!("cannot be read: {error}")
    }
}

/// A bundle of release 0.1.0 has no copy of the key, so it is also looked for in the package and on the machine.
fn check_epel_release(executor: &Executor, files: &Path, machines_keys: &[PathBuf]) -> Result<()> {
    let package = files.join(bundle::EPEL_RELEASE);
    if !package.exists() {
        return Ok(());
    }
    let session = &executor.session;
    let pin = executor.catalog.epel_pin(
        executor
            .machine
            .supported_repository(executor.catalog)?
            .release
            .major(),
    );
    let key_files = [files.join(bundle::EPEL_KEY)]
        .into_iter()
        .chain(machines_keys.iter().cloned());
    let key = key_files
        .filter_map(|path| session.host.read(path.to_str()?))
        .chain(std::iter::once_with(|| epel::key_inside(session, &package)).flatten())
        .find(|key| pin.as_ref().is_some_and(|pin| pin.accepts(key)))
        .ok_or_else(|| {
            Error::refused(format!(
                "the bundle lacks EPEL's pinned key, so {} cannot be checked",
                bundle::EPEL_RELEASE
            ))
            .hint(COPY_AGAIN)
        })?;
    epel::require_signature(
        session,
        &package,
        &key,
        &format!("{} in the bundle", bundle::EPEL_RELEASE),
    )
}

/// Has apt check each index, and returns the SHA-256 of every package that those list.
fn open_for_apt(
    executor: &Executor,
    repositories: &[BundledRepository],
    armoured: &str,
) -> Result<BTreeSet<String>> {
    let (session, host) = (&executor.session, &executor.session.host);
    let apt = Apt::in_folder(STAGE.as_ref())?;
    fs_err::write(
        format!("{STAGE}/nvidia.gpg"),
        openpgp::dearmor(armoured).unwrap_or_default(),
    )?;
    // The distribution's indexes are checked with the keys that this machine already trusts, never with the bundle's.
    let entries = source_files::apt_files(host)
        .into_iter()
        .flat_map(|path| source_syntax::apt_entries(&path, &host.read(&path).unwrap_or_default()));
    let named: Vec<String> = entries.filter_map(|entry| entry.signed_by).collect();
    let paths: BTreeSet<String> = named
        .iter()
        .flat_map(|paths| paths.split([',', ' ', '\n']))
        .filter(|path| path.starts_with('/'))
        .map(String::from)
        .chain(source_files::shared_keyrings(host))
        .collect();
    let keyrings = paths
        .iter()
        .filter_map(|path| host.bytes(path).ok())
        .chain(named.iter().cloned().map(String::into_bytes));
    let binary = keyrings
        .map(|keyring| openpgp::dearmor(&String::from_utf8_lossy(&keyring)).unwrap_or(keyring))
        .filter(|keyring| !openpgp::fingerprints(keyring).is_empty());
    fs_err::write(
        format!("{STAGE}/machine.gpg"),
        binary.collect::<Vec<_>>().concat(),
    )?;

    let arch = if executor.machine.system.arch == crate::machine::Arch::Aarch64 {
        "arm64"
    } else {
        "amd64"
    };
    let entry = |BundledRepository {
                     folder,
                     is_nvidias,
                     suite,
                     ..
                 }: &BundledRepository| {
        let keyring = if *is_nvidias { "nvidia" } else { "machine" };
        format!(
            "deb [signed-by={STAGE}/{keyring}.gpg arch={arch} target=Packages by-hash=no check-valid-until=no] file:{STAGE}/files/{folder}/ {suite}\n"
        )
    };
    let (path, list) = (
        format!("{STAGE}/sources/bundle.list"),
        repositories.iter().map(entry).collect::<String>(),
    );
    // `file:` would pass a plain index off as the compressed one, and `copy:` would copy every package once more.
    fs_err::write(&path, list.replace("] file:", "] copy:"))?;
    let updated = session.ask(&apt.command("apt-get", words!["update"]))?;
    fs_err::write(&path, list)?;
    if !updated.succeeded {
        return Err(Error::refused(format!(
            "an index in the bundle does not match its signature:{}",
            updated.complaint()
        ))
        .hint(COPY_AGAIN));
    }
    let mut vouched = BTreeSet::new();
    for list in host
        .list(&format!("{STAGE}/lists"))
        .into_iter()
        .filter(|name| name.ends_with("Packages"))
    {
        let lines = std::io::BufReader::new(fs_err::File::open(format!("{STAGE}/lists/{list}"))?)
            .split(b'\n')
            .map_while(std::io::Result::ok);
        vouched.extend(lines.filter_map(|line| {
            Some(String::from_utf8_lossy(line.strip_prefix(b"SHA256: ")?).into_owned())
        }));
    }
    Ok(vouched)
}

/// Writes the sources, and returns each one's key files.
fn open_for_dnf(
    session: &Session,
    repositories: &[BundledRepository],
    armoured: &str,
) -> Result<Vec<Vec<PathBuf>>> {
    let host = &session.host;
    fs_err::write(format!("{STAGE}/nvidia.pub"), armoured)?;
    let configured: String = source_files::dnf_files(host)
        .iter()
        .filter_map(|path| host.read(path))
        .collect();
    let is_machines = |key: &&String| {
        !key.contains("..")
            && !key.contains(char::is_whitespace)
            && (key.starts_with("file:///etc/pki/")
                || (key.starts_with("file://") && configured.contains(*key)))
    };
    let keys_of = |repository: &BundledRepository| match repository.is_nvidias {
        true => vec![format!("file://{STAGE}/nvidia.pub")],
        false => repository
            .keys
            .iter()
            .filter(is_machines)
            .cloned()
            .collect(),
    };
    let sections = repositories.iter().enumerate().map(|(number, repository)| {
        dnf_section(
            number,
            &format!("{STAGE}/files/{}", repository.folder),
            &keys_of(repository),
        )
    });
    fs_err::write(
        format!("{STAGE}/sources/bundle.repo"),
        sections.collect::<String>(),
    )?;
    Ok(repositories
        .iter()
        .map(|repository| {
            keys_of(repository)
                .iter()
                .map(|key| key.trim_start_matches("file://").into())
                .collect()
        })
        .collect())
}

pub fn dnf_section(number: usize, folder: &str, keys: &[String]) -> String {
    format!(
        "[cuda-wizard-{number}]\nname=cuda-wizard-{number}\nbaseurl=file://{folder}\ngpgcheck=1\ngpgkey={}\nmetadata_expire=0\n\n",
        keys.join(" ")
    )
}

/// Checks them against a private rpm database, so that the machine's own gains no key yet.
fn unsigned_rpms<'a>(
    session: &Session,
    paths: Vec<&'a String>,
    keys: &[PathBuf],
) -> Result<Vec<&'a String>> {
    let rpmkeys = |arguments: Vec<String>| {
        session.ask(
            &[
                words!["rpmkeys", "--dbpath", format!("{STAGE}/rpmdb")],
                arguments,
            ]
            .concat(),
        )
    };
    for key in keys.iter().filter(|key| key.exists()) {
        rpmkeys(words!["--import", key.display()])?;
    }
    let in_stage = |path: &String| format!("{STAGE}/files/{path}");
    let checked = rpmkeys(
        ["--checksig".into()]
            .into_iter()
            .chain(paths.iter().copied().map(in_stage))
            .collect(),
    )?
    .lines;
    Ok(paths
        .into_iter()
        .filter(|path| !checked.contains(&format!("{}: digests signatures OK", in_stage(path))))
        .collect())
}
