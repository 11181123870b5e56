//! The wizard's screens as snapshots, driven by keys and by a run's events.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::KeyCode::{self, Char, Down, End, Enter, Esc, Left, Right, Up};
use cuda_wizard::for_tests::{
    Catalog, Colour, Context, Description, Effect, Error, Event, Host, Message, Outcome, Request,
    Symbols, Verification, Wizard, draw, examine, update,
};
use insta::assert_snapshot;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::Color;

use crate::support::{System, project};

fn wizard_on(system: &System) -> Wizard {
    wizard_with(system, Description::default())
}

fn wizard_with(system: &System, description: Description) -> Wizard {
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
        description,
        recorded: None,
        lock_timeout_seconds: 0,
    };
    let mut machine = context.machine().unwrap();
    (machine.is_another_machine, machine.free_bytes) =
        (false, [("/usr/local".into(), 80_000_000_000)].into());
    let found = examine(&context, machine);
    let mut wizard = Wizard::new(
        Arc::new(context),
        Request::default(),
        Verification::Run,
        Colour::Off,
    );
    update(&mut wizard, Message::Detected(Ok(Box::new(found))));
    wizard
}

thread_local! {
    static CLOCK: Cell<Instant> = Cell::new(Instant::now());
}

fn in_milliseconds(milliseconds: u64) -> Instant {
    CLOCK.set(CLOCK.get() + Duration::from_millis(milliseconds));
    CLOCK.get()
}

/// As fast as a held key repeats.
fn press(wizard: &mut Wizard, keys: &[KeyCode]) -> Option<Effect> {
    keys.iter().fold(None, |_, key| {
        update(wizard, Message::Key((*key).into(), in_milliseconds(30)))
    })
}

/// Lets frames pass with no key, in a window of this size.
fn wait_in(wizard: &mut Wizard, (width, height): (u16, u16), milliseconds: u64) -> Option<Effect> {
    screen_at(wizard, width, height);
    (0..milliseconds / 50).find_map(|_| update(wizard, Message::Tick(in_milliseconds(50))))
}

fn wait(wizard: &mut Wizard, milliseconds: u64) -> Option<Effect> {
    wait_in(wizard, (80, 24), milliseconds)
}

