//! The pairings, with why the one under the cursor does or does not fit.

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::super::choices::under_cursor;
use super::super::pairings::RowKind;
use super::widgets::{ACCENT, Lines, Page};
use crate::base::text;
use crate::ui::wizard::choices::Choice;

/// Enough for most explanations, so that the list seldom jumps as the cursor moves.
const DETAIL_HEIGHT: usize = 5;

pub fn draw(page: &mut Page) {
    let Some(machine) = &page.wizard.machine else {
        return;
    };
    page.heading("Choose CUDA and cuDNN", &format!("For {}", machine.title()));
    if page.bottom.is_empty() {
        page.bottom = details(page);
    }
    page.bottom.resize(
        page.bottom.len().clamp(DETAIL_HEIGHT, 2 * DETAIL_HEIGHT),
        Line::default(),
    );
    page.bottom.insert(0, "─".repeat(page.width()).dim().into());
    page.menu();
}

fn details(page: &Page) -> Lines {
    let Some(Choice::Pairing(index)) = under_cursor(page.wizard) else {
        return page.marked(
            "  ".into(),
            "Name PyTorch, TensorFlow or others, and get what they need.",
        );
    };
    let row = &page.wizard.pairings[index];
    let selection = match &row.selection {
        Ok(selection) => selection,
        Err(error) => return page.error(error),
    };
    let reason = match row.kind {
        RowKind::Other => text::sentence("it fits this GPU, system and driver"),
        _ => text::sentence(&selection.reason),
    };
    let headline = format!("{reason} Driver: {}.", selection.driver.summary());
    let mut lines = page.marked("✓ ".fg(ACCENT), &headline);
    for note in &selection.notes {
        lines.extend(page.marked("· ".dim(), note));
    }
    lines
}
