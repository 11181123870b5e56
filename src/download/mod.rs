//! Downloading: resumable, hashed as it streams, and on as many connections as help.

mod cache;
mod engine;
pub mod http;
mod pace;
mod partial;

use std::cmp::Reverse;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use engine::Engine;
use pace::Pace;
use serde::Deserialize;

use super::session::Session;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::download::http::Client;
use crate::session::stall::Stall;
use crate::session::{Event, POLL, stall};

const REPORT_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Remote {
    pub url: String,
    pub size: u64,
    pub sha256: String,
    /// Where the package manager looks for it.
    pub target: PathBuf,
    /// dnf's repository, and the file's path within it.
    pub repository: String,
    pub location: String,
}

impl Remote {
    pub fn is_fetchable(&self) -> bool {
        self.url.starts_with("http")
            && self.size > 0
            && self.sha256.len() == 64
            && hex::decode(&self.sha256).is_ok()
    }

    pub fn is_in_place(&self) -> bool {
        self.target
            .metadata()
            .is_ok_and(|found| found.len() == self.size)
    }

    /// A file has this name only once it has been checked.
    pub fn cached_in(&self, cache: &Path) -> PathBuf {
        cache.join(&self.sha256)
    }

    /// Moves it from `cache` to its target, if it has arrived.
    pub fn deliver(&self, cache: &Path) -> Result<()> {
        let (cached, target) = (self.cached_in(cache), &self.target);
        if !cached.exists() {
            return Ok(());
        }
        fs_err::create_dir_all(target.parent().unwrap_or(target))?;
        // The two may be on different filesystems.
        if std::fs::rename(&cached, target).is_err() {
            fs_err::copy(&cached, target)?;
            fs_err::remove_file(&cached)?;
        }
        Ok(fs_err::set_permissions(
            target,
            std::fs::Permissions::from_mode(0o644),
        )?)
    }
}

/// Fetches `files` into `cache`, calling `on_ready` as each is checked. Returns the addresses that failed, with why.
pub fn fetch(
    session: &Session,
    client: &Client,
    files: &[Remote],
    cache: &Path,
    mut on_ready: impl FnMut(&Remote),
) -> Result<Vec<(String, String)>> {
    let total = files.iter().map(|file| file.size).sum();
    if files.is_empty() {
        return Ok(Vec::new());
    }
    // It may be a link to a larger disk. apt reads root's downloads as an unprivileged user.
    Host::default().own_folder(&cache.canonicalize().unwrap_or(cache.into()), 0o755)?;
    let mut left = Vec::new();
    for file in files {
        session.check_cancelled()?;
        if cache::keep_if_sound(&file.cached_in(cache), &file.sha256)? {
            on_ready(file);
        } else {
            left.push(file);
        }
    }
    // Largest first, so that no big file is left to run alone at the end.
    left.sort_by_key(|file| (Reverse(file.size), &file.sha256));
    left.dedup_by_key(|file| &file.sha256);
    if left.is_empty() {
        return Ok(Vec::new());
    }

    let (engine, settled) = Engine::start(client, &left, cache);
    let (mut pace, mut failures) = (Pace::default(), Vec::new());
    let mut stall = Stall::default();
    let mut next_report = Instant::now();
    // On a network that drops everything, each file's own tries would add up to hours.
    while !left.is_empty() && !session.is_cancelled() && !stall.is_reached(|| engine.received()) {
        if let Ok((file, outcome)) = settled.recv_timeout(POLL) {
            left.retain(|other| other.sha256 != file.sha256);
            match outcome {
                Ok(()) => {
                    cache::mark_sound(&file.cached_in(cache));
                    on_ready(&file);
                }
                Err(cause) => failures.push((file.url, cause)),
            }
        }
        engine.allow(pace.connections(Instant::now(), engine.received()));
        if Instant::now() >= next_report || left.is_empty() {
            next_report = Instant::now() + REPORT_EVERY;
            engine.save();
            session.emit(Event::Download {
                done: total - engine.missing(),
                total,
            });
        }
    }
    engine.allow(0);
    engine.save();
    session.check_cancelled()?;
    failures.extend(
        left.iter()
            .map(|file| (file.url.clone(), stall::CAUSE.into())),
    );
    Ok(failures)
}
