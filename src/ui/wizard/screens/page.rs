//! A screen's panes, and its list or its buttons.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::pane::{Pane, cut};
use super::style::{self, GOOD, Lines};
use crate::base::text;
use crate::ui::wizard::item::Item;
use crate::ui::wizard::menus::items;
use crate::ui::wizard::state::{Screen, Wizard};

/// The details under a list take at least this many lines, so that the list seldom jumps as the cursor moves.
const DETAIL_LINES: (usize, usize) = (2, 7);
/// The pointer, the digit and their spaces.
const ROW_MARGIN: usize = 5;

pub struct Page<'a> {
    pub wizard: &'a Wizard,
    pub main: Pane,
    /// Only in a wide window.
    pub side: Option<Pane>,
}

impl Page<'_> {
    /// The screen's rows, with `details` of the one under the cursor: beside the list, or else under it.
    pub fn list(&mut self, details: impl Fn(&Pane) -> Lines) {
        let mut under = notice(&self.main, self.wizard);
        match &mut self.side {
            Some(side) => side.add(details),
            None if under.is_empty() => under = details(&self.main),
            None => {}
        }
        if !under.is_empty() {
            under.resize(
                under.len().clamp(DETAIL_LINES.0, DETAIL_LINES.1),
                Line::default(),
            );
            self.main.bottom = [vec!["─".repeat(self.main.width()).dim().into()], under].concat();
        }
        self.rows();
    }

    /// Scrolled to keep the cursor in view.
    fn rows(&mut self) {
        let (wizard, pane) = (self.wizard, &mut self.main);
        let items = items(wizard);
        if let Some(filter) = &wizard.filter {
            let verdict = if items.is_empty() {
                "  nothing matches"
            } else {
                ""
            };
            pane.top.push(Line::from(vec![
                "/ ".fg(GOOD),
                format!("{filter}_").bold(),
                verdict.dim(),
            ]));
        }
        let rows = columns(&items, pane.width().saturating_sub(ROW_MARGIN));
        let height = if items.len() > pane.room() {
            pane.room().saturating_sub(1).max(1)
        } else {
            items.len()
        };
        let first = (wizard.cursor + 1).saturating_sub(height);
        for (index, (item, (label, rest))) in
            items.iter().zip(rows).enumerate().skip(first).take(height)
        {
            // A run has a number of its own, and while a filter is typed a digit goes there.
            let has_digit =
                index < 9 && wizard.filter.is_none() && wizard.screen != Screen::History;
            let digit = if has_digit {
                format!("{} ", index + 1)
            } else {
                "  ".into()
            };
            pane.top.push(if index == wizard.cursor {
                Line::from(vec![
                    pointer(),
                    format!(" {digit}{label}{rest} ").reversed(),
                ])
            } else if item.is_dim {
                Line::raw(format!("  {digit}{label}{rest}")).dim()
            } else {
                Line::from(vec![format!("  {digit}").dim(), label.into(), rest.dim()])
            });
        }
        if height < items.len() {
            pane.top.push(more(first, items.len() - first - height));
        }
    }

    /// `body` at the wizard's scroll position, with the buttons under it. Returns how many of its lines there is room for.
    pub fn text_and_buttons(&mut self, body: Lines) -> usize {
        let (wizard, pane) = (self.wizard, &mut self.main);
        let buttons = match wizard.dialog {
            None => buttons(pane, wizard),
            Some(_) => Vec::new(),
        };
        let foot = [notice(pane, wizard), buttons].concat();
        let height = pane.room().saturating_sub(foot.len() + 1);
        let total = body.len();
        let first = wizard.scroll.get().min(total.saturating_sub(height));
        wizard.scroll.set(first);
        pane.top.extend(body.into_iter().skip(first).take(height));
        pane.top
            .push(more(first, total.saturating_sub(first + height)));
        pane.top.extend(foot);
        height
    }

    /// Puts `lines` in the side pane if there is one. Otherwise it returns them, for the main pane's text.
    pub fn beside_or_below(&mut self, lines: impl Fn(&Pane) -> Lines) -> Lines {
        match &mut self.side {
            Some(side) => {
                side.add(lines);
                Vec::new()
            }
            None => after_a_gap(lines(&self.main)),
        }
    }
}

/// `lines` after an empty one, if there are any.
pub fn after_a_gap(lines: Lines) -> Lines {
    if lines.is_empty() {
        lines
    } else {
        [vec![Line::default()], lines].concat()
    }
}

pub fn notice(pane: &Pane, wizard: &Wizard) -> Lines {
    match &wizard.notice {
        _ if wizard.confirmation.is_waiting() => {
            pane.marked(style::spinner(wizard), "Starting. Any key stops that.")
        }
        Some(Ok(news)) => pane.marked(style::tick(), news),
        Some(Err(error)) => pane.error(error),
        None => Vec::new(),
    }
}

pub fn buttons(pane: &Pane, wizard: &Wizard) -> Lines {
    let mut lines = vec![Line::default()];
    for (index, item) in items(wizard).iter().enumerate() {
        let label = &item.cells[0];
        let button = if index == wizard.cursor {
            vec![
                pointer(),
                format!(" {label} ").reversed().bold(),
                " ".into(),
            ]
        } else {
            vec![format!(" [{label}] ").into()]
        };
        match lines.last_mut() {
            Some(line) if line.width() + label.len() + 3 <= pane.width() => line.extend(button),
            _ => lines.push(button.into()),
        }
    }
    lines
}

/// Each row's label, and its other columns. All are as wide as the widest, and no wider than `width`.
fn columns(items: &[Item], width: usize) -> Vec<(String, String)> {
    let table = text::table(&Vec::from_iter(items.iter().map(|item| item.cells.clone())));
    let widest = table
        .lines()
        .map(|row| row.chars().count())
        .max()
        .unwrap_or(0)
        .min(width);
    let split = |(row, item): (&str, &Item)| {
        let row = format!("{:widest$}", cut(row, width));
        let length = item.cells[0].chars().count();
        (
            row.chars().take(length).collect(),
            row.chars().skip(length).collect(),
        )
    };
    table.lines().zip(items).map(split).collect()
}

fn pointer() -> Span<'static> {
    "▸".fg(GOOD).bold()
}

fn more(above: usize, below: usize) -> Line<'static> {
    let parts = [(above, "↑"), (below, "↓")]
        .into_iter()
        .filter(|(count, _)| *count > 0);
    let parts: Vec<String> = parts
        .map(|(count, arrow)| format!("{arrow} {count} more"))
        .collect();
    Line::from(parts.join("  ")).dim().right_aligned()
}
