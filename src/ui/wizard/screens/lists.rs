//! The plain lists: GPUs, systems and frameworks.

use super::widgets::Page;
use crate::ui::wizard::state::Screen;

pub fn draw(page: &mut Page) {
    match page.wizard.screen {
        Screen::PickGpu => page.heading(
            "Which GPU?",
            "Any card of the same generation will do. --gpu takes any name.",
        ),
        Screen::PickSystem => page.heading(
            "Which system?",
            "The plan is then for a fresh machine: you can save it, but not run it here.",
        ),
        _ => page.heading(
            "What is it for?",
            "The wizard picks the newest releases that can share one CUDA on this GPU.",
        ),
    }
    page.menu();
}
