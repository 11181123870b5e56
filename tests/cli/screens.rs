//! The wizard's screens as snapshots, driven by keys and by a run's events.

use std::sync::Arc;

use crossterm::event::KeyCode::{self, Down, Enter, Esc, Right};
use cuda_wizard::app::{Context, Outcome, Verification};
use cuda_wizard::base::error::Error;
use cuda_wizard::base::host::Host;
use cuda_wizard::catalog::Catalog;
use cuda_wizard::machine::Description;
use cuda_wizard::machine::Request;
use cuda_wizard::session::Event;
use cuda_wizard::ui::wizard::{Colour, Effect, Message, Wizard, draw, update};
use insta::assert_snapshot;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::Color;

use crate::support::{System, project};

fn wizard_on(system: &System) -> Wizard {
    let path = format!("{}:/usr/bin:/bin", project("tests/cli/bin").display());
    let variables = [
        ("PATH", path.as_str()),
        ("container", ""),
        ("LD_LIBRARY_PATH", ""),
    ]
    .map(|(name, value)| (name.into(), value.into()));
    let host = Host::mounted_at(system.root.path().into()).with_variables(variables.into());
    let context = Context {
        python: None,
        host,
        catalog: Catalog::load(None).unwrap(),
        description: Description::default(),
        recorded: None,
        lock_timeout_seconds: 0,
    };
    let mut machine = context.machine().unwrap();
    (machine.is_another_machine, machine.free_bytes) =
        (false, [("/usr/local".into(), 80_000_000_000)].into());
    let diagnosis = cuda_wizard::app::diagnose::of(&context, &machine);
    let mut wizard = Wizard::new(
        Arc::new(context),
        Request::default(),
        Verification::Run,
        Colour::Off,
    );
    update(
        &mut wizard,
        Message::Detected(Ok(Box::new((machine, diagnosis)))),
    );
    wizard
}

fn press(wizard: &mut Wizard, keys: &[KeyCode]) -> Option<Effect> {
    keys.iter()
        .fold(None, |_, key| update(wizard, Message::Key((*key).into())))
}

fn screen_at(wizard: &Wizard, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| draw(frame, wizard)).unwrap();
    let cells = &terminal.backend().buffer().content;
    assert!(
        cells
            .iter()
            .all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)),
        "colour was used although it is off"
    );
    let row = |row: &[ratatui::buffer::Cell]| {
        row.iter()
            .map(|cell| cell.symbol())
            .collect::<String>()
            .trim_end()
            .replace(['⠙', '⠸', '⠴', '⠦', '⠇'], "⠋")
            + "\n"
    };
    cells.chunks(width.max(1).into()).map(row).collect()
}

/// At 80x24, having survived every smaller size on the way.
fn screen(wizard: &Wizard) -> String {
    for (width, height) in [(0, 0), (1, 1), (7, 3), (20, 6), (40, 12), (200, 2), (3, 50)] {
        screen_at(wizard, width, height);
    }
    screen_at(wizard, 80, 24)
}

#[test]
fn from_the_first_screen_to_the_result() {
    let mut wizard = wizard_on(&System::ubuntu("24.04").gpu("2684"));
    for name in ["machine", "pairing", "options"] {
        assert_snapshot!(name, screen(&wizard));
        press(&mut wizard, &[Enter]);
    }
    assert_snapshot!("review", screen(&wizard));
    assert_snapshot!("review_large", screen_at(&wizard, 200, 50));
    assert!(matches!(press(&mut wizard, &[Enter]), Some(Effect::Start)));

    let events = [
        Event::StepFinished { index: 4 },
        Event::StepStarted {
            index: 5,
            title: String::new(),
        },
        Event::Download {
            done: 300_000_000,
            total: 400_000_000,
        },
        Event::Packages {
            done: 3,
            total: 12,
            message: "Unpacking nvidia-dkms-580-open".into(),
        },
        Event::Output {
            line: "Selecting previously unselected package \u{1b}[2J".into(),
        },
    ];
    events
        .into_iter()
        .for_each(|event| drop(update(&mut wizard, Message::Run(event))));
    assert_snapshot!("progress", screen(&wizard));
    assert!(matches!(
        update(&mut wizard, Message::Run(Event::Finished)),
        Some(Effect::Conclude(..))
    ));
    update(
        &mut wizard,
        Message::Concluded(Ok(Outcome::done(
            "Installed.",
            vec!["Reboot to load the driver.".into()],
        ))),
    );
    assert_snapshot!("result", screen(&wizard));
}

