//! Finding a known error in a log that was wrapped, coloured, or is about another version.

use std::io::{self, Read};

use aho_corasick::AhoCorasick;
use memchr::memmem;

/// How far `...` reaches, in letters and digits.
const GAP: usize = 160;
const PIECE: u64 = 256 << 10;
/// `ESC[`, 32 digits and a letter.
const LONGEST_COLOUR_CODE: usize = 35;

/// Error texts to look for. Only their letters and digits count, so line breaks, frames and quotes make no difference.
pub struct Signs {
    /// The words that each starts with.
    starts: AhoCorasick,
    /// What follows those.
    rests: Vec<Vec<Part>>,
    /// The most letters that any can cover.
    reach: usize,
}

enum Part {
    Literal(Vec<u8>),
    Number,
    Gap,
}

impl Signs {
    pub fn new<'a>(signs: impl Iterator<Item = &'a String>) -> io::Result<Self> {
        let (mut starts, mut rests, mut reach) = (Vec::new(), Vec::new(), 0);
        for sign in signs {
            let mut parts = parts_of(sign);
            reach = reach.max(parts.iter().map(Part::reach).sum());
            starts.push(match parts.first() {
                Some(Part::Literal(first)) => first.clone(),
                // No run of letters and digits holds this.
                _ => b"?".into(),
            });
            rests.push(parts.split_off(parts.len().min(1)));
        }
        let starts = AhoCorasick::new(starts).map_err(io::Error::other)?;
        Ok(Self {
            starts,
            rests,
            reach,
        })
    }

    /// Whether each is in `text`. That is read to its end, a piece at a time, so that its writer is never cut off.
    pub fn found_in(&self, mut text: impl Read) -> io::Result<Vec<bool>> {
        let mut found = vec![false; self.rests.len()];
        let (mut unread, mut letters) = (Vec::new(), Vec::new());
        loop {
            let has_ended = text.by_ref().take(PIECE).read_to_end(&mut unread)? == 0;
            // A colour code at the end may go on in the next piece.
            let held_back = if has_ended { 0 } else { LONGEST_COLOUR_CODE };
            let used = add_letters(&unread, held_back, &mut letters);
            unread.drain(..used);
            for start in self.starts.find_overlapping_iter(&letters) {
                let sign = start.pattern().as_usize();
                found[sign] = found[sign] || continues(&letters[start.end()..], &self.rests[sign]);
            }
            if has_ended {
                return Ok(found);
            }
            letters.drain(..letters.len().saturating_sub(self.reach));
        }
    }
}

impl Part {
    fn reach(&self) -> usize {
        match self {
            Self::Literal(letters) => letters.len(),
            Self::Number | Self::Gap => GAP,
        }
    }
}

/// Adds the letters and digits of `text` in lower case, up to its last `held_back` bytes. Returns how far it read.
fn add_letters(text: &[u8], held_back: usize, letters: &mut Vec<u8>) -> usize {
    let mut at = 0;
    while at + held_back < text.len() {
        if text[at].is_ascii_alphanumeric() {
            letters.push(text[at].to_ascii_lowercase());
        }
        at += colour_code(&text[at..]).unwrap_or(1);
    }
    at
}

/// The length of a code such as `ESC[1;31m`. Pasting often loses its first character.
fn colour_code(text: &[u8]) -> Option<usize> {
    let (escaped, rest) = text
        .strip_prefix(b"\x1b")
        .map_or((0, text), |rest| (1, rest));
    let numbers = rest
        .strip_prefix(b"[")?
        .iter()
        .take(32)
        .take_while(|byte| b"0123456789;?".contains(byte))
        .count();
    let last = *rest.get(1 + numbers)?;
    let is_code = if escaped == 1 {
        last.is_ascii_alphabetic()
    } else {
        numbers > 0 && last == b'm'
    };
    is_code.then_some(escaped + numbers + 2)
}

fn parts_of(sign: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    for (index, run) in sign.split("...").enumerate() {
        if index > 0 {
            parts.push(Part::Gap);
        }
        for (index, piece) in run.split(['{', '}']).enumerate() {
            let mut letters = Vec::new();
            add_letters(piece.as_bytes(), 0, &mut letters);
            if index % 2 == 1 {
                parts.push(Part::Number);
            } else if !letters.is_empty() {
                parts.push(Part::Literal(letters));
            }
        }
    }
    parts
}

fn continues(text: &[u8], parts: &[Part]) -> bool {
    match parts {
        [] => true,
        [Part::Literal(literal), rest @ ..] => text
            .strip_prefix(&literal[..])
            .is_some_and(|after| continues(after, rest)),
        [Part::Number, rest @ ..] => {
            let digits = text
                .iter()
                .take(GAP)
                .take_while(|byte| byte.is_ascii_digit())
                .count();
            digits > 0 && continues(&text[digits..], rest)
        }
        [Part::Gap, Part::Literal(literal), rest @ ..] => {
            let near = &text[..text.len().min(GAP + literal.len())];
            memmem::find(near, literal)
                .is_some_and(|start| continues(&text[start + literal.len()..], rest))
        }
        [Part::Gap, rest @ ..] => continues(text, rest),
    }
}
