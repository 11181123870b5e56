//! Wording helpers, and the guards that keep outside text from acting as anything but text.

use std::time::Duration;

/// Replaces control characters and line separators, which could drive a terminal or end a comment.
pub fn printable(text: &str) -> String {
    text.replace('\t', " ").replace(
        |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'),
        "\u{fffd}",
    )
}

pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// Whether `text` can stand unquoted in a package name, a pin or a path.
pub fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|byte| {
            byte.is_ascii_alphanumeric()
                || matches!(byte, b'.' | b'_' | b'+' | b'-' | b'~' | b':' | b'^')
        })
}

/// Lower-case letters and digits only, so that `RTX 4090` and `rtx-4090` compare equal.
pub fn squash(text: &str) -> String {
    text.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

/// Hides the `user:password@` of every URL in `text`.
pub fn mask_credentials(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let word = piece.split(char::is_whitespace).next().unwrap_or_default();
        let authority = word.split('/').next().unwrap_or_default();
        // An unescaped password may hold a slash, so a colon before it widens the search.
        let searched = if authority.contains(':') {
            word
        } else {
            authority
        };
        masked.push_str("://");
        match searched.rfind('@') {
            Some(at) => masked.extend(["***", &piece[at..]]),
            None => masked.push_str(piece),
        }
    }
    masked
}

/// For text that quotes what was typed: also hides a `user:password@` with no scheme before it.
pub fn mask_logins(text: &str) -> String {
    mask_credentials(text)
        .split_inclusive(char::is_whitespace)
        .map(mask_bare_login)
        .collect()
}

fn mask_bare_login(word: &str) -> String {
    let unquoted = word.trim_start_matches(['`', '\'', '"']);
    let quotes = &word[..word.len() - unquoted.len()];
    if let Some((login, host)) = unquoted.rsplit_once('@')
        && login.contains(':')
        && !login.contains("://")
    {
        return format!("{quotes}***@{host}");
    }
    word.to_owned()
}

/// `a`, `a and b`, or `a, b and c`.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => items.concat(),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn bytes(size: u64) -> String {
    match size {
        0..1_000_000 => format!("{} kB", size.div_ceil(1000)),
        1_000_000..1_000_000_000 => format!("{:.0} MB", size as f64 / 1e6),
        _ => format!("{:.1} GB", size as f64 / 1e9),
    }
}

/// Such as `0.4 s`, `12 s` or `3 min 05 s`.
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{:.1} s", time.as_secs_f64()),
        _ => whole_seconds(time),
    }
}

pub fn whole_seconds(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..60 => format!("{seconds} s"),
        seconds => format!("{} min {:02} s", seconds / 60, seconds % 60),
    }
}

/// Turns a clause into a sentence.
pub fn sentence(clause: &str) -> String {
    let mut sentence = capitalised(clause);
    if !sentence.ends_with('.') {
        sentence.push('.');
    }
    sentence
}

pub fn capitalised(clause: &str) -> String {
    let first_word = clause.split(' ').next().unwrap_or_default();
    // Names such as vLLM, llama.cpp and cuda-wizard keep their case.
    let keeps_case = ["nvcc", "glibc", "apt", "dnf", "dpkg", "nouveau", "rpm"]
        .iter()
        .any(|name| clause.starts_with(name))
        || first_word.contains(|letter: char| letter.is_uppercase() || ".-_".contains(letter));
    let mut sentence = clause.to_owned();
    if !keeps_case && let Some(first) = sentence.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    sentence
}

/// Breaks at spaces only, and not inside a `command` that fits a line, so that what people copy stays whole.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    wrap_around_commands(text, width, width.saturating_sub(3))
}

/// What a line starts with if it is a command to copy.
pub const COMMAND_INDENT: &str = "    ";

/// Continues each long line under its last column. Commands stay whole, however long.
pub fn fold(text: &str, width: usize) -> String {
    let text = printable_lines(text);
    let lines: Vec<String> = text.lines().map(|line| fold_line(line, width)).collect();
    lines.join("\n")
}

fn fold_line(line: &str, width: usize) -> String {
    let last_column = line.rfind("  ").map_or(0, |gap| gap + 2);
    let (head, rest) = line.split_at(last_column);
    let indent = head.chars().count().max(2);
    let is_command = line
        .strip_prefix(COMMAND_INDENT)
        .is_some_and(|rest| !rest.starts_with(' '));
    if is_command || line.chars().count() <= width || indent + 20 > width {
        return line.to_owned();
    }
    let wrapped = wrap_around_commands(rest, width - indent, usize::MAX);
    head.to_owned() + &wrapped.join(&format!("\n{:indent$}", ""))
}

fn wrap_around_commands(text: &str, width: usize, longest_command: usize) -> Vec<String> {
    const GLUE: &str = "\u{a0}";
    let glue = |(index, part): (usize, &str)| {
        if index % 2 == 1 && part.len() <= longest_command {
            part.replace(' ', GLUE)
        } else {
            part.into()
        }
    };
    let glued = printable_lines(text)
        .split('`')
        .enumerate()
        .map(glue)
        .collect::<Vec<_>>()
        .join("`");
    let options = textwrap::Options::new(width.max(1))
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&glued, options)
        .iter()
        .map(|line| line.replace(GLUE, " "))
        .collect()
}

/// Lays rows out in columns two spaces apart.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{:width$}  ", printable(cell)))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_passwords_and_nothing_else() {
        assert_eq!(
            mask_credentials("via http://me:p@ss/w@proxy:3128/ ok"),
            "via http://***@proxy:3128/ ok"
        );
        assert_eq!(
            mask_credentials("https://host/pool/a@b.deb"),
            "https://host/pool/a@b.deb"
        );
        assert_eq!(
            mask_logins("`me:pw@host` or https://host/a@b.deb"),
            "`***@host` or https://host/a@b.deb"
        );
    }
}
