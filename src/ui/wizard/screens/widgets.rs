//! The parts that screens are made of. Only the terminal's own palette is used, so light and dark both work.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use crate::base::error::Error;
use crate::base::text;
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

    pub fn heading(&mut self, title: &str, purpose: &str) {
        self.top.extend(self.prose(title, Style::new().bold()));
        self.top.extend(if purpose.is_empty() {
            Vec::new()
        } else {
            self.prose(purpose, Style::new().dim())
        });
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
        let (indent, width) = (
            Span::from(" ".repeat(mark.width())),
            self.width().saturating_sub(mark.width()).max(1),
        );
        let lines = text::wrap(prose, width)
            .into_iter()
            .flat_map(|line| chunks(&line, width));
        lines
            .enumerate()
            .map(|(index, line)| {
                Line::from(vec![
                    if index == 0 {
                        mark.clone()
                    } else {
                        indent.clone()
                    },
                    line.into(),
                ])
            })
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

    /// The screen's choices as a list, scrolled to keep the cursor in view.
    pub fn menu(&mut self) {
        let (items, cursor) = (self.wizard.items(), self.wizard.cursor);
        let rows = text::table(
            &items
                .iter()
                .map(|item| item.cells.clone())
                .collect::<Vec<_>>(),
        );
        let width = rows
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
        self.top.extend(
            rows.lines()
                .zip(&items)
                .enumerate()
                .skip(first)
                .take(height)
                .map(|(index, (row, item))| match index == cursor {
                    true => Line::from(vec![
                        "▸".fg(ACCENT).bold(),
                        format!(" {row:width$} ").reversed(),
                    ]),
                    false => Line::styled(
                        format!("  {row}"),
                        if item.is_dim {
                            Style::new().dim()
                        } else {
                            Style::new()
                        },
                    ),
                }),
        );
        self.top
            .extend((height < items.len()).then(|| more(first, items.len() - first - height)));
    }

    pub fn buttons(&mut self) {
        let button = |(index, label): (usize, &String)| match index == self.wizard.cursor {
            true => [
                "▸".fg(ACCENT).bold(),
                format!(" {label} ").reversed().bold(),
                "  ".into(),
            ],
            false => [" ".into(), format!("[{label}]").into(), "  ".into()],
        };
        let items = self.wizard.items();
        self.bottom.push(Line::from_iter(
            items
                .iter()
                .map(|item| &item.cells[0])
                .enumerate()
                .flat_map(button),
        ));
    }

    /// Fills the rest of the page, at the wizard's scroll position.
    pub fn scrolled(&mut self, lines: Lines) {
        let (height, total) = (self.room().saturating_sub(1), lines.len());
        let first = self.wizard.scroll.get().min(total.saturating_sub(height));
        self.wizard.scroll.set(first);
        self.top.extend(lines.into_iter().skip(first).take(height));
        self.top
            .extend((total > height).then(|| more(first, total - first - height)));
    }

    pub fn render(self, frame: &mut Frame) {
        let gap = vec![Line::default(); self.room()];
        frame.render_widget(
            Paragraph::new([self.top, gap, self.bottom].concat()),
            self.area,
        );
    }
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

/// Cuts a line that has nowhere to break, such as a command, so that none of it is hidden.
pub fn chunks(line: &str, width: usize) -> Vec<String> {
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
    ["⠋ ", "⠙ ", "⠸ ", "⠴ ", "⠦ ", "⠇ "][(wizard.started.elapsed().as_millis() / 120 % 6) as usize]
        .fg(ACCENT)
}
