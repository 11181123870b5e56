//! The connections. Each claims a range, transfers it, and settles what that means for its file.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use ureq::http::StatusCode;
use ureq::http::header::CONTENT_RANGE;

use super::Remote;
use super::partial::{Gap, Partial};
use crate::download::http::{BACK_OFF, BLOCK, Client, MAX_CONNECTIONS, cause};
use crate::session::POLL;

/// Ranges are sized to take about this long. Each is read to its end, so no byte is fetched twice.
const RANGE_TIME: Duration = Duration::from_secs(2);
const MIN_RANGE: u64 = 512 << 10;

/// A file that is finished with, and the cause if it failed.
pub type Settled = (Remote, Result<(), String>);

enum Trouble {
    Passing(String),
    Lasting(String),
}

pub struct Engine {
    client: Client,
    cache: PathBuf,
    files: Vec<(Remote, Mutex<Partial>)>,
    /// Zero ends the connections.
    allowed: AtomicUsize,
    received: AtomicU64,
    settled: mpsc::Sender<Settled>,
}

impl Engine {
    /// Works through `files` in their order, on one connection until more are allowed.
    pub fn start(
        client: &Client,
        files: &[&Remote],
        cache: &Path,
    ) -> (Arc<Self>, mpsc::Receiver<Settled>) {
        let resume = |file: &Remote| {
            Partial::resume(&file.cached_in(cache).with_extension("part"), file.size)
        };
        let (sender, settled) = mpsc::channel();
        let engine = Arc::new(Self {
            client: client.clone(),
            cache: cache.into(),
            files: files
                .iter()
                .map(|&file| (file.clone(), resume(file).into()))
                .collect(),
            allowed: 1.into(),
            received: 0.into(),
            settled: sender,
        });
        // Never joined: one may sit in a stalled read, and Ctrl-C must not wait for it.
        for connection in 0..MAX_CONNECTIONS {
            let engine = engine.clone();
            std::thread::spawn(move || engine.serve(connection));
        }
        (engine, settled)
    }

    pub fn allow(&self, connections: usize) {
        self.allowed.store(connections, Ordering::Relaxed);
    }

    pub fn received(&self) -> u64 {
        self.received.load(Ordering::Relaxed)
    }

    pub fn missing(&self) -> u64 {
        (0..self.files.len())
            .map(|index| self.partial(index).missing())
            .sum()
    }

    /// Notes each file's gaps on disk, for a later run to resume from.
    pub fn save(&self) {
        (0..self.files.len()).for_each(|index| self.partial(index).save());
    }

    fn serve(&self, connection: usize) {
        // An earlier run may have been stopped after the last byte.
        if connection == 0 {
            (0..self.files.len()).for_each(|index| self.settle(index, connection, Ok(())));
        }
        let mut length = MIN_RANGE;
        while self.is_running() {
            let Some((index, gap)) = self.claim(connection, length) else {
                std::thread::sleep(POLL / 5);
                continue;
            };
            let start = Instant::now();
            let result = self.transfer(index, gap, connection);
            let in_time =
                (gap.end - gap.start) as f64 * RANGE_TIME.div_duration_f64(start.elapsed());
            length = (in_time as u64).clamp(MIN_RANGE, length.saturating_mul(4));
            self.settle(index, connection, result);
        }
    }

    /// Ranges shrink towards the end, so that the connections finish together.
    fn claim(&self, connection: usize, length: u64) -> Option<(usize, Gap)> {
        if connection >= self.allowed.load(Ordering::Relaxed) {
            return None;
        }
        let share = self.missing() / (2 * MAX_CONNECTIONS as u64);
        let length = length.min(share).max(MIN_RANGE);
        (0..self.files.len())
            .find_map(|index| Some((index, self.partial(index).claim(connection, length)?)))
    }

    fn transfer(&self, index: usize, gap: Gap, connection: usize) -> Result<(), Trouble> {
        let mut body = self.request(index, gap, connection)?;
        let mut buffer = [0; BLOCK];
        while self.is_running() {
            let length = body
                .read(&mut buffer)
                .map_err(|error| Trouble::Passing(cause(error)))?;
            if length == 0 {
                return Err(Trouble::Passing("the server cut the file short".into()));
            }
            self.received.fetch_add(length as u64, Ordering::Relaxed);
            let mut partial = self.partial(index);
            // Only real progress earns more tries: a server without ranges may fail at the same place every time.
            if partial.accepts_ranges {
                partial.failures = 0;
            }
            if !partial
                .fill(connection, &buffer[..length])
                .map_err(|error| Trouble::Lasting(error.to_string()))?
            {
                break;
            }
        }
        Ok(())
    }

    /// Returns the file's bytes from the start of `gap`.
    fn request(&self, index: usize, gap: Gap, connection: usize) -> Result<impl Read, Trouble> {
        let url = &self.files[index].0.url;
        let (head, body) = self
            .client
            .get(url, Some((gap.start, gap.end - 1)))
            .map_err(Trouble::Passing)?
            .into_parts();
        let range = head
            .headers
            .get(CONTENT_RANGE)
            .and_then(|range| range.to_str().ok())
            .unwrap_or_default();
        let mut body = body.into_reader();
        match head.status {
            StatusCode::PARTIAL_CONTENT if range.starts_with(&format!("bytes {}-", gap.start)) => {
                self.partial(index).accepts_ranges = true;
            }
            // The server ignores ranges, and starts from the top.
            StatusCode::OK => {
                self.partial(index).widen(connection);
                let skipped =
                    std::io::copy(&mut body.by_ref().take(gap.start), &mut std::io::sink());
                skipped.map_err(|error| Trouble::Passing(cause(error)))?;
            }
            status @ (StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS) => {
                return Err(Trouble::Passing(status.to_string()));
            }
            status if status.is_client_error() => return Err(Trouble::Lasting(status.to_string())),
            status => return Err(Trouble::Passing(format!("unexpected answer: {status}"))),
        }
        Ok(body)
    }

    /// Announces the file's outcome, the one time that it gets one.
    fn settle(&self, index: usize, connection: usize, result: Result<(), Trouble>) {
        let (remote, mut partial) = (&self.files[index].0, self.partial(index));
        partial.release(connection);
        let outcome = match result {
            _ if partial.is_settled => return,
            Err(Trouble::Lasting(cause)) => Err(cause),
            Err(Trouble::Passing(cause)) if partial.failures >= BACK_OFF.len() => Err(cause),
            Err(Trouble::Passing(_)) => return partial.back_off(),
            Ok(()) if partial.missing() > 0 => return,
            Ok(()) => match partial.finish(&remote.sha256, &remote.cached_in(&self.cache)) {
                Ok(true) => Ok(()),
                Ok(false) if !std::mem::replace(&mut partial.was_corrupt, true) => return,
                Ok(false) => Err("its SHA-256 is not the published one, on two tries".into()),
                Err(error) => Err(error.to_string()),
            },
        };
        partial.is_settled = true;
        let _ = self.settled.send((remote.clone(), outcome));
    }

    fn partial(&self, index: usize) -> MutexGuard<'_, Partial> {
        self.files[index]
            .1
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn is_running(&self) -> bool {
        self.allowed.load(Ordering::Relaxed) > 0
    }
}
