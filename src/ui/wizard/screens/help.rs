//! What `?` shows: what the screen under it is for, and its keys.

use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::super::state::{Screen, Wizard};
use super::widgets::Page;

pub type KeyHelp = Vec<(&'static str, &'static str)>;

pub fn draw(page: &mut Page) {
    page.heading("Help", "");
    for paragraph in about(page.wizard.screen) {
        page.top.extend(page.prose(paragraph, Style::new()));
        page.top.push(Line::default());
    }
    for (key, meaning) in keys(page.wizard) {
        page.top
            .extend(page.marked(format!("{key:8}").bold(), meaning));
    }
}

pub fn keys(wizard: &Wizard) -> KeyHelp {
    let mut keys = match wizard.screen {
        Screen::Options => vec![("↑↓", "move"), ("←→", "change"), ("Enter", "choose")],
        Screen::Review => vec![
            ("←→", "move"),
            ("Enter", "choose"),
            ("c", "commands"),
            ("↑↓", "scroll"),
        ],
        Screen::Doctor | Screen::Result => {
            vec![("←→", "move"), ("Enter", "choose"), ("↑↓", "scroll")]
        }
        Screen::Progress => {
            return vec![
                ("l", "log"),
                ("↑↓", "scroll the log"),
                ("?", "help"),
                ("q", "stop safely"),
            ];
        }
        _ => vec![("↑↓", "move"), ("Enter", "choose")],
    };
    if !wizard.history.is_empty() && wizard.screen != Screen::Result {
        keys.push(("Esc", "back"));
    }
    keys.extend([("?", "help"), ("q", "quit")]);
    keys
}

fn about(screen: Screen) -> &'static [&'static str] {
    match screen {
        Screen::Start | Screen::Goals => &[
            "Pick what you want to run. The wizard works out which NVIDIA software that needs, and shows you the plan before it changes anything.",
            "The driver lets Linux use the GPU. CUDA is for building and running GPU programs. cuDNN is NVIDIA's library for neural networks.",
            "The driver has open or proprietary kernel modules. The wizard picks the kind that this GPU needs.",
            "If you are not sure, take the first choice.",
        ],
        Screen::Status => &[
            "This is the NVIDIA software that the machine has. Components are extras, such as NCCL. What is held, or pinned, keeps its version when you upgrade the system.",
            "Check changes nothing. Upgrade, Add and Remove show a plan first.",
        ],
        Screen::PickGpu | Screen::PickSystem => &[
            "You can make a plan for a GPU or a system that is not here, and save it as a script to run there.",
        ],
        Screen::Pairing => &[
            "Each row is a CUDA release with a cuDNN that suits it. The lines under the list say why it does or does not fit.",
            "Take the release that your program asks for. You can change cuDNN on the next screen.",
        ],
        Screen::Options => &["The defaults suit most people. Choose Continue to see the plan."],
        Screen::Review => &[
            "Nothing has changed yet. Commands shows every command that will run, and Save writes them to a script in this folder.",
            "An install's sizes are estimates until you choose Exact sizes, which asks NVIDIA's server.",
            "sudo may ask for your password. `cuda-wizard uninstall` removes what the wizard installs.",
        ],
        Screen::Doctor => {
            &["Each problem has what was seen, and what to do about it. Fix the first one first."]
        }
        Screen::Progress => &[
            "You can stop at any time. A package that is being installed is finished first, and running the wizard again continues from there.",
        ],
        Screen::Result => &[
            "This is how the run ended, and what is left for you to do. `cuda-wizard verify` tests the GPU at any time.",
            "This text stays on the terminal when you quit.",
        ],
    }
}
