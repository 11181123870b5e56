//! The pairings, with why the one under the cursor does or does not fit.

use ratatui::style::Stylize;

use super::super::choices::under_cursor;
use super::super::pairings::RowKind;
use super::widgets::{ACCENT, Lines, Page};
use crate::base::text;
use crate::ui::wizard::item::Choice;

/// Enough for most explanations.
const DETAIL_HEIGHT: usize = 5;

pub fn draw(page: &mut Page) {
    let Some(machine) = &page.wizard.machine else {
        return;
    };
    page.heading("Choose CUDA and cuDNN", &format!("For {}", machine.title()));
    if page.bottom.is_empty() {
        page.bottom = details(page);
    }
    page.rule_above_bottom(DETAIL_HEIGHT);
    page.menu();
}

fn details(page: &Page) -> Lines {
    let Some(Choice::Pairing(index)) = under_cursor(page.wizard) else {
        return page.marked(
            "  ".into(),
            "You can see that plan and save it as a script.",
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
