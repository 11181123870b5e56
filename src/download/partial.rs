//! One file on its way: which byte ranges are missing, and the hash of all that has arrived in order.

use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Instant;

use sha2::{Digest, Sha256};

use crate::download::http::{BACK_OFF, BLOCK};

#[derive(Clone, Copy)]
pub struct Gap {
    pub start: u64,
    pub end: u64,
    /// The connection that is filling it.
    owner: Option<usize>,
}

pub struct Partial {
    path: PathBuf,
    size: u64,
    file: Option<std::fs::File>,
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
    pub fn resume(path: &Path, size: u64) -> Self {
        for leftover in [path.to_owned(), path.with_extension("gaps")] {
            // Writing through a link would change some other file.
            if leftover
                .symlink_metadata()
                .is_ok_and(|found| !found.is_file() || found.nlink() > 1)
            {
                let _ = std::fs::remove_file(leftover);
            }
        }
        let noted = std::fs::read(path.with_extension("gaps"))
            .ok()
            .and_then(|note| serde_json::from_slice::<Vec<(u64, u64)>>(&note).ok());
        let ranges = noted.filter(|ranges| {
            path.exists()
                && ranges
                    .iter()
                    .all(|(start, end)| start < end && *end <= size)
        });
        Self {
            path: path.into(),
            size,
            file: None,
            gaps: ranges
                .unwrap_or(vec![(0, size)])
                .into_iter()
                .map(|(start, end)| Gap {
                    start,
                    end,
                    owner: None,
                })
                .collect(),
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
        let ranges: Vec<(u64, u64)> = self.gaps.iter().map(|gap| (gap.start, gap.end)).collect();
        if self.file.is_some() {
            let _ = std::fs::write(
                self.path.with_extension("gaps"),
                serde_json::json!(ranges).to_string(),
            );
        }
    }

    /// Takes up to `length` of the first free gap. A second connection joins only once ranges are known to work.
    pub fn claim(&mut self, connection: usize, length: u64) -> Option<Gap> {
        let is_taken = !self.accepts_ranges && self.gaps.iter().any(|gap| gap.owner.is_some());
        if is_taken || self.is_settled || self.retry_at > Instant::now() {
            return None;
        }
        let index = self.gaps.iter().position(|gap| gap.owner.is_none())?;
        let Gap { start, end, .. } = self.gaps[index];
        self.gaps[index] = Gap {
            start,
            end: end.min(start + length),
            owner: Some(connection),
        };
        self.gaps.splice(
            index + 1..=index,
            (start + length < end).then_some(Gap {
                start: start + length,
                end,
                owner: None,
            }),
        );
        Some(self.gaps[index])
    }

    /// For a server that sends the whole file: the connection's range runs on through the free gaps that follow it.
    pub fn widen(&mut self, connection: usize) {
        self.gaps.dedup_by(|next, own| {
            let joins =
                own.owner == Some(connection) && next.owner.is_none() && next.start == own.end;
            own.end = if joins { next.end } else { own.end };
            joins
        });
    }

    pub fn release(&mut self, connection: usize) {
        self.gaps
            .iter_mut()
            .filter(|gap| gap.owner == Some(connection))
            .for_each(|gap| gap.owner = None);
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
        let Some(index) = self
            .gaps
            .iter()
            .position(|gap| gap.owner == Some(connection))
        else {
            return Ok(false);
        };
        let Gap { start, end, .. } = self.gaps[index];
        let bytes = &bytes[..bytes
            .len()
            .min(usize::try_from(end - start).unwrap_or(usize::MAX))];
        self.open()?.write_all_at(bytes, start)?;
        self.gaps[index].start += bytes.len() as u64;
        let wants_more = self.gaps[index].start < end;
        self.gaps.retain(|gap| gap.start < gap.end);
        if start == self.hashed {
            self.hasher.update(bytes);
            self.hashed += bytes.len() as u64;
        }
        // Twice what arrives, so that the hash catches up.
        self.hash_next_block()?;
        self.hash_next_block()?;
        Ok(wants_more)
    }

    /// What arrived out of order is read back, from the page cache, once the bytes before it are in.
    fn hash_next_block(&mut self) -> io::Result<bool> {
        let contiguous = self.gaps.first().map_or(self.size, |gap| gap.start);
        let (offset, length) = (
            self.hashed,
            contiguous.saturating_sub(self.hashed).min(BLOCK as u64),
        );
        if length > 0 {
            let block = &mut [0; BLOCK][..length as usize];
            self.open()?.read_exact_at(block, offset)?;
            self.hasher.update(block);
            self.hashed += length;
        }
        Ok(length > 0)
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
        (self.file, self.hashed) = (None, 0);
        let _ = std::fs::remove_file(self.path.with_extension("gaps"));
        if is_right {
            fs_err::rename(&self.path, target)?;
        } else {
            fs_err::remove_file(&self.path)?;
            self.gaps = vec![Gap {
                start: 0,
                end: self.size,
                owner: None,
            }];
        }
        Ok(is_right)
    }

    fn open(&mut self) -> io::Result<&std::fs::File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                fs_err::OpenOptions::new()
                    .create(true)
                    .truncate(false)
                    .read(true)
                    .write(true)
                    .open(&self.path)?
                    .into_parts()
                    .0
            }
        };
        Ok(self.file.insert(file))
    }
}