/// Reads the plan, and presses Enter once.
fn agree(wizard: &mut Wizard) -> Option<Effect> {
    wait(wizard, 1000)
        .or_else(|| press(wizard, &[Enter]))
        .or_else(|| wait(wizard, 1000))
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
    assert_snapshot!("start", screen(&wizard));
    press(&mut wizard, &[Enter]);
    assert_snapshot!("review", screen(&wizard));
    press(&mut wizard, &[Char('c')]);
    assert_snapshot!("commands_large", screen_at(&wizard, 200, 50));
    assert!(matches!(agree(&mut wizard), Some(Effect::Start)));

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
    assert!(
        screen(&wizard).contains("This step has run for")
            && screen(&wizard).contains("module can take several minutes")
    );
    press(&mut wizard, &[Char('l')]);
    assert_snapshot!("progress", screen(&wizard));
    assert!(matches!(
        update(&mut wizard, Message::Run(Event::Finished)),
        Some(Effect::Conclude(..))
    ));
    update(
        &mut wizard,
        Message::Concluded(Ok(Outcome {
            commands: vec!["pip install torch".into()],
            ..Outcome::done("Installed.", vec!["Reboot to load the driver.".into()])
        })),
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
    press(&mut wizard, &[Enter]);
    assert_snapshot!("doctor", screen(&wizard));
    press(&mut wizard, &[Enter, Char('c')]);
    assert!(screen(&wizard).contains("dpkg --configure -a"));
}

fn with_driver() -> Wizard {
    wizard_on(
        &System::ubuntu("24.04")
            .gpu("2684")
            .driver("580.95.05", true),
    )
}

#[test]
fn the_options_change_the_plan_under_review() {
    let mut wizard = with_driver();
    press(&mut wizard, &[Enter, Right, Right, Enter]);
    assert_snapshot!("options", screen(&wizard));
    press(
        &mut wizard,
        &[Down, Right, Right, Up, Enter, Char('c'), End],
    );
    assert!(
        screen_at(&wizard, 200, 50).contains("cuda-libraries-12-6 libcudnn9-cuda-12=9.5.0.50-1")
    );
    press(&mut wizard, &[Esc]);
    assert!(screen(&wizard).contains("Main steps"));
    press(&mut wizard, &[Esc]);
    assert!(screen(&wizard).contains("What is the GPU for?"));
}

#[test]
fn a_goal_is_one_enter_from_its_plan_and_several_can_be_ticked() {
    let mut wizard = wizard_on(&System::ubuntu("22.04").gpu("1b06"));
    press(&mut wizard, &[Down, Down, Down, Enter]);
    assert_snapshot!("review_of_a_goal", screen(&wizard));
    press(&mut wizard, &[Esc, Down]);
    assert!(screen(&wizard).contains("vLLM needs a GPU of compute capability 7.5"));
    press(&mut wizard, &[End, Up, Enter, Down, Enter, Down, Enter]);
    assert_snapshot!("goals", screen(&wizard));
    press(&mut wizard, &[KeyCode::Home, Enter]);
    assert!(
        screen(&wizard).contains("The plan for TensorFlow 2.22 and PyTorch 2.14"),
        "{}",
        screen(&wizard)
    );
}

#[test]
fn enter_alone_never_starts_what_could_stop_the_machine_from_working() {
    let nouveau = System::ubuntu("24.04").device("2684", "030000", "0000", Some("nouveau"));
    for (name, system) in [
        ("enrols_a_key", System::debian(12).gpu("2684").secure_boot()),
        (
            "adds_a_kernel",
            System::ubuntu("24.04").gpu("2684").secure_boot(),
        ),
        ("replaces_nouveau", nouveau),
        (
            "replaces_an_old_driver",
            System::ubuntu("24.04")
                .gpu("2684")
                .driver("470.256.02", false),
        ),
    ] {
        let mut wizard = wizard_on(&system);
        for _ in 0..6 {
            assert!(press(&mut wizard, &[Enter]).is_none(), "{name}");
        }
        press(&mut wizard, &[Enter]);
        assert_snapshot!(name, screen(&wizard));
        press(&mut wizard, &[Right]);
        assert!(matches!(agree(&mut wizard), Some(Effect::Start)), "{name}");
        let job = &wizard.proposal.as_ref().unwrap().job;
        assert_eq!(job.request.accepts_key_enrolment, name == "enrols_a_key");
    }
}

#[test]
fn the_review_says_whether_a_reboot_is_needed() {
    let fresh = || System::ubuntu("24.04");
    let machines = [
        (fresh().gpu("2684"), "Only if the driver does not load"),
        (
            fresh().device("2684", "030000", "0000", Some("nouveau")),
            "Needed afterwards",
        ),
        (
            fresh().gpu("2684").package("gdm3", "46.0-1"),
            "Needed afterwards",
        ),
        (fresh().gpu("2684").driver("580.95.05", true), "Not needed"),
    ];
    for (system, answer) in machines {
        let mut wizard = wizard_on(&system);
        press(&mut wizard, &[Enter]);
        let review = screen(&wizard);
        let row = review.lines().find(|line| line.contains("Reboot  "));
        assert!(row.is_some_and(|row| row.contains(answer)), "{review}");
    }
}

#[test]
fn a_machine_that_is_set_up_opens_on_its_status() {
    let system = System::ubuntu("24.04")
        .gpu("2684")
        .driver("580.95.05", true)
        .toolkit("12.6")
        .cudnn("9.5.0.50", 12);
    let mut wizard = wizard_on(&system);
    assert_snapshot!("status", screen(&wizard));
    press(&mut wizard, &[Down, Down, Enter]);
    assert!(screen(&wizard).contains("What is the GPU for?"));
    assert!(matches!(
        press(&mut wizard, &[Esc, Up, Enter]),
        Some(Effect::Start)
    ));
    assert!(!wizard.proposal.as_ref().unwrap().job.changes_machine());
}

#[test]
fn every_screen_has_help_and_fits_the_linux_console() {
    let mut wizard = with_driver();
    wizard.symbols = Symbols::Basic;
    let ways: [&[KeyCode]; 7] = [
        &[],
        &[End, Up, Enter],
        &[Esc, Down, Enter],
        &[End, Enter],
        &[Esc, KeyCode::Home, Enter],
        &[Enter],
        &[Enter],
    ];
    let mut helps = std::collections::BTreeSet::new();
    for keys in ways {
        wait(&mut wizard, 1000);
        press(&mut wizard, keys);
        wait(&mut wizard, 1000);
        let shown = screen(&wizard);
        assert!(
            shown.contains("? help")
                && shown
                    .chars()
                    .all(|c| c.is_ascii() || "┌┐└┘─│█░↑↓←→·".contains(c)),
            "{shown}"
        );
        press(&mut wizard, &[Char('?')]);
        helps.insert(screen(&wizard));
        press(&mut wizard, &[Enter]);
    }
    assert_eq!(helps.len(), ways.len());
}

#[test]
fn a_toolkit_that_the_index_lacks_returns_to_the_pairings() {
    let mut wizard = wizard_on(&System::ubuntu("24.04").gpu("2684"));
    press(&mut wizard, &[End, Enter]);
    assert_snapshot!("pairing", screen(&wizard));
    press(&mut wizard, &[Enter; 2]);
    agree(&mut wizard);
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
    press(&mut wizard, &[Enter]);
    agree(&mut wizard);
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
    let mut wizard = with_driver();
    press(&mut wizard, &[End, Enter, Enter, Down, Down, Right]);
    assert!(screen(&wizard).contains("CUDA 12.6 with cuDNN 9.5.1"));
    press(&mut wizard, &[Left; 4]);
    assert!(screen(&wizard).contains("< none >") && screen(&wizard).contains("CUDA 12.6, on"));
}

#[test]
fn a_failure_leads_back_to_a_fresh_look_at_the_machine() {
    let mut wizard = wizard_on(&System::ubuntu("24.04").gpu("2684"));
    press(&mut wizard, &[Enter]);
    agree(&mut wizard);
    update(
        &mut wizard,
        Message::Run(Event::Failed(Error::failed("dpkg failed"))),
    );
    assert!(matches!(
        press(&mut wizard, &[Right, Enter]),
        Some(Effect::Detect)
    ));
    assert!(
        screen(&wizard).contains("Looking at the GPU")
            && screen_at(&wizard, 39, 11).contains("Enlarge the window")
    );
}

#[test]
fn a_doubled_or_held_enter_installs_nothing() {
    // What comes after the first press: pauses in milliseconds, each ended by another.
    let held_after = |delay| [&[delay][..], &[50; 40]].concat();
    let slowly_repeated = vec![500; 6];
    let patterns = [
        vec![0],
        vec![150],
        held_after(250),
        held_after(650),
        held_after(2000),
        slowly_repeated,
    ];
    for pauses in patterns {
        for is_on_the_review in [false, true] {
            // On the review, a press with nothing after it for that long has been taken.
            if is_on_the_review && pauses[0] > 660 {
                continue;
            }
            let mut wizard = wizard_on(&System::ubuntu("24.04").gpu("2684"));
            press(&mut wizard, &[Enter]);
            if is_on_the_review {
                wait(&mut wizard, 5000);
                press(&mut wizard, &[Enter]);
            }
            for pause in &pauses {
                assert!(wait(&mut wizard, *pause).is_none(), "{pauses:?}");
                assert!(press(&mut wizard, &[Enter]).is_none(), "{pauses:?}");
            }
            assert!(wait(&mut wizard, 5000).is_none(), "{pauses:?}");
            assert!(screen(&wizard).contains("Nothing was started"));
            assert!(matches!(agree(&mut wizard), Some(Effect::Start)));
        }
    }
}

#[test]
fn an_install_starts_only_in_a_window_that_shows_the_plan_its_warning_and_its_button() {
    let system = System::debian(12).gpu("2684").secure_boot();
    let mut started = 0;
    for size in [
        (40, 12),
        (120, 12),
        (80, 13),
        (60, 14),
        (40, 40),
        (60, 22),
        (100, 19),
        (80, 24),
    ] {
        let mut wizard = wizard_on(&system);
        press(&mut wizard, &[Enter]);
        wait_in(&mut wizard, size, 1000);
        press(&mut wizard, &[Right]);
        wait_in(&mut wizard, size, 1000);
        let shown = screen_at(&wizard, size.0, size.1);
        press(&mut wizard, &[Enter]);
        let has_started = wait_in(&mut wizard, size, 1000).is_some();
        let is_whole =
            ["Main steps", "load.", "▸ Install", "[Save]"].map(|part| shown.contains(part));
        assert_eq!(is_whole, [has_started; 4], "{shown}");
        assert!(
            size.1 >= 24 || !has_started || shown.contains("Reboot  "),
            "{shown}"
        );
        assert_eq!(
            shown.contains("Enlarge the window"),
            !has_started,
            "{shown}"
        );
        started += usize::from(has_started);
    }
    assert_eq!(started, 2);
}

#[test]
fn another_cards_plan_is_never_called_found_and_can_only_be_saved() {
    let system = System::ubuntu("24.04").gpu("2b85");
    let mut picked = wizard_on(&system);
    press(
        &mut picked,
        &[End, Enter, End, Up, Enter, Down, Down, Down, Down, Enter],
    );
    let named = Description {
        gpus: vec!["gtx 1080 ti".into()],
        ..Description::default()
    };
    for wizard in [&mut picked, &mut wizard_with(&system, named)] {
        let start = screen(wizard);
        assert!(start.contains("Plan for GeForce GTX 1080 Ti") && !start.contains("Found"));
        press(wizard, &[Enter]);
        let review = screen(wizard);
        assert!(review.contains("For GeForce GTX 1080 Ti"), "{review}");
        assert!(
            matches!(agree(wizard), Some(Effect::SaveScript)),
            "{review}"
        );
    }
    press(&mut picked, &[Esc, Esc]);
    assert!(screen(&picked).contains("Found GeForce RTX 5090"));
}