#[test]
fn findings_come_first_and_lead_to_a_plan() {
    let system = System::ubuntu("22.04")
        .gpu("1b06")
        .driver("580.95.05", false)
        .toolkit("12.6")
        .cudnn("9.28.1.4", 12)
        .file("/var/lib/dpkg/updates/0001", "");
    let mut wizard = wizard_on(&system);
    assert_snapshot!("findings", screen(&wizard));
    press(&mut wizard, &[Down, Down, Enter]);
    assert_snapshot!("doctor", screen(&wizard));
    press(&mut wizard, &[Enter]);
    assert!(screen(&wizard).contains("dpkg --configure -a"));
}

#[test]
fn options_and_frameworks_change_the_plan() {
    let mut wizard = wizard_on(
        &System::ubuntu("24.04")
            .gpu("2684")
            .driver("580.95.05", true),
    );
    press(
        &mut wizard,
        &[Enter, Enter, Down, Right, Right, KeyCode::Up, Enter],
    );
    assert!(screen(&wizard).contains("Installs  cuda-libraries-12-6 libcudnn9-cuda-12=9.5.0.50-1"));
    press(
        &mut wizard,
        &[Esc, Esc, Down, Down, Enter, Down, Enter, KeyCode::PageDown],
    );
    assert_snapshot!("frameworks", screen(&wizard));
    press(&mut wizard, &[Enter]);
    assert!(screen(&wizard).contains("For TensorFlow 2.22"));
}

#[test]
fn secure_boot_needs_the_console_confirmed() {
    let mut wizard = wizard_on(&System::debian(12).gpu("2684").secure_boot());
    press(&mut wizard, &[Enter, Enter, Enter]);
    assert_snapshot!("secure_boot", screen(&wizard));
    press(&mut wizard, &[Enter, KeyCode::Up, Enter]);
    assert!(screen(&wizard).contains("▸ Install"));
}

#[test]
fn a_toolkit_that_the_index_lacks_returns_to_the_pairings() {
    let mut wizard = wizard_on(&System::ubuntu("24.04").gpu("2684"));
    press(&mut wizard, &[Enter; 4]);
    update(
        &mut wizard,
        Message::Run(Event::Failed(
            Error::refused("the repository does not have CUDA 12.6").hint("it has 12.8"),
        )),
    );
    let screen = screen(&wizard);
    assert!(
        screen.contains("Choose CUDA and cuDNN") && screen.contains("It has 12.8"),
        "{screen}"
    );
}

#[test]
fn quitting_a_run_waits_for_it_to_stop() {
    let mut wizard = wizard_on(&System::ubuntu("24.04").gpu("2684"));
    press(&mut wizard, &[Enter; 4]);
    assert!(matches!(
        press(&mut wizard, &[KeyCode::Char('q')]),
        Some(Effect::Cancel)
    ));
    assert!(matches!(
        update(&mut wizard, Message::Run(Event::Failed(Error::cancelled()))),
        Some(Effect::Quit)
    ));
}

#[test]
fn the_options_offer_other_cudnn_releases_and_none() {
    let mut wizard = wizard_on(
        &System::ubuntu("24.04")
            .gpu("2684")
            .driver("580.95.05", true),
    );
    press(&mut wizard, &[Enter, Enter, Down, Down, Right]);
    assert!(screen(&wizard).contains("CUDA 12.6 with cuDNN 9.5.1"));
    press(&mut wizard, &[KeyCode::Left; 4]);
    assert!(screen(&wizard).contains("< none >") && screen(&wizard).contains("CUDA 12.6, on"));
}

#[test]
fn a_failure_leads_back_to_a_fresh_look_at_the_machine() {
    let mut wizard = wizard_on(&System::ubuntu("24.04").gpu("2684"));
    press(&mut wizard, &[Enter; 4]);
    update(
        &mut wizard,
        Message::Run(Event::Failed(Error::failed("dpkg failed"))),
    );
    assert!(matches!(
        press(&mut wizard, &[Right, Enter]),
        Some(Effect::Detect)
    ));
    assert!(
        screen(&wizard).contains("This machine")
            && screen_at(&wizard, 39, 11).contains("Enlarge the window")
    );
}
