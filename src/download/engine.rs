//! The connections. Each claims a range, transfers it, and settles what that means for its file.

use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::CONTENT_RANGE;

use super::http::{BACK_OFF, Client, MAX_CONNECTIONS};
use super::partial::{BLOCK, Partial};
use super::{NetworkFault, Remote};
use crate::base::host::Host;
use crate::session::POLL;

/// Ranges are sized to take about this long. Each is read to its end, so no byte is fetched twice.
const RANGE_TIME: Duration = Duration::from_secs(2);
const MIN_RANGE: u64 = 512 << 10;

/// A file that is finished with, and the cause if it failed.
pub type Attempt = (Remote, Result<(), NetworkFault>);

enum FailedDownload {
    /// Another try may work.
    Temporary(NetworkFault),
    Permanent(NetworkFault),
}

impl FailedDownload {
    fn temporary(cause: impl Into<NetworkFault>) -> Self {
        Self::Temporary(cause.into())
    }

    fn of_status(status: StatusCode) -> Self {
        if [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status) {
            Self::Temporary(NetworkFault::Status(status))
        } else if status.is_client_error() {
            Self::Permanent(NetworkFault::Status(status))
        } else {
            Self::Temporary(NetworkFault::UnexpectedStatus(status))
        }
    }
}

struct Download {
    remote: Remote,
    partial: Mutex<Partial>,
}

impl Download {
    fn resume(host: &Host, remote: &Remote, cache: &Path) -> Self {
        let path = remote.cached_in(cache).with_extension("part");
        Self {
            remote: remote.clone(),
            partial: Partial::resume(host, &path, remote.size).into(),
        }
    }

    fn partial(&self) -> MutexGuard<'_, Partial> {
        self.partial.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Engine {
    client: Client,
    cache: PathBuf,
    files: Vec<Download>,
    /// Zero ends the connections.
    allowed: AtomicUsize,
    received: AtomicU64,
    outcomes: mpsc::Sender<Attempt>,
}

impl Engine {
    /// Works through `files` in their order, on one connection until more are allowed.
    pub fn start(
        host: &Host,
        client: &Client,
        files: &[&Remote],
        cache: &Path,
    ) -> (Arc<Self>, mpsc::Receiver<Attempt>) {
        let (sender, outcomes) = mpsc::channel();
        let engine = Arc::new(Self {
            client: client.clone(),
            cache: cache.into(),
            files: files
                .iter()
                .map(|file| Download::resume(host, file, cache))
                .collect(),
            allowed: 1.into(),
            received: 0.into(),
            outcomes: sender,
        });
        // Never joined: one may sit in a stalled read, and Ctrl-C must not wait for it.
        for connection in 0..MAX_CONNECTIONS {
            let engine = engine.clone();
            std::thread::spawn(move || engine.serve(connection));
        }
        (engine, outcomes)
    }

    pub fn allow(&self, connections: usize) {
        self.allowed.store(connections, Ordering::Relaxed);
    }

    pub fn stop(&self) {
        self.allow(0);
        self.save();
    }

    pub fn received(&self) -> u64 {
        self.received.load(Ordering::Relaxed)
    }

    pub fn missing(&self) -> u64 {
        self.files.iter().map(|file| file.partial().missing()).sum()
    }

    /// Notes each file's gaps on disk, for a later run to resume from.
    pub fn save(&self) {
        for file in &self.files {
            file.partial().save();
        }
    }

    fn serve(&self, connection: usize) {
        // An earlier run may have been stopped after the last byte.
        if connection == 0 {
            for file in &self.files {
                self.settle(file, connection, Ok(()));
            }
        }
        let mut length = MIN_RANGE;
        while self.is_running() {
            let Some((file, range)) = self.claim(connection, length) else {
                std::thread::sleep(POLL / 5);
                continue;
            };
            let start = Instant::now();
            let result = self.transfer(file, &range, connection);
            let speedup = RANGE_TIME.div_duration_f64(start.elapsed());
            let fitting_length = (range.end - range.start) as f64 * speedup;
            length = (fitting_length as u64).clamp(MIN_RANGE, length.saturating_mul(4));
            self.settle(file, connection, result);
        }
    }

