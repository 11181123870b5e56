//! The plain lists: GPUs, systems and everything that a GPU can be for.

use super::widgets::Page;
use crate::ui::wizard::state::Screen;

pub fn draw(page: &mut Page) {
    match page.wizard.screen {
        Screen::PickGpu => page.heading(
            "Which GPU?",
            "Pick any card of the same generation, or start again with `--gpu NAME`.",
        ),
        Screen::PickSystem => page.heading(
            "Which system?",
            "The plan is then for a fresh machine: you can save it, but not run it here.",
        ),
        _ => page.heading(
            "What is the GPU for?",
            "Press Enter to tick one or more. Then go up to Continue.",
        ),
    }
    page.menu();
}
