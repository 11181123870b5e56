//! Starting a wizard, pressing its keys and reading its screen, on a clock of our own.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyCode::{self, Char, Enter, Right};
use cuda_wizard::for_tests::{
    Catalog, Colour, Context, Description, Effect, Event, Host, Message, Request, Symbols,
    Verification, Wizard, draw, examine, update,
};
use ratatui::Terminal;
use ratatui::backend::{Backend, CrosstermBackend, TestBackend};
use ratatui::buffer::Buffer;
use ratatui::style::Color;

use crate::support::{System, project};

pub const DIALOG: &str = "Before you go on";

pub fn fresh() -> System {
    System::ubuntu("24.04").gpu("2684")
}

pub fn with_driver() -> System {
    fresh().driver("580.95.05", true)
}

pub fn wizard_on(system: &System) -> Wizard {
    wizard_with(system, Description::default())
}

pub fn wizard_with(system: &System, description: Description) -> Wizard {
    let path = format!("{}:/usr/bin:/bin", project("tests/cli/bin").display());
    let unset = [
        "container",
        "LD_LIBRARY_PATH",
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "XDG_SESSION_TYPE",
        "CUDA_HOME",
    ]
    .map(|name| (name.into(), String::new()));
    let variables = unset.into_iter().chain([("PATH".into(), path)]).collect();
    let context = Context {
        python: None,
        host: Host::mounted_at(system.root.path().into()).with_variables(variables),
        catalog: Catalog::load(None).unwrap(),
        description,
        recorded: None,
        lock_timeout_seconds: 0,
    };
    let mut wizard = Wizard::new(
        Arc::new(context),
        Request::default(),
        Verification::Run,
        Colour::Off,
    );
    detect(&mut wizard);
    wizard
}

pub fn detect(wizard: &mut Wizard) -> Option<Effect> {
    let mut machine = wizard.context.machine().unwrap();
    machine.is_another_machine = false;
    machine.free_bytes = [("/usr/local".into(), 80_000_000_000)].into();
    let found = examine(&wizard.context, machine);
    update(wizard, Message::Detected(Ok(Box::new(found))))
}

/// As fast as a held key repeats.
pub fn press(wizard: &mut Wizard, keys: &[KeyCode]) -> Option<Effect> {
    keys.iter().fold(None, |_, key| {
        update(
            wizard,
            Message::Key((*key).into(), wizard.now + Duration::from_millis(30)),
        )
    })
}

pub fn type_in(wizard: &mut Wizard, text: &str) -> Option<Effect> {
    let keys = text
        .chars()
        .map(|letter| if letter == '\n' { Enter } else { Char(letter) });
    press(wizard, &Vec::from_iter(keys))
}

/// Lets frames pass with no key, in a window of this size. Returns the first effect but a look-up.
pub fn wait_in(
    wizard: &mut Wizard,
    (width, height): (u16, u16),
    milliseconds: u64,
) -> Option<Effect> {
    screen_at(wizard, width, height);
    (0..milliseconds / 50).find_map(|_| {
        let effect = update(
            wizard,
            Message::Tick(wizard.now + Duration::from_millis(50)),
        );
        effect.filter(|effect| !matches!(effect, Effect::LookUp))
    })
}

pub fn wait(wizard: &mut Wizard, milliseconds: u64) -> Option<Effect> {
    wait_in(wizard, (80, 24), milliseconds)
}

/// Reads the screen, and presses Enter once.
pub fn enter_once(wizard: &mut Wizard) -> Option<Effect> {
    wait(wizard, 1000)
        .or_else(|| press(wizard, &[Enter]))
        .or_else(|| wait(wizard, 1000))
}

/// Agrees to the plan, and to its risks.
pub fn start(wizard: &mut Wizard) {
    let mut effect = enter_once(wizard);
    if screen(wizard).contains(DIALOG) {
        press(wizard, &[Right]);
        effect = enter_once(wizard);
    }
    assert!(matches!(effect, Some(Effect::Start)), "{}", screen(wizard));
}

pub fn tell(wizard: &mut Wizard, event: Event) -> Option<Effect> {
    update(wizard, Message::Run(event))
}

fn drawn(wizard: &Wizard, width: u16, height: u16) -> Buffer {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| draw(frame, wizard)).unwrap();
    terminal.backend().buffer().clone()
}

pub fn screen_at(wizard: &Wizard, width: u16, height: u16) -> String {
    let cells = drawn(wizard, width, height).content;
    assert!(
        cells
            .iter()
            .all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)),
        "colour was used although it is off"
    );
    let row = |row: &[ratatui::buffer::Cell]| {
        let symbols: String = row.iter().map(|cell| cell.symbol()).collect();
        symbols.trim_end().replace(['⠙', '⠸', '⠴', '⠦', '⠇'], "⠋") + "\n"
    };
    cells.chunks(width.max(1).into()).map(row).collect()
}

/// At 80x24, having survived other sizes on the way.
pub fn screen(wizard: &Wizard) -> String {
    for (width, height) in [(0, 0), (7, 3), (40, 12), (200, 2), (100, 12), (3, 50)] {
        screen_at(wizard, width, height);
    }
    screen_at(wizard, 80, 24)
}

#[track_caller]
pub fn sees(wizard: &Wizard, phrase: &str) {
    let screen = screen(wizard);
    assert!(screen.contains(phrase), "no `{phrase}` on:\n{screen}");
}

/// No screen may name one of our options, show a backtick, or use a symbol that the Linux console lacks.
#[track_caller]
pub fn snapshot(name: &str, wizard: &mut Wizard) {
    let both = screen(wizard) + &screen_at(wizard, 140, 40);
    let has_commands = wizard.is_showing_detail || both.contains("Run as");
    for option in [
        "--prefix",
        "--profile",
        "--driver",
        "--cuda",
        "--restart-docker",
        "--mirror",
        "--fix",
        "--for ",
        "--verbose",
        "`",
    ] {
        assert!(
            has_commands || !both.contains(option),
            "{option} is on:\n{both}"
        );
    }
    wizard.symbols = Symbols::Basic;
    let basic = screen_at(wizard, 140, 40) + &screen_at(wizard, 80, 24);
    assert!(
        basic
            .chars()
            .all(|symbol| symbol.is_ascii() || "┌┐└┘─│█░↑↓←→·°\u{fffd}".contains(symbol)),
        "{basic}"
    );
    wizard.symbols = Symbols::All;
    save_in_colour(name, wizard);
    insta::with_settings!({ snapshot_path => "../snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(format!("wizard__{name}"), both);
    });
}

/// With `SCREENS` set to a folder, for `docs/pictures/render.py`.
fn save_in_colour(name: &str, wizard: &mut Wizard) {
    let Some(folder) = std::env::var_os("SCREENS") else {
        return;
    };
    wizard.colour = Colour::On;
    for (width, height) in [(80, 24), (140, 40)] {
        let mut codes = Vec::new();
        for row in drawn(wizard, width, height).content.chunks(width.into()) {
            CrosstermBackend::new(&mut codes)
                .draw((0..).zip(row).map(|(column, cell)| (column, 0, cell)))
                .unwrap();
            codes.push(b'\n');
        }
        std::fs::write(
            std::path::Path::new(&folder).join(format!("{name}-{width}.txt")),
            codes,
        )
        .unwrap();
    }
    wizard.colour = Colour::Off;
}
