//! Printing. Data goes to stdout; progress and errors go to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use crate::base::error::Result;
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

/// A terminal would break lines in the middle of words. A pipe gets them whole, to search.
fn fitted(prose: &str, stream: &impl IsTerminal) -> String {
    if stream.is_terminal()
        && let Ok((width @ NARROWEST_FOLDED.., _)) = crossterm::terminal::size()
    {
        return text::fold(prose, width.into());
    }
    text::printable_lines(prose)
}
