//! The SHA-256 of files and bytes, in lower-case hex.

use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Host;

impl Host {
    /// `None` unless it is a regular file that can be read.
    pub fn sha256(&self, path: impl AsRef<Path>) -> Option<String> {
        if !self.is_file(&path) {
            return None;
        }
        self.sha256_of(path).ok()
    }

    pub fn sha256_of(&self, path: impl AsRef<Path>) -> io::Result<String> {
        sha256_of_stream(self.open(path)?)
    }

    /// Whether `path` is a regular file, and no link, with this SHA-256.
    pub fn has_sha256(&self, path: impl AsRef<Path>, sha256: &str) -> bool {
        !self.is_symlink(&path)
            && self
                .sha256(path)
                .is_some_and(|found| found.eq_ignore_ascii_case(sha256))
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Reads a little at a time, so that memory does not grow with the file.
pub fn sha256_of_stream(mut file: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut block = vec![0; 64 << 10];
    while let length @ 1.. = file.read(&mut block)? {
        hasher.update(&block[..length]);
    }
    Ok(hex::encode(hasher.finalize()))
}
