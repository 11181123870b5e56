//! Hiding what may hold spaces, and so is more than one word: paths, and the values of variables.

use super::filter::{Filter, HIDDEN, PUNCTUATION};
use crate::base::host::Host;
use crate::base::text::printable;

pub struct Phrases<'a> {
    host: &'a Host,
    filter: &'a Filter,
    /// The values of the variables, as messages show them.
    values: Vec<String>,
}

impl<'a> Phrases<'a> {
    pub fn new(host: &'a Host, filter: &'a Filter) -> Self {
        let variables = host.variables().into_iter();
        Self {
            host,
            filter,
            values: variables.map(|(_, value)| printable(&value)).collect(),
        }
    }

    pub fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for value in self.values.iter().filter(|value| !self.may_be_shown(value)) {
            text = text.replace(&format!("`{value}`"), HIDDEN);
        }
        let lines: Vec<String> = text.lines().map(|line| self.hide_paths(line)).collect();
        lines.join("\n")
    }

    /// GPUs' numbers, or folders of the system's.
    fn may_be_shown(&self, value: &str) -> bool {
        let is_plain = |part: &str| {
            part.is_empty()
                || part.parse::<i8>().is_ok()
                || (part.starts_with('/') && self.filter.is_allowed(part))
        };
        value.split([',', ':']).all(is_plain)
    }

    fn hide_paths(&self, mut line: &str) -> String {
        let mut shown = String::new();
        while let Some(start) = start_of_path(line) {
            let (before, rest) = line.split_at(start);
            let path = self.path_at_start_of(rest);
            let is_allowed = self.filter.is_allowed(path);
            shown.extend([before, if is_allowed { path } else { HIDDEN }]);
            line = &rest[path.len()..];
        }
        shown + line
    }

    /// The longest start of `text` that is known to be a path. If none is, a private path may go on to the end.
    fn path_at_start_of<'t>(&self, text: &'t str) -> &'t str {
        let ends = text.match_indices(' ').map(|(end, _)| end);
        let candidates: Vec<&str> = ends
            .chain([text.len()])
            .map(|end| text[..end].trim_end_matches(PUNCTUATION))
            .collect();
        let first_word = candidates[0];
        let known = candidates.iter().rfind(|path| self.is_known(path));
        let path = match known {
            Some(path) => path,
            None if self.filter.is_allowed(first_word) => first_word,
            None => return text,
        };
        // A later word with a slash inside belongs to a longer path, which is gone.
        let after = &text[path.len()..];
        let until_next_path = &after[..start_of_path(after).unwrap_or(after.len())];
        if until_next_path.contains('/') {
            text
        } else {
            path
        }
    }

    fn is_known(&self, path: &str) -> bool {
        let file = path.rsplit_once(':').map_or(path, |(file, line)| {
            if line.parse::<u32>().is_ok() {
                file
            } else {
                path
            }
        });
        let is_named = |value: &String| value.split(':').any(|part| part == path);
        self.host.has_entry(file) || self.values.iter().any(is_named)
    }
}

fn start_of_path(text: &str) -> Option<usize> {
    let starts_word =
        |at: &usize| *at == 0 || text[..*at].ends_with([' ', '`', '\'', '"', '(', '=']);
    let starts = ["/", "~/", "./"].into_iter();
    starts
        .filter_map(|start| {
            text.match_indices(start)
                .map(|(at, _)| at)
                .find(starts_word)
        })
        .min()
}
