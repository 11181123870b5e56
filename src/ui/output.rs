//! Printing. Data goes to stdout; progress and errors go to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use super::colour;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::text;

const NARROWEST_FOLDED: u16 = 40;

/// A reader that has gone away, as `head` does, is no error; a full disk is.
pub fn print(data: impl AsRef<str>) -> Result<()> {
    let data = data.as_ref().trim_end_matches('\n');
    match writeln!(io::stdout(), "{data}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_prose(prose: &str) -> Result<()> {
    print(fitted(prose, &io::stdout()))
}

/// Unlike `eprintln!`, it survives a closed terminal.
pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn say_prose(prose: &str) {
    say(fitted(prose, &io::stderr()));
}

/// A terminal would break lines in the middle of words. A pipe gets them whole and plain, to search.
fn fitted(prose: &str, stream: &impl IsTerminal) -> String {
    let fitted = match stream.is_terminal().then(crossterm::terminal::size) {
        Some(Ok((width @ NARROWEST_FOLDED.., _))) => text::fold(prose, width.into()),
        _ => text::printable_lines(prose),
    };
    if has_colour(stream) {
        colour::paint(&fitted)
    } else {
        fitted
    }
}

/// Whether `stream` is a terminal that can move its cursor.
pub fn can_draw(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && Host::default()
            .variable("TERM")
            .is_some_and(|term| term != "dumb")
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    can_draw(stream) && Host::default().variable("NO_COLOR").is_none()
}
