//! NVIDIA's local installers. Each is a package that holds a signed repository; it is unpacked, never installed.

use std::os::fd::AsRawFd;
use std::path::Path;

use super::super::executor::Executor;
use super::stage::{dnf_section, why_unreadable};
use crate::apply::manager::apt::Apt;
use crate::apply::manager::{OwnSources, Workspace, disk_needs, require_space};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::paths::STAGE;
use crate::base::text::is_word;
use crate::catalog::Manager;
use crate::session::process::OnCancel;
use crate::steps::Plan;
use crate::words;

pub fn unpack(executor: &Executor, installers: &[String]) -> Result<()> {
    let (session, host, manager) = (&executor.session, &executor.session.host, executor.manager);
    require_space(&disk_needs(
        host,
        installers.iter().map(|path| {
            (
                STAGE,
                std::fs::metadata(path).map_or(0, |found| found.len()),
            )
        }),
    ))?;
    // What the toolkit needs from the distribution still comes from the machine's own sources.
    let own = Workspace::new(
        host,
        &Plan {
            manager,
            ..Plan::default()
        },
        None,
        OwnSources::WithoutNvidias,
    )?;
    for entry in fs_err::read_dir(own.sources())? {
        let entry = entry?;
        fs_err::copy(
            entry.path(),
            format!("{STAGE}/sources/{}", entry.file_name().display()),
        )?;
    }

    for (number, installer) in installers.iter().enumerate() {
        let root = format!("{STAGE}/installer-{number}");
        let damaged = |cause: &str| {
            Error::refused(format!("{installer} is not a whole local installer{cause}"))
                .hint("download it again")
        };
        fs_err::create_dir_all(&root)?;
        let file = Host::default()
            .open_without_links(installer)
            .map_err(|error| {
                Error::refused(format!(
                    "{installer} {}",
                    why_unreadable(installer.as_ref(), &error)
                ))
                .hint("name the installer's own file")
            })?;
        // The open file, since its name could be made a link in the meantime.
        let opened = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        let command = match manager {
            Manager::Apt => words!["dpkg-deb", "--extract", opened, root],
            Manager::Dnf => words![
                "rpm",
                "--root",
                root,
                "--install",
                "--nodeps",
                "--noscripts",
                "--noplugins",
                "--nosignature",
                opened
            ],
        };
        let unpacked = session.run(&command, OnCancel::Stop, |_| false)?;
        if !unpacked.succeeded {
            return Err(damaged(&format!(":{}", unpacked.complaint())));
        }
        let name = host
            .list(&format!("{root}/var"))
            .into_iter()
            .find(|name| name.contains("-repo-") && is_word(name));
        let folder = format!(
            "{root}/var/{}",
            name.ok_or_else(|| damaged(": it holds no repository"))?
        );
        if has_links(folder.as_ref())? {
            return Err(damaged(": its repository holds a link"));
        }
        let ending = if manager == Manager::Apt {
            "-keyring.gpg"
        } else {
            ".pub"
        };
        let key = host
            .list(&folder)
            .into_iter()
            .find(|name| name.ends_with(ending) && is_word(name))
            .ok_or_else(|| damaged(": it holds no key"))?;
        match manager {
            Manager::Apt => fs_err::write(
                format!("{STAGE}/sources/installer-{number}.list"),
                format!("deb [signed-by={folder}/{key}] file:{folder} /\n"),
            )?,
            Manager::Dnf => fs_err::write(
                format!("{STAGE}/sources/installer-{number}.repo"),
                dnf_section(number, &folder, &[format!("file://{folder}/{key}")]),
            )?,
        }
    }
    if manager == Manager::Apt {
        let apt = Apt::in_folder(STAGE.as_ref())?;
        Apt::copy_lists(host, STAGE.as_ref())?;
        apt.update(session, Some(STAGE))?;
    }
    Ok(())
}

fn has_links(repository: &Path) -> Result<bool> {
    if repository.ancestors().take(2).any(Path::is_symlink) {
        return Ok(true);
    }
    Ok(Host::default()
        .tree(repository, &[])?
        .files
        .iter()
        .any(|name| repository.join(name).is_symlink()))
}
