//! Installing from NVIDIA's archives: unpack each while the rest download, then move the files into place.

mod extract;
mod manifest;
mod remove;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};

pub use manifest::is_unlisted;
use manifest::{Component, components};
pub use remove::remove;

use super::folder::{
    Change, WorkFolder, {self},
};
use super::manager::disk_needs;
use crate::base::error::{Error, Result};
use crate::download;
use crate::download::Remote;
use crate::download::http::{Client, unreachable};
use crate::session::{Event, Resolved, Session};
use crate::steps::Archives;
use crate::stored::listing::{
    Name, {self},
};
use crate::stored::receipt::{
    Receipt, {self},
};

/// Manifests give no unpacked size; this is about the ratio of NVIDIA's packages.
const UNPACKED_PER_10_BYTES: u64 = 25;
/// Each holds an xz dictionary, so their number bounds the memory.
const MAX_UNPACKERS: usize = 3;

pub fn describe(
    session: &Session,
    client: &Client,
    archives: &Archives,
    resolved: &mut Resolved,
) -> Result<()> {
    if is_in_place(session, archives)? {
        return Ok(());
    }
    let components = components(session, client, archives)?;
    let bytes: u64 = components.iter().map(|component| component.file.size).sum();
    resolved.packages.extend(
        components
            .into_iter()
            .map(|component| (component.name, component.version)),
    );
    resolved.download_bytes += bytes;
    let needed = bytes + bytes / 10 * UNPACKED_PER_10_BYTES;
    resolved.disk.extend(disk_needs(
        &session.host,
        [(archives.folder.as_str(), needed)],
    ));
    Ok(())
}

pub fn install(session: &Session, client: &Client, archives: &Archives) -> Result<()> {
    let root = session.host.path(&archives.folder);
    if is_in_place(session, archives)? {
        let _locks = folder::lock(&root)?;
        return folder::remove_leftovers(&root);
    }
    let components = components(session, client, archives)?;
    let work = WorkFolder::open(&root)?;
    let result = fetch_and_unpack(
        session,
        client,
        &components,
        &work,
        archives.contents.with_static,
    )
    .and_then(|()| move_into_place(session, archives, &work));
    work.close(result)
}

/// Also refuses, before any download, what is already known to be in the way.
fn is_in_place(
    session: &Session,
    Archives {
        folder, contents, ..
    }: &Archives,
) -> Result<bool> {
    let Some(receipt) = receipt::read_for_writing(&session.host, folder)? else {
        return Ok(false);
    };
    let held = receipt.held(&session.host, folder)?;
    if let Some(edited) = held.edited.first()
        && held.contents.toolkit != contents.toolkit
    {
        return Err(Change::would_lose(folder.as_ref(), edited));
    }
    Ok(held.contents == *contents && held.is_whole())
}

fn move_into_place(
    session: &Session,
    Archives {
        folder, contents, ..
    }: &Archives,
    work: &WorkFolder,
) -> Result<()> {
    // nvcc and CMake look in lib64.
    if work.tree.join("lib64").symlink_metadata().is_err() {
        fs_err::os::unix::fs::symlink("lib", work.tree.join("lib64"))?;
    }
    session.status("Checking the files");
    let mut files = listing::of_folder(&work.tree)?;
    if files.remove(&Name(receipt::NAME.into())).is_some() {
        fs_err::remove_file(work.tree.join(receipt::NAME))?;
    }

    let old = Receipt::read(&session.host, folder)?;
    let mut claims = receipt::claims(&session.host, folder, old.as_ref())?;
    if old
        .as_ref()
        .is_some_and(|old| old.format == 1 && old.contents == *contents)
    {
        // The same archives give the hashes that this record lacks.
        claims.unhashed.clear();
        claims.add(files.clone());
    }
    let change = Change::new(work, &claims, &files)?;
    let receipt = Receipt {
        format: receipt::FORMAT.newest,
        contents: contents.clone(),
        made_folder: old.map_or(work.is_beside(), |old| old.made_folder),
        files: files.clone(),
        edits: listing::of_files(&claims.root, change.kept_edits.iter().cloned())?,
        unhashed: BTreeSet::new(),
    };
    session.check_cancelled()?;
    change.apply(&serde_json::to_vec_pretty(&receipt)?)?;
    for name in &change.kept_edits {
        session.note(format!("Kept {folder}/{name}: it was edited since."));
    }
    Ok(())
}

fn fetch_and_unpack(
    session: &Session,
    client: &Client,
    components: &[Component],
    WorkFolder {
        downloads: cache,
        tree,
        ..
    }: &WorkFolder,
    with_static: bool,
) -> Result<()> {
    let (sender, ready) = mpsc::channel::<&Component>();
    let (ready, unpacked) = (Mutex::new(ready), AtomicUsize::new(0));
    let next = || ready.lock().unwrap_or_else(PoisonError::into_inner).recv();
    let unpacker = || -> Result<()> {
        while let Ok(component) = next() {
            extract::extract(session, component, cache, tree, with_static)?;
            let (done, message) = (
                unpacked.fetch_add(1, Ordering::Relaxed) + 1,
                format!("Unpacked {}", component.name),
            );
            session.emit(Event::Packages {
                done,
                total: components.len(),
                message,
            });
        }
        Ok(())
    };
    let on_ready = move |file: &Remote| {
        for component in components
            .iter()
            .filter(|component| component.file.url == file.url)
        {
            let _ = sender.send(component);
        }
    };
    let files: Vec<Remote> = components
        .iter()
        .map(|component| component.file.clone())
        .collect();
    let count = std::thread::available_parallelism()
        .map_or(2, usize::from)
        .min(MAX_UNPACKERS);
    std::thread::scope(|scope| {
        let unpackers: Vec<_> = (0..count).map(|_| scope.spawn(unpacker)).collect();
        let failures = download::fetch(session, client, &files, cache, on_ready);
        for unpacker in unpackers {
            unpacker
                .join()
                .map_err(|_| Error::failed("unpacking crashed"))??;
        }
        failures?
            .first()
            .map_or(Ok(()), |(url, cause)| Err(unreachable(url, cause)))
    })
}
