//! The pairings, with why the one under the cursor does or does not fit.

use ratatui::style::Stylize;
use ratatui::text::Line;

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
    let wizard = page.wizard;
    let Some(Choice::Pairing(index)) = wizard.items().get(wizard.cursor).map(|item| item.choice)
    else {
        return page.marked(
            "  ".into(),
            "Name PyTorch, TensorFlow or others, and get what they need.",
        );
    };
    let row = &wizard.pairings[index];
    match &row.selection {
        Err(error) => page.error(error),
        Ok(selection) => {
            let reason = if row.tag.is_empty() {
                "it fits this GPU, system and driver"
            } else {
                &selection.reason
            };
            let headline = page.marked(
                "✓ ".fg(ACCENT),
                &format!(
                    "{} Driver: {}.",
                    text::sentence(reason),
                    selection.driver.summary()
                ),
            );
            headline
                .into_iter()
                .chain(
                    selection
                        .notes
                        .iter()
                        .flat_map(|note| page.marked("· ".dim(), note)),
                )
                .collect()
        }
    }
}
