//! The keys of each screen, for the footer and for `?`, and what the screen is for.

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::page::Page;
use crate::ui::wizard::buttons::has_options;
use crate::ui::wizard::state::{Screen, Wizard};

type Keys = Vec<(&'static str, &'static str)>;

pub fn draw(page: &mut Page) {
    let (wizard, pane) = (page.wizard, &mut page.main);
    pane.heading("Help", "");
    for paragraph in about(wizard.screen) {
        pane.add(|pane| pane.prose(paragraph));
        pane.gap();
    }
    for (key, meaning) in keys(wizard) {
        pane.add(|pane| pane.marked(format!("{key:8}").bold(), meaning));
    }
}

/// In a narrow window, the keys just before the last two give way.
pub fn footer(wizard: &Wizard, width: usize) -> Line<'static> {
    let mut keys = if wizard.is_showing_help {
        vec![("Any key", "closes the help")]
    } else {
        keys(wizard)
    };
    loop {
        let spans = keys
            .iter()
            .flat_map(|(key, meaning)| [format!("  {key}").bold(), format!(" {meaning}").dim()]);
        let line = Line::from_iter(spans);
        if line.width() <= width || keys.len() <= 2 {
            return line;
        }
        keys.remove(keys.len() - 3);
    }
}

/// The most needed first.
fn keys(wizard: &Wizard) -> Keys {
    let (buttons, choose, scroll) = (("←→", "move"), ("Enter", "choose"), ("↑↓", "scroll"));
    let back = Vec::from_iter(
        (!wizard.trail.is_empty() || wizard.found_machine.is_some()).then_some(("Esc", "back")),
    );
    let list = |first: Keys| {
        [
            first,
            back.clone(),
            vec![("/", "filter"), ("1-9", "pick"), ("j k", "move")],
        ]
        .concat()
    };
    let mut keys = match wizard.screen {
        _ if wizard.filter.is_some() => return vec![("↑↓", "move"), choose, ("Esc", "shows all")],
        _ if wizard.dialog.is_some() => vec![buttons, choose, ("Esc", "back")],
        Screen::Progress if wizard.progress.is_running => {
            return vec![
                ("l", "log"),
                ("s", "stop"),
                ("?", "help"),
                ("q", "stop and quit"),
            ];
        }
        Screen::Progress => Vec::new(),
        Screen::Review => {
            let options = Vec::from_iter(has_options(wizard).then_some(("o", "options")));
            [
                vec![buttons, choose],
                back,
                vec![scroll, ("c", "commands")],
                options,
            ]
            .concat()
        }
        Screen::Stopped if wizard.stop.error.is_some() => {
            vec![buttons, choose, ("l", "log"), scroll]
        }
        Screen::Doctor | Screen::Stopped | Screen::Ending => {
            [vec![buttons, choose], back, vec![scroll]].concat()
        }
        Screen::Options => vec![("↑↓", "move"), ("←→", "change"), ("Esc", "done")],
        Screen::Goals => list(vec![
            ("↑↓", "move"),
            ("Space", "tick"),
            ("Enter", "continue"),
        ]),
        Screen::History => [vec![("↑↓", "move"), choose], back, vec![("/", "filter")]].concat(),
        _ => list(vec![("↑↓", "move"), choose]),
    };
    keys.extend([("?", "help"), ("q", "quit")]);
    keys
}

fn about(screen: Screen) -> &'static [&'static str] {
    match screen {
        Screen::Start | Screen::Goals => &[
            "Pick what you want to run. The wizard works out which NVIDIA software that needs, and shows you the plan before it changes anything.",
            "The driver lets Linux use the GPU. CUDA is for building and running GPU programs. cuDNN is NVIDIA's library for neural networks.",
            "If you are not sure, take the first choice.",
        ],
        Screen::Obstacle => &[
            "The wizard cannot go on as it is. The text says why, and each row is a way forward. Nothing has been changed.",
        ],
        Screen::Dashboard | Screen::Toolkit(_) | Screen::Removals => &[
            "This is the NVIDIA software that the machine has. What is held keeps its version when you upgrade the system. The active toolkit is the one in /usr/local/cuda.",
            "A test changes nothing. Every other choice shows its plan first.",
        ],
        Screen::PickGpu | Screen::PickSystem => &[
            "You can make a plan for a GPU or a system that is not here, and save it as a script to run there.",
        ],
        Screen::Pairings => &[
            "Each row is a CUDA release with a cuDNN that suits it. A row that does not fit says why.",
            "Take the release that your program asks for. You can change cuDNN in the plan's options.",
        ],
        Screen::Drivers => &[
            "A branch is one series of NVIDIA's driver. One with long-term support gets fixes for the longest. A new driver needs a reboot.",
        ],
        Screen::History => &[
            "Going back to before a run also undoes every later one. It brings back the versions, the holds and the active toolkit of that time.",
        ],
        Screen::Options => &[
            "The defaults suit most people. A change counts at once, and the plan shows it.",
            "The driver has open or proprietary kernel modules. The wizard picks the kind that this GPU needs.",
        ],
        Screen::Review => &[
            "Nothing has changed yet. Commands shows every command that will run, and Save script writes them to a file in this folder.",
            "A size with \"about\" is an estimate. The wizard asks the repositories for the exact ones meanwhile.",
            "sudo may ask for your password.",
        ],
        Screen::Doctor => {
            &["Each problem has what was seen, and what to do about it. Fix the first one first."]
        }
        Screen::Progress => &[
            "You can stop at any time. A package that is being installed is finished first. Afterwards you can continue the run, or undo it.",
        ],
        Screen::Stopped => &[
            "Continue and Retry go on from where the run stopped, and use what it has downloaded. Undo shows the plan that takes the run back.",
            "If you quit, the wizard opens here the next time.",
        ],
        Screen::Ending => &[
            "This is how the run ended, and what is left for you to do. The tick comes once the GPU has passed its test.",
            "This text stays on the screen when you quit.",
        ],
    }
}
