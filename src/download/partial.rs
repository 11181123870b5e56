//! One file on its way: which byte ranges are missing, and the hash of all that has arrived in order.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Instant;

use sha2::{Digest, Sha256};

use super::http::BACK_OFF;
use crate::base::host::Host;

/// What is read and hashed at a time.
pub const BLOCK: usize = 64 << 10;

#[derive(Clone, Copy)]
struct Gap {
    start: u64,
    end: u64,
    /// The connection that is filling it.
    owner: Option<usize>,
}

impl Gap {
    fn free(start: u64, end: u64) -> Self {
        Self {
            start,
            end,
            owner: None,
        }
    }
}

pub struct Partial {
    host: Host,
    path: PathBuf,
    size: u64,
    file: Option<File>,
    gaps: Vec<Gap>,
    hasher: Sha256,
    hashed: u64,
    pub accepts_ranges: bool,
    pub failures: usize,
    retry_at: Instant,
    pub was_corrupt: bool,
    pub is_settled: bool,
}

impl Partial {
    /// Picks up where an earlier run left `path`. If the note of its gaps is wrong, the hash will tell.
    pub fn resume(host: &Host, path: &Path, size: u64) -> Self {
        remove_if_linked(host, path);
        remove_if_linked(host, &note_of(path));
        Self {
            host: host.clone(),
            path: path.into(),
            size,
            file: None,
            gaps: noted_gaps(host, path, size).unwrap_or(vec![Gap::free(0, size)]),
            hasher: Sha256::new(),
            hashed: 0,
            accepts_ranges: false,
            failures: 0,
            retry_at: Instant::now(),
            was_corrupt: false,
            is_settled: false,
        }
    }

    pub fn missing(&self) -> u64 {
        self.gaps.iter().map(|gap| gap.end - gap.start).sum()
    }

    pub fn save(&self) {
        if self.file.is_none() {
            return;
        }
        let ranges: Vec<(u64, u64)> = self.gaps.iter().map(|gap| (gap.start, gap.end)).collect();
        let note = serde_json::json!(ranges).to_string();
        let _ = self.host.write_in_place(note_of(&self.path), note);
    }

    /// Takes up to `length` of the first free gap. A second connection joins only once ranges are known to work.
    pub fn claim(&mut self, connection: usize, length: u64) -> Option<Range<u64>> {
        let is_taken = !self.accepts_ranges && self.gaps.iter().any(|gap| gap.owner.is_some());
        if is_taken || self.is_settled || self.retry_at > Instant::now() {
            return None;
        }
        let index = self.gaps.iter().position(|gap| gap.owner.is_none())?;
        let whole = self.gaps[index];
        let end = whole.end.min(whole.start + length);
        self.gaps[index].end = end;
        self.gaps[index].owner = Some(connection);
        if end < whole.end {
            self.gaps.insert(index + 1, Gap::free(end, whole.end));
        }
        Some(whole.start..end)
    }

    /// For a server that sends the whole file: the connection's range runs on through the free gaps that follow it.
    pub fn widen(&mut self, connection: usize) {
        let Some(index) = self.gap_of(connection) else {
            return;
        };
        while let Some(next) = self.gaps.get(index + 1)
            && next.owner.is_none()
            && next.start == self.gaps[index].end
        {
            self.gaps[index].end = self.gaps.remove(index + 1).end;
        }
    }

    pub fn release(&mut self, connection: usize) {
        if let Some(index) = self.gap_of(connection) {
            self.gaps[index].owner = None;
        }
    }

    /// Connections that fail together count as one try.
    pub fn back_off(&mut self) {
        if self.retry_at <= Instant::now() {
            self.retry_at = Instant::now() + BACK_OFF[self.failures];
            self.failures += 1;
        }
    }

    /// Stores the next bytes of this connection's range, and returns whether it wants more.
    pub fn fill(&mut self, connection: usize, bytes: &[u8]) -> io::Result<bool> {
        // Only real progress earns more tries: a server without ranges may fail at the same place every time.
        if self.accepts_ranges {
            self.failures = 0;
        }
        let Some(index) = self.gap_of(connection) else {
            return Ok(false);
        };
        let Gap { start, end, .. } = self.gaps[index];
        let length = (end - start).min(bytes.len() as u64);
        let bytes = &bytes[..length as usize];
        self.open()?.write_all_at(bytes, start)?;
        self.gaps[index].start += length;
        self.gaps.retain(|gap| gap.start < gap.end);
        if start == self.hashed {
            self.hasher.update(bytes);
            self.hashed += length;
        }
        // Twice what arrives, so that the hash catches up.
        self.hash_next_block()?;
        self.hash_next_block()?;
        Ok(start + length < end)
    }

    /// For a file with no gaps left: moves it to `target` if it is right, and starts it afresh if not.
    pub fn finish(&mut self, sha256: &str, target: &Path) -> io::Result<bool> {
        while self.hash_next_block().unwrap_or(false) {}
        let is_right = hex::encode(self.hasher.finalize_reset()).eq_ignore_ascii_case(sha256);
        if is_right {
            // The hash says nothing about bytes beyond the end, which a damaged leftover may have.
            let size = self.size;
            let file = self.open()?;
            file.set_len(size)?;
            file.sync_all()?;
        }
        self.file = None;
        self.hashed = 0;
        let _ = self.host.remove_file(note_of(&self.path));
        if is_right {
            self.host.rename(&self.path, target)?;
        } else {
            self.host.remove_file(&self.path)?;
            self.gaps = vec![Gap::free(0, self.size)];
        }
        Ok(is_right)
    }

    /// What arrived out of order is read back, from the page cache, once the bytes before it are in.
    fn hash_next_block(&mut self) -> io::Result<bool> {
        let contiguous = self.gaps.first().map_or(self.size, |gap| gap.start);
        let offset = self.hashed;
        let length = contiguous.saturating_sub(offset).min(BLOCK as u64);
        if length == 0 {
            return Ok(false);
        }
        let block = &mut [0; BLOCK][..length as usize];
        self.open()?.read_exact_at(block, offset)?;
        self.hasher.update(block);
        self.hashed += length;
        Ok(true)
    }

    /// A connection fills one gap at a time.
    fn gap_of(&self, connection: usize) -> Option<usize> {
        self.gaps
            .iter()
            .position(|gap| gap.owner == Some(connection))
    }

    fn open(&mut self) -> io::Result<&File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => self.host.open_to_update(&self.path)?.into(),
        };
        Ok(self.file.insert(file))
    }
}

/// Writing through a link would change some other file.
fn remove_if_linked(host: &Host, path: &Path) {
    let Ok(found) = host.symlink_metadata(path) else {
        return;
    };
    if !found.is_file() || found.nlink() > 1 {
        let _ = host.remove_file(path);
    }
}

fn noted_gaps(host: &Host, path: &Path, size: u64) -> Option<Vec<Gap>> {
    if !host.exists(path) {
        return None;
    }
    let note = host.bytes(note_of(path)).ok()?;
    let ranges: Vec<(u64, u64)> = serde_json::from_slice(&note).ok()?;
    if ranges
        .iter()
        .any(|&(start, end)| start >= end || end > size)
    {
        return None;
    }
    Some(
        ranges
            .iter()
            .map(|&(start, end)| Gap::free(start, end))
            .collect(),
    )
}

fn note_of(path: &Path) -> PathBuf {
    path.with_extension("gaps")
}
