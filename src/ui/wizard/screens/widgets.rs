//! The parts that screens are made of. Only the terminal's own palette is used, so light and dark both work.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use crate::base::error::Error;
use crate::base::text;
use crate::ui::wizard::choices::items;
use crate::ui::wizard::state::Wizard;

pub const ACCENT: Color = Color::Green;
pub const TROUBLE: Color = Color::Red;

pub type Lines = Vec<Line<'static>>;

/// A screen: fixed lines at the top and at the bottom, and a body that takes what is left.
pub struct Page<'a> {
    pub wizard: &'a Wizard,
    area: Rect,
    pub top: Lines,
    pub bottom: Lines,
}

impl<'a> Page<'a> {
    pub fn new(area: Rect, wizard: &'a Wizard) -> Self {
        let mut page = Self {
            wizard,
            area,
            top: Vec::new(),
            bottom: Vec::new(),
        };
        page.bottom = match &wizard.notice {
            Some(Ok(news)) => page.marked("✓ ".fg(ACCENT), news),
            Some(Err(error)) => page.error(error),
            None => Vec::new(),
        };
        page
    }

    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    /// The lines that are still free.
    pub fn room(&self) -> usize {
        usize::from(self.area.height).saturating_sub(self.top.len() + self.bottom.len())
    }

    /// Whether the window has fewer than the usual 24 lines.
    pub fn is_low(&self) -> bool {
        const INSIDE_THE_FRAME: u16 = 20;
        self.area.height < INSIDE_THE_FRAME
    }

    pub fn heading(&mut self, title: &str, goal: &str) {
        self.top.extend(self.prose(title, Style::new().bold()));
        if !goal.is_empty() {
            self.top.extend(self.prose(goal, Style::new().dim()));
        }
        self.top.push(Line::default());
    }

    pub fn prose(&self, prose: &str, style: Style) -> Lines {
        text::wrap(prose, self.width())
            .into_iter()
            .map(|line| Line::styled(line, style))
            .collect()
    }

    /// Prose that hangs from a mark or a label.
    pub fn marked(&self, mark: Span<'static>, prose: &str) -> Lines {
        let indent = Span::from(" ".repeat(mark.width()));
        let width = self.width().saturating_sub(mark.width()).max(1);
        let starts = std::iter::once(mark).chain(std::iter::repeat(indent));
        starts
            .zip(wrap_or_cut(prose, width))
            .map(|(start, line)| Line::from(vec![start, line.into()]))
            .collect()
    }

    pub fn error(&self, error: &Error) -> Lines {
        let hint = error
            .hint
            .iter()
            .flat_map(|hint| hint.lines())
            .flat_map(|hint| self.marked("→ ".into(), &text::sentence(hint.trim())));
        self.marked("✗ ".fg(TROUBLE).bold(), &text::sentence(&error.message))
            .into_iter()
            .chain(hint)
            .collect()
    }

    /// Sets the bottom lines apart. They take at least `height`, so that the list seldom jumps as the cursor moves.
    pub fn rule_above_bottom(&mut self, height: usize) {
        self.bottom
            .resize(self.bottom.len().clamp(height, 10), Line::default());
        self.bottom.insert(0, "─".repeat(self.width()).dim().into());
    }

    /// The screen's choices as a list, scrolled to keep the cursor in view.
    pub fn menu(&mut self) {
        let items = items(self.wizard);
        let cursor = self.wizard.cursor;
        let cells: Vec<_> = items.iter().map(|item| item.cells.clone()).collect();
        let table = text::table(&cells);
        let width = table
            .lines()
            .map(|row| row.chars().count())
            .max()
            .unwrap_or(0);
        let height = if items.len() > self.room() {
            self.room().saturating_sub(1).max(1)
        } else {
            items.len()
        };
        let first = (cursor + 1).saturating_sub(height);
        let rows = table.lines().zip(&items).enumerate();
        for (index, (row, item)) in rows.skip(first).take(height) {
            let line = if index == cursor {
                Line::from(vec![pointer(), format!(" {row:width$} ").reversed()])
            } else if item.is_dim {
                Line::raw(format!("  {row}")).dim()
            } else {
                Line::raw(format!("  {row}"))
            };
            self.top.push(line);
        }
        if height < items.len() {
            self.top.push(more(first, items.len() - first - height));
        }
    }

    pub fn buttons(&mut self) {
        let mut line = Line::default();
        for (index, item) in items(self.wizard).iter().enumerate() {
            let label = &item.cells[0];
            let button = if index == self.wizard.cursor {
                vec![pointer(), format!(" {label} ").reversed().bold()]
            } else {
                vec![format!(" [{label}]").into()]
            };
            if line.width() + button.iter().map(Span::width).sum::<usize>() > self.width() {
                self.bottom.push(std::mem::take(&mut line));
            }
            line.extend(button);
            line.push_span(" ");
        }
        self.bottom.push(line);
    }

    /// Fills the rest of the page, at the wizard's scroll position.
    pub fn scrolled(&mut self, lines: Lines) {
        let height = self.room().saturating_sub(1);
        let total = lines.len();
        let first = self.wizard.scroll.get().min(total.saturating_sub(height));
        self.wizard.scroll.set(first);
        self.top.extend(lines.into_iter().skip(first).take(height));
        if total > height {
            self.top.push(more(first, total - first - height));
        }
    }

    pub fn render(self, frame: &mut Frame) {
        let gap = vec![Line::default(); self.room()];
        frame.render_widget(
            Paragraph::new([self.top, gap, self.bottom].concat()),
            self.area,
        );
    }
}

fn pointer() -> Span<'static> {
    "▸".fg(ACCENT).bold()
}

fn more(above: usize, below: usize) -> Line<'static> {
    let parts = [(above, "↑"), (below, "↓")]
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, arrow)| format!("{arrow} {count} more"));
    Line::from(parts.collect::<Vec<_>>().join("  "))
        .dim()
        .right_aligned()
}

/// Wraps at spaces, and cuts what has nowhere to break, such as a path, so that none of it is hidden.
pub fn wrap_or_cut(prose: &str, width: usize) -> Vec<String> {
    let lines = text::wrap(prose, width);
    lines.iter().flat_map(|line| chunks(line, width)).collect()
}

fn chunks(line: &str, width: usize) -> Vec<String> {
    let characters: Vec<char> = text::printable(line).chars().collect();
    if characters.is_empty() {
        vec![String::new()]
    } else {
        characters
            .chunks(width.max(1))
            .map(String::from_iter)
            .collect()
    }
}

pub fn spinner(wizard: &Wizard) -> Span<'static> {
    const FRAMES: [&str; 6] = ["⠋ ", "⠙ ", "⠸ ", "⠴ ", "⠦ ", "⠇ "];
    let ticks = (wizard.started.elapsed().as_millis() / 120) as usize;
    FRAMES[ticks % FRAMES.len()].fg(ACCENT)
}
