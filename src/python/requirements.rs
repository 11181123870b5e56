//! `requirements.txt`, as pip reads it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pep508_rs::Requirement;
use percent_encoding::percent_decode_str;

use crate::base::error::{Error, Result};
use crate::base::host::{Host, MAX_INPUT_BYTES, read_input};

const DEEPEST_INCLUDE: usize = 64;
/// The parser of markers is recursive, and its work grows quickly with their number.
const LONGEST_REQUIREMENT: usize = 2000;
const ARCHIVE_ENDINGS: [&str; 5] = [".whl", ".zip", ".tar.gz", ".tar.bz2", ".tgz"];

/// What a project's files ask pip for.
#[derive(Default)]
pub struct Project {
    pub requirements: Vec<Requirement>,
    /// Constraints limit a package's versions, but do not install it.
    pub constraints: Vec<Requirement>,
    /// The one that takes the place of PyPI.
    pub index: Option<String>,
    pub extra_indexes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LineRole {
    Requirements,
    Constraints,
}

pub fn read(path: &Path) -> Result<Project> {
    let mut reader = Reader::default();
    reader.read(path, LineRole::Requirements)?;
    Ok(reader.project)
}

#[derive(Default)]
struct Reader {
    project: Project,
    /// The chain of includes that leads to the file being read.
    open: Vec<PathBuf>,
    finished: BTreeSet<(PathBuf, LineRole)>,
    bytes: u64,
}

impl Reader {
    fn read(&mut self, path: &Path, role: LineRole) -> Result<()> {
        let real = Host::default().canonicalize(path).unwrap_or(path.into());
        if self.open.contains(&real) || self.open.len() > DEEPEST_INCLUDE {
            return Err(Error::usage(format!(
                "{} includes itself, by way of `-r` or `-c`",
                path.display()
            ))
            .hint("remove one of the lines that make this circle"));
        }
        if !self.finished.insert((real.clone(), role)) {
            return Ok(());
        }
        let text = read_input(path, "requirements file")?;
        self.bytes += text.len() as u64;
        if self.bytes > MAX_INPUT_BYTES {
            return Err(Error::usage(format!(
                "with {}, the requirements are larger than the limit of 16 MiB",
                path.display()
            ))
            .hint("check that these are the right files"));
        }

        self.open.push(real);
        for (number, line) in logical_lines(&text) {
            let place = Place { path, number };
            if line.starts_with('-') {
                self.read_option(&line, place, role)?;
                continue;
            }
            let requirement =
                requirement(without_options(&line)).map_err(|cause| place.error(&cause))?;
            match role {
                LineRole::Requirements => self.project.requirements.extend(requirement),
                LineRole::Constraints => self.project.constraints.extend(requirement),
            }
        }
        self.open.pop();
        Ok(())
    }

    fn read_option(&mut self, line: &str, place: Place, role: LineRole) -> Result<()> {
        let (option, value) = option_and_value(line);
        let included = match option {
            "-r" | "--requirement" => role,
            "-c" | "--constraint" => LineRole::Constraints,
            "-i" | "--index-url" => {
                self.project.index = Some(value.into());
                return Ok(());
            }
            "-f" | "--find-links" | "--extra-index-url" => {
                self.project.extra_indexes.push(value.into());
                return Ok(());
            }
            _ => return Ok(()),
        };
        if value.is_empty() || value.contains("://") {
            return Err(place.error(&format!("`{option}` has to name a file on this machine")));
        }
        self.read(&place.path.with_file_name(value), included)
    }
}

#[derive(Clone, Copy)]
struct Place<'a> {
    path: &'a Path,
    number: usize,
}

impl Place<'_> {
    fn error(self, cause: &str) -> Error {
        Error::usage(format!(
            "line {} of {} cannot be read: {cause}",
            self.number,
            self.path.display()
        ))
        .hint("correct that line, or name what you need with `--for NAME`")
    }
}

/// Without comments, and with continued lines joined. Each has the number of its first line.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut is_continued = false;
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let line = without_comment(line).trim();
        let content = line.trim_end_matches('\\');
        if is_continued && let Some((_, joined)) = lines.last_mut() {
            joined.extend([" ", content]);
        } else if !line.is_empty() {
            lines.push((number, content.into()));
        }
        is_continued = line.ends_with('\\');
    }
    lines.retain(|(_, line)| !line.trim().is_empty());
    lines
}

/// A `#` within a word, as in an address, starts no comment.
fn without_comment(line: &str) -> &str {
    let starts_comment = |at: &usize| {
        line[..*at]
            .chars()
            .next_back()
            .is_none_or(char::is_whitespace)
    };
    let start = line
        .match_indices('#')
        .map(|(at, _)| at)
        .find(starts_comment);
    &line[..start.unwrap_or(line.len())]
}

/// Such as `--hash`.
fn without_options(line: &str) -> &str {
    let start = [" --", "\t--"]
        .iter()
        .filter_map(|mark| line.find(mark))
        .min();
    &line[..start.unwrap_or(line.len())]
}

/// Reads `-r FILE`, `-rFILE`, `--requirement FILE` and `--requirement=FILE`.
fn option_and_value(line: &str) -> (&str, &str) {
    let (option, value) = if line.starts_with("--") {
        line.split_once(['=', ' ', '\t']).unwrap_or((line, ""))
    } else {
        line.split_at_checked(2).unwrap_or((line, ""))
    };
    (
        option,
        without_options(value).trim().trim_matches(['"', '\'']),
    )
}

/// `None` for a folder or an address that does not say which package it is.
pub fn requirement(line: &str) -> Result<Option<Requirement>, String> {
    if line.len() > LONGEST_REQUIREMENT {
        return Err(format!(
            "it is longer than {LONGEST_REQUIREMENT} characters"
        ));
    }
    let (subject, marker) = line.split_at(line.find(';').unwrap_or(line.len()));
    let subject = subject.trim();
    let is_place = subject.starts_with('.')
        || subject.contains(['/', '@'])
        || ARCHIVE_ENDINGS
            .iter()
            .any(|ending| subject.ends_with(ending));
    if is_place {
        return Ok(
            named_by_place(subject).and_then(|named| format!("{named} {marker}").parse().ok())
        );
    }
    match line.parse() {
        Ok(requirement) => Ok(Some(requirement)),
        Err(pep508_rs::Pep508Error { message, .. }) => Err(message.to_string()),
    }
}

/// What a wheel's file name says, or else the name before the `@`.
fn named_by_place(subject: &str) -> Option<String> {
    let file = subject.split('#').next()?.rsplit(['/', ' ']).next()?;
    if file.ends_with(".whl") {
        let file = percent_decode_str(file).decode_utf8_lossy();
        let mut parts = file.split('-');
        return Some(format!("{}=={}", parts.next()?, parts.next()?));
    }
    Some(subject.split_once('@')?.0.into())
}
