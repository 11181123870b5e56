//! Installing from NVIDIA's archives: unpack each while the rest download, then put the whole in place at once.

mod extract;
mod manifest;
mod remove;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};

use rustix::fs::{CWD, FlockOperation, RenameFlags, flock, renameat_with};

pub use manifest::components;
pub use remove::remove;

use super::download::{self, Remote};
use super::http::{Client, unreachable};
use super::manager::disk_needs;
use super::session::Session;
use super::{Event, Resolved};
use crate::base::error::{Error, Exit, Result};
use crate::plan::Archives;
use crate::stored::receipt::{self, Receipt};
use manifest::Component;

/// Manifests give no unpacked size; this is about the ratio of NVIDIA's packages.
const UNPACKED_PER_10_BYTES: u64 = 25;
/// Each holds an xz dictionary, so their number bounds the memory.
const MAX_UNPACKERS: usize = 3;

pub fn describe(session: &Session, client: &Client, archives: &Archives, resolved: &mut Resolved) -> Result<()> {
    let components = components(session, client, archives)?;
    let bytes: u64 = components.iter().map(|component| component.file.size).sum();
    resolved.packages.extend(components.into_iter().map(|component| (component.name, component.version)));
    resolved.download_bytes += bytes;
    let needed = bytes + bytes / 10 * UNPACKED_PER_10_BYTES;
    resolved.disk.extend(disk_needs(&session.host, [(archives.folder.as_str(), needed)]));
    Ok(())
}

pub fn install(session: &Session, client: &Client, archives: &Archives) -> Result<()> {
    let (host, components) = (&session.host, components(session, client, archives)?);
    receipt::require_ours_or_empty(host, &archives.folder)?;
    let scratch = Scratch::beside(&archives.folder)?;
    if let Err(error) = fetch_and_unpack(session, client, &components, &scratch, archives.contents.with_static) {
        // Downloads stay for the next run, unless they are what was refused.
        let _ = std::fs::remove_dir_all(if error.exit == Exit::Refused { &scratch.folder } else { &scratch.tree });
        return Err(error);
    }
    // nvcc and CMake look in lib64.
    if scratch.tree.join("lib64").symlink_metadata().is_err() {
        fs_err::os::unix::fs::symlink("lib", scratch.tree.join("lib64"))?;
    }
    let tree = scratch.tree.to_string_lossy();
    let files = receipt::files_under(host, &tree);
    let receipt = Receipt { format: receipt::FORMAT, contents: archives.contents.clone(), files };
    host.write(&format!("{tree}/{}", receipt::NAME), &serde_json::to_vec_pretty(&receipt)?)?;
    receipt::require_ours_or_empty(host, &archives.folder)?;
    scratch.replace(Path::new(&archives.folder))
}

fn fetch_and_unpack(
    session: &Session,
    client: &Client,
    components: &[Component],
    Scratch { cache, tree, .. }: &Scratch,
    with_static: bool,
) -> Result<()> {
    let (sender, ready) = mpsc::channel::<&Component>();
    let (ready, unpacked) = (Mutex::new(ready), AtomicUsize::new(0));
    let next = || ready.lock().unwrap_or_else(PoisonError::into_inner).recv();
    let unpacker = || -> Result<()> {
        while let Ok(component) = next() {
            extract::extract(session, component, cache, tree, with_static)?;
            let (done, message) =
                (unpacked.fetch_add(1, Ordering::Relaxed) + 1, format!("Unpacked {}", component.name));
            session.emit(Event::Packages { done, total: components.len(), message });
        }
        Ok(())
    };
    let on_ready = move |file: &Remote| {
        for component in components.iter().filter(|component| component.file.url == file.url) {
            let _ = sender.send(component);
        }
    };
    let files: Vec<Remote> = components.iter().map(|component| component.file.clone()).collect();
    let count = std::thread::available_parallelism().map_or(2, usize::from).min(MAX_UNPACKERS);
    std::thread::scope(|scope| {
        let unpackers: Vec<_> = (0..count).map(|_| scope.spawn(unpacker)).collect();
        let failures = download::fetch(session, client, &files, cache, on_ready);
        for unpacker in unpackers {
            unpacker.join().map_err(|_| Error::failed("unpacking crashed"))??;
        }
        failures?.first().map_or(Ok(()), |(url, cause)| Err(unreachable(url, cause)))
    })
}

/// Beside the target, so that the last step is a rename; and of a fixed name, so that a second run resumes.
struct Scratch {
    folder: PathBuf,
    cache: PathBuf,
    tree: PathBuf,
    _lock: fs_err::File,
}

impl Scratch {
    fn beside(target: &str) -> Result<Self> {
        let name = Path::new(target).file_name().unwrap_or_default();
        let folder = Path::new(target).with_file_name(format!(".{}.cuda-wizard", name.display()));
        let (cache, tree) = (folder.join("downloads"), folder.join("tree"));
        fs_err::create_dir_all(&cache).map_err(|error| {
            Error::refused(error.to_string()).hint("choose a prefix whose parent folder you can write to")
        })?;
        let lock = fs_err::File::open(&folder)?;
        flock(lock.file(), FlockOperation::NonBlockingLockExclusive).map_err(|_| {
            Error::failed(format!("another cuda-wizard is already installing into {target}")).hint("let it finish")
        })?;
        if tree.exists() {
            fs_err::remove_dir_all(&tree)?;
        }
        fs_err::create_dir(&tree)?;
        Ok(Self { folder, cache, tree, _lock: lock })
    }

    fn replace(&self, target: &Path) -> Result<()> {
        let is_moved = fs_err::rename(&self.tree, target).is_ok()
            || renameat_with(CWD, &self.tree, CWD, target, RenameFlags::EXCHANGE).is_ok();
        // Network filesystems cannot exchange two folders, so there the old one steps aside first.
        if !is_moved {
            fs_err::rename(target, self.folder.join("old"))?;
            fs_err::rename(&self.tree, target)?;
        }
        Ok(fs_err::remove_dir_all(&self.folder)?)
    }
}
