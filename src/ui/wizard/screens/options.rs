//! The options, with their sizes.

use super::widgets::Page;

pub fn draw(page: &mut Page) {
    let proposal = page.wizard.proposal.as_ref();
    let chosen = proposal
        .and_then(|proposal| proposal.selection.as_ref())
        .map(ToString::to_string);
    page.heading(
        "Options",
        &chosen.unwrap_or("These options do not go together.".into()),
    );
    page.menu();
}
