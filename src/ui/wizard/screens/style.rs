//! Colours and marks. Only the terminal's own palette is used, so light and dark both work.

use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};

use crate::ui::wizard::state::Wizard;

pub const GOOD: Color = Color::Green;
pub const WARNING: Color = Color::Yellow;
pub const TROUBLE: Color = Color::Red;
pub const COMMAND: Color = Color::Cyan;

pub type Lines = Vec<Line<'static>>;

pub fn tick() -> Span<'static> {
    "✓ ".fg(GOOD)
}

pub fn cross() -> Span<'static> {
    "✗ ".fg(TROUBLE).bold()
}

pub fn warning() -> Span<'static> {
    "! ".fg(WARNING).bold()
}

/// For what is under way, and waits for the owner.
pub fn half() -> Span<'static> {
    "◐ ".fg(WARNING)
}

pub fn dot() -> Span<'static> {
    "· ".dim()
}

pub fn spinner(wizard: &Wizard) -> Span<'static> {
    const FRAMES: [&str; 6] = ["⠋ ", "⠙ ", "⠸ ", "⠴ ", "⠦ ", "⠇ "];
    let ticks = ((wizard.now - wizard.started).as_millis() / 120) as usize;
    FRAMES[ticks % FRAMES.len()].fg(GOOD)
}

pub fn bar((done, total): (u64, u64), width: usize, colour: Color) -> [Span<'static>; 2] {
    let filled = (done.min(total) as f64 / total.max(1) as f64 * width as f64).ceil() as usize;
    [
        "█".repeat(filled).fg(colour),
        "░".repeat(width.saturating_sub(filled)).dim(),
    ]
}

pub fn bold(lines: Lines) -> Lines {
    lines.into_iter().map(Stylize::bold).collect()
}

pub fn dim(lines: Lines) -> Lines {
    lines.into_iter().map(Stylize::dim).collect()
}

/// For the symbols that the Linux console's fonts may lack.
pub fn basic_symbol(symbol: &str) -> Option<&'static str> {
    Some(match symbol {
        "╭" => "┌",
        "╮" => "┐",
        "╰" => "└",
        "╯" => "┘",
        "▸" | "›" => ">",
        "✓" => "+",
        "✗" => "x",
        "◐" | "●" => "*",
        "…" => "~",
        "⠋" | "⠴" => "/",
        "⠙" | "⠦" => "|",
        "⠸" | "⠇" => "\\",
        _ => return None,
    })
}
