//! What a framework was built for, as its own files say.

use crate::catalog::{Capability, Version};
use std::io;

#[derive(Clone, Debug)]
pub enum Flavour {
    /// Or for another maker's GPUs.
    Cpu,
    /// JAX alone.
    NoPlugin,
    StalePlugin(Version),
    Cuda(CudaBuild),
}

#[derive(Clone, Debug, Default)]
pub struct CudaBuild {
    /// Only the major, or nothing, where the files do not say more.
    pub cuda: Option<Version>,
    pub cudnn_major: Option<u32>,
    /// Empty where the files do not say.
    pub code: Vec<Capability>,
    pub ptx: Option<Capability>,
}

/// The word after `name` in `name = 'word'`, `name: Type = word`, `('name', word)` or `#define name "word"`.
pub(super) fn value_of<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_.+-".contains(c);
    source
        .lines()
        .filter(|line| !line.starts_with("__all__"))
        .find_map(|line| {
            let (before, after) = line.split_once(name)?;
            if before.ends_with(is_in_word) || after.starts_with(is_in_word) {
                return None;
            }
            let value = if after.starts_with(':') {
                after.split_once('=')?.1
            } else {
                after
            };
            value
                .split(|c: char| !is_in_word(c))
                .find(|word| !word.is_empty())
        })
}

pub(super) fn damaged(file: &str) -> io::Error {
    io::Error::other(format!("{file} is damaged"))
}
