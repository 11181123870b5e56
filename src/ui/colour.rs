//! Colour for plain output on a terminal. The words say the same without it.

use crossterm::style::{Color, Stylize};

use crate::base::text::COMMAND_INDENT;

/// What a line may start with.
const LABELS: [(&str, Color); 10] = [
    ("error:", Color::DarkRed),
    ("problem:", Color::DarkRed),
    ("FAILED", Color::DarkRed),
    ("Not supported:", Color::DarkRed),
    ("hint:", Color::DarkCyan),
    ("note:", Color::DarkYellow),
    ("skipped", Color::DarkYellow),
    ("passed", Color::DarkGreen),
    ("Supported:", Color::DarkGreen),
    ("Recommended", Color::DarkGreen),
];

pub fn paint(prose: &str) -> String {
    let lines: Vec<String> = prose.lines().map(paint_line).collect();
    lines.join("\n")
}

fn paint_line(line: &str) -> String {
    let is_command = line
        .strip_prefix(COMMAND_INDENT)
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase() || c == '.'));
    if is_command {
        return line.dark_cyan().to_string();
    }
    match LABELS.iter().find(|(label, _)| line.starts_with(label)) {
        Some((label, colour)) => format!(
            "{}{}",
            label.with(*colour).bold(),
            paint_commands(&line[label.len()..])
        ),
        None => paint_commands(line),
    }
}

fn paint_commands(line: &str) -> String {
    let pieces = line.split('`').enumerate();
    let pieces = pieces.map(|(index, piece)| {
        if index % 2 == 1 {
            piece.dark_cyan().to_string()
        } else {
            piece.into()
        }
    });
    pieces.collect::<Vec<_>>().join("`")
}
