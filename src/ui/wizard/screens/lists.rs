//! The screens that are one list under a heading.

use super::page::{Page, after_a_gap};
use super::pane::Pane;
use super::style::{self, Lines};
use super::{plan, start};
use crate::app::history::ShownRun;
use crate::base::text;
use crate::ui::wizard::item::Choice;
use crate::ui::wizard::menus::under_cursor;
use crate::ui::wizard::state::{Screen, Wizard};

pub fn draw(page: &mut Page) {
    let (wizard, has_side) = (page.wizard, page.side.is_some());
    let (title, subtitle) = heading(wizard);
    page.main.heading(&title, &subtitle);
    match (wizard.screen, &wizard.proposal) {
        (Screen::Pairings | Screen::Drivers | Screen::Goals, _) => start::list_of_offers(page),
        (Screen::History, _) => page.list(|pane| {
            run_under_cursor(wizard)
                .map(|shown| run(pane, shown))
                .unwrap_or_default()
        }),
        (Screen::Options, Some(proposal)) if has_side => {
            page.list(|pane| plan::preview(pane, wizard, proposal))
        }
        (Screen::Options, Some(proposal)) if proposal.has_steps() => {
            page.list(|pane| plan::products(pane, wizard, proposal))
        }
        _ if has_side => page.list(|pane| start::facts(pane, wizard)),
        _ => page.list(|_| Vec::new()),
    }
}

fn heading(wizard: &Wizard) -> (String, String) {
    let machine = wizard
        .machine
        .as_ref()
        .map(|machine| format!("For {}", machine.title()))
        .unwrap_or_default();
    let (title, subtitle) = match wizard.screen {
        Screen::PickGpu => (
            "Which GPU?",
            "Any card of the same generation gives the same plan.",
        ),
        Screen::PickSystem => (
            "Which system?",
            "The plan is then for a fresh machine: you can save it, but not run it here.",
        ),
        Screen::Pairings => ("Choose CUDA and cuDNN", machine.as_str()),
        Screen::Drivers => (
            "Choose the driver's branch",
            "CUDA and cuDNN stay as they are.",
        ),
        Screen::Goals => (
            "What is the GPU for?",
            "Space ticks one or more. Enter shows the plan.",
        ),
        Screen::Removals => ("What do you want to remove?", "You see the plan first."),
        Screen::History => (
            "The runs that changed this machine",
            "Enter shows the plan that goes back to before a run. Times are UTC.",
        ),
        Screen::Toolkit(cuda) => return (format!("CUDA {cuda}"), String::new()),
        _ if wizard.proposal.is_none() => ("Options", "These options do not go together."),
        _ => ("Options", "The defaults suit most people."),
    };
    (title.into(), subtitle.into())
}

fn run_under_cursor(wizard: &Wizard) -> Option<&ShownRun> {
    let chosen = under_cursor(wizard)?;
    wizard
        .health
        .runs
        .iter()
        .find(|shown| Choice::Undo(shown.run.number) == chosen)
}

pub fn run(pane: &Pane, shown: &ShownRun) -> Lines {
    let changes = shown
        .changes
        .iter()
        .flat_map(|change| pane.marked(style::dot(), &text::capitalised(change)));
    let mut lines = Lines::from_iter(changes);
    if lines.is_empty() {
        lines = pane.marked(style::dot(), "No version or hold changed");
    }
    [
        lines,
        after_a_gap(pane.row("Run as", &format!("`{}`", shown.run.command))),
    ]
    .concat()
}
