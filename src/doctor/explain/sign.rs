//! Finding a known error in a log that was wrapped, coloured, or is about another version.

use memchr::memmem;

/// How far `...` reaches, in letters and digits.
const GAP: usize = 160;

/// Only the letters and digits of a text, in lower case. Line breaks, frames and quotes then make no difference.
pub struct Letters(Vec<u8>);

enum Part {
    Literal(Vec<u8>),
    Number,
    Gap,
}

impl Letters {
    pub fn of(text: &[u8]) -> Self {
        let mut letters = Vec::with_capacity(text.len());
        let mut at = 0;
        while let Some(byte) = text.get(at) {
            if byte.is_ascii_alphanumeric() {
                letters.push(byte.to_ascii_lowercase());
            }
            at += colour_code(&text[at..]).unwrap_or(1);
        }
        Self(letters)
    }

    pub fn contain(&self, sign: &str) -> bool {
        let parts = parts_of(sign);
        let Some((Part::Literal(first), rest)) = parts.split_first() else {
            return false;
        };
        memmem::find_iter(&self.0, first)
            .any(|start| continues(&self.0[start + first.len()..], rest))
    }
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
            let Letters(letters) = Letters::of(piece.as_bytes());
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
