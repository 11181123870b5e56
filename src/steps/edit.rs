//! Edits by line number. They work on bytes, so that every other line stays exactly as it was.

use serde::{Deserialize, Serialize};

use crate::base::text::mask_credentials;
use crate::machine::Source;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "edit", rename_all = "snake_case")]
pub enum Edit {
    CommentOut {
        first: usize,
        last: usize,
    },
    DropWord {
        line: usize,
        word: String,
    },
    /// Adds to the end of a line, before its line break.
    Extend {
        line: usize,
        text: String,
    },
    InsertAfter {
        line: usize,
        text: String,
    },
    Append {
        text: String,
    },
}

/// The edits that switch off these entries, which are all in one file.
pub fn disabling(sources: &[&Source]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for source in sources {
        let in_same_stanza = sources
            .iter()
            .filter(|other| other.lines == source.lines)
            .count();
        let edit = match &source.shared {
            Some(shared) if in_same_stanza < shared.addresses => Edit::DropWord {
                line: shared.line,
                word: shared.word.clone(),
            },
            _ => Edit::CommentOut {
                first: source.lines.0,
                last: source.lines.1,
            },
        };
        if !edits.contains(&edit) {
            edits.push(edit);
        }
    }
    edits
}

pub fn apply_edits(original: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut edited = Vec::new();
    for (number, whole_line) in (1..).zip(original.split_inclusive(|byte| *byte == b'\n')) {
        let ending = [&b"\r\n"[..], b"\n"]
            .into_iter()
            .find(|ending| whole_line.ends_with(ending))
            .unwrap_or_default();
        let mut content = whole_line[..whole_line.len() - ending.len()].to_vec();
        let mut inserted = String::new();
        for edit in edits {
            match edit {
                Edit::CommentOut { first, last } if (*first..=*last).contains(&number) => {
                    content.splice(..0, *b"# ");
                }
                Edit::DropWord { line, word } if *line == number => drop_word(&mut content, word),
                Edit::Extend { line, text } if *line == number => content.extend(text.bytes()),
                Edit::InsertAfter { line, text } if *line == number => {
                    inserted.extend([text, "\n"])
                }
                _ => {}
            }
        }
        edited.extend(content.iter().chain(ending));
        append(&mut edited, &inserted);
    }
    for edit in edits {
        if let Edit::Append { text } = edit {
            append(&mut edited, text);
        }
    }
    edited
}

/// Drops the last occurrence, since of two equal addresses the first is the one that stays.
fn drop_word(line: &mut Vec<u8>, word: &str) {
    let is_boundary = |end: &usize| line.get(*end).is_none_or(u8::is_ascii_whitespace);
    let end_of_word_at = |start: usize| {
        if line[start..].starts_with(word.as_bytes()) {
            return Some(start + word.len()).filter(is_boundary);
        }
        // A plan holds an address with its login masked.
        let (scheme, _) = word
            .split_once("***@")
            .filter(|(scheme, _)| line[start..].starts_with(scheme.as_bytes()))?;
        let end = (start + scheme.len()..).find(is_boundary)?;
        (mask_credentials(&String::from_utf8_lossy(&line[start..end])) == word).then_some(end)
    };
    if let Some(found) = (0..line.len())
        .rev()
        .find_map(|start| Some(start..end_of_word_at(start)?))
    {
        line.drain(found);
    }
}

fn append(file: &mut Vec<u8>, text: &str) {
    if !text.is_empty() && file.last().is_some_and(|byte| *byte != b'\n') {
        file.push(b'\n');
    }
    file.extend(text.bytes());
}