    /// Ranges shrink towards the end, so that the connections finish together.
    fn claim(&self, connection: usize, length: u64) -> Option<(&Download, Range<u64>)> {
        if connection >= self.allowed.load(Ordering::Relaxed) {
            return None;
        }
        let share = self.missing() / (2 * MAX_CONNECTIONS as u64);
        let length = length.min(share).max(MIN_RANGE);
        self.files
            .iter()
            .find_map(|file| Some((file, file.partial().claim(connection, length)?)))
    }

    fn transfer(
        &self,
        file: &Download,
        range: &Range<u64>,
        connection: usize,
    ) -> Result<(), FailedDownload> {
        let mut body = self.request(file, range, connection)?;
        let mut buffer = [0; BLOCK];
        while self.is_running() {
            let length = body.read(&mut buffer).map_err(FailedDownload::temporary)?;
            if length == 0 {
                return Err(FailedDownload::Temporary(NetworkFault::CutShort));
            }
            self.received.fetch_add(length as u64, Ordering::Relaxed);
            let wants_more = file
                .partial()
                .fill(connection, &buffer[..length])
                .map_err(|error| FailedDownload::Permanent(error.into()))?;
            if !wants_more {
                break;
            }
        }
        Ok(())
    }

    /// Returns the file's bytes from the start of `range`.
    fn request(
        &self,
        file: &Download,
        range: &Range<u64>,
        connection: usize,
    ) -> Result<Response, FailedDownload> {
        let mut response = self
            .client
            .get(&file.remote.url, Some(range))
            .map_err(FailedDownload::Temporary)?;
        if is_part_from(&response, range.start) {
            file.partial().accepts_ranges = true;
            return Ok(response);
        }
        if response.status() != StatusCode::OK {
            return Err(FailedDownload::of_status(response.status()));
        }
        // The server ignores ranges, and starts from the top.
        file.partial().widen(connection);
        let mut already_here = response.by_ref().take(range.start);
        io::copy(&mut already_here, &mut io::sink()).map_err(FailedDownload::temporary)?;
        Ok(response)
    }

    /// Announces the file's outcome, the one time that it gets one.
    fn settle(&self, file: &Download, connection: usize, result: Result<(), FailedDownload>) {
        let mut partial = file.partial();
        partial.release(connection);
        if partial.is_settled {
            return;
        }
        let outcome = match result {
            Ok(()) => self.finish_if_whole(&file.remote, &mut partial),
            Err(FailedDownload::Temporary(_)) if partial.failures < BACK_OFF.len() => {
                partial.back_off();
                None
            }
            Err(FailedDownload::Temporary(cause) | FailedDownload::Permanent(cause)) => {
                Some(Err(cause))
            }
        };
        if let Some(outcome) = outcome {
            partial.is_settled = true;
            let _ = self.outcomes.send((file.remote.clone(), outcome));
        }
    }

    /// `None` while there is more to fetch. A file with the wrong hash is fetched once more.
    fn finish_if_whole(
        &self,
        remote: &Remote,
        partial: &mut Partial,
    ) -> Option<Result<(), NetworkFault>> {
        if partial.missing() > 0 {
            return None;
        }
        match partial.finish(&remote.sha256, &remote.cached_in(&self.cache)) {
            Ok(true) => Some(Ok(())),
            Ok(false) if partial.was_corrupt => Some(Err(NetworkFault::WrongChecksum)),
            Ok(false) => {
                partial.was_corrupt = true;
                None
            }
            Err(error) => Some(Err(error.into())),
        }
    }

    fn is_running(&self) -> bool {
        self.allowed.load(Ordering::Relaxed) > 0
    }
}

fn is_part_from(response: &Response, start: u64) -> bool {
    let Some(range) = response.headers().get(CONTENT_RANGE) else {
        return false;
    };
    response.status() == StatusCode::PARTIAL_CONTENT
        && range
            .as_bytes()
            .starts_with(format!("bytes {start}-").as_bytes())
}
