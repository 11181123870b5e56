//! Unpacking each archive as soon as it has arrived, a few at a time.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, PoisonError};

use super::bundled::Bundle;
use super::extract::extract;
use super::manifest::{self, ManifestEntry};
use crate::apply::folder::WorkFolder;
use crate::base::error::{Error, Result};
use crate::download::{self, Client, Remote, unreachable};
use crate::machine::ArchiveContents;
use crate::session::{Event, Session};
use crate::steps::Archives;

/// Each holds an xz dictionary, so their number bounds the memory.
const MAX_THREADS: usize = 6;

pub fn while_fetching(
    session: &Session,
    client: &Client,
    components: &[ManifestEntry],
    archives: &Archives,
    work: &WorkFolder,
) -> Result<()> {
    let bundle = Bundle::of(archives)?;
    let (sender, arrived) = mpsc::channel();
    let queue = Queue {
        arrived: arrived.into(),
        unpacked: 0.into(),
        total: components.len(),
    };
    let on_ready = move |file: &Remote| {
        for component in components {
            if component.file.url == file.url {
                let _ = sender.send(component);
            }
        }
    };
    let mut files = manifest::files(components);
    // So that no large archive is left to be unpacked alone at the end.
    files.sort_by_key(|file| std::cmp::Reverse(file.size));
    let cores = std::thread::available_parallelism().map_or(2, usize::from);
    let failures = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores.min(MAX_THREADS))
            .map(|_| scope.spawn(|| queue.unpack_all(session, &archives.contents, work)))
            .collect();
        let fetched = match bundle {
            Some(bundle) => bundle
                .copy(session, &files, &work.downloads, on_ready)
                .map(|()| Vec::new()),
            None => download::fetch(session, client, &files, &work.downloads, on_ready),
        };
        for thread in threads {
            thread
                .join()
                .map_err(|_| Error::failed("unpacking crashed"))??;
        }
        fetched
    })?;
    match failures.first() {
        Some((url, cause)) => Err(unreachable(url, cause)),
        None => Ok(()),
    }
}

struct Queue<'a> {
    arrived: Mutex<Receiver<&'a ManifestEntry>>,
    /// A lock, so that the counts are announced in their order.
    unpacked: Mutex<usize>,
    total: usize,
}

impl<'a> Queue<'a> {
    fn unpack_all(
        &self,
        session: &Session,
        contents: &ArchiveContents,
        work: &WorkFolder,
    ) -> Result<()> {
        while let Some(component) = self.next() {
            extract(session, component, contents, work)?;
            let mut unpacked = self.unpacked.lock().unwrap_or_else(PoisonError::into_inner);
            *unpacked += 1;
            session.emit(Event::Packages {
                done: *unpacked,
                total: self.total,
                message: format!("Unpacked {}", component.name),
            });
        }
        Ok(())
    }

    /// `None` once the downloads have ended.
    fn next(&self) -> Option<&'a ManifestEntry> {
        let arrived = self.arrived.lock().unwrap_or_else(PoisonError::into_inner);
        arrived.recv().ok()
    }
}
