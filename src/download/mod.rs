//! Downloading: resumable, hashed as it streams, and on as many connections as help.

mod cache;
mod cause;
mod connection_count;
mod engine;
pub mod http;
mod partial;
mod remote;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

pub use cache::is_download;
pub use cause::{NetworkFault, connection_lost, unreachable};
use connection_count::ConnectionCount;
use engine::Engine;
pub use http::{Client, Login, NetworkSettings};
pub use remote::Remote;

use crate::base::error::Result;
use crate::base::host::Host;
use crate::session::stall::Stall;
use crate::session::{Event, POLL, Session};

const REPORT_EVERY: Duration = Duration::from_millis(100);

/// Fetches `files` into `cache` in their order, calling `on_ready` as each is checked. Returns the addresses that failed, with why.
pub fn fetch(
    session: &Session,
    client: &Client,
    files: &[Remote],
    cache: &Path,
    mut on_ready: impl FnMut(&Remote),
) -> Result<Vec<(String, NetworkFault)>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let host = &session.host;
    make_cache(host, cache)?;

    let mut missing = Vec::new();
    for file in files {
        session.check_cancelled()?;
        if cache::keep_if_intact(host, &file.cached_in(cache), &file.sha256)? {
            on_ready(file);
        } else {
            missing.push(file);
        }
    }
    if missing.is_empty() {
        return Ok(Vec::new());
    }
    let mut seen = BTreeSet::new();
    missing.retain(|file| seen.insert(&file.sha256));

    let total = files.iter().map(|file| file.size).sum();
    fetch_missing(session, client, missing, cache, total, on_ready)
}

/// The cache may be a link to a larger disk. apt reads root's downloads as an unprivileged user.
pub fn make_cache(host: &Host, cache: &Path) -> Result<()> {
    host.own_folder(host.canonicalize(cache).unwrap_or(cache.into()), 0o755)
}

/// `total` is the size that progress is reported against.
fn fetch_missing(
    session: &Session,
    client: &Client,
    mut missing: Vec<&Remote>,
    cache: &Path,
    total: u64,
    mut on_ready: impl FnMut(&Remote),
) -> Result<Vec<(String, NetworkFault)>> {
    let (engine, outcomes) = Engine::start(&session.host, client, &missing, cache);
    let mut connection_count = ConnectionCount::default();
    let mut stall = Stall::default();
    let mut next_report = Instant::now();
    let mut failures = Vec::new();
    while !missing.is_empty() && !session.is_cancelled() {
        // On a network that drops everything, each file's own tries would add up to hours.
        if stall.is_reached(|| engine.received()) {
            break;
        }
        if let Ok((file, outcome)) = outcomes.recv_timeout(POLL) {
            missing.retain(|other| other.sha256 != file.sha256);
            match outcome {
                Ok(()) => {
                    cache::mark_intact(&session.host, &file.cached_in(cache));
                    on_ready(&file);
                }
                Err(cause) => failures.push((file.url, cause)),
            }
        }
        engine.allow(connection_count.update(Instant::now(), engine.received()));
        if Instant::now() >= next_report || missing.is_empty() {
            next_report = Instant::now() + REPORT_EVERY;
            engine.save();
            let done = total - engine.missing();
            session.emit(Event::Download { done, total });
        }
    }
    engine.stop();
    session.check_cancelled()?;
    for file in missing {
        failures.push((file.url.clone(), NetworkFault::Stalled));
    }
    Ok(failures)
}
