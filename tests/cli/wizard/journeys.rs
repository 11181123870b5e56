//! A run from its start to its ending, and the ways in which it can stop.

use crossterm::event::KeyCode::{Enter, Right};
use cuda_wizard::for_tests::{
    Check, CheckStatus, Effect, Error, Event, Message, Outcome, Task, WayBack, Wizard, update,
};

use super::driving::*;
use crate::support::System;

const MEGABYTE: u64 = 1_000_000;

/// Up to the middle of the driver's download.
fn under_way(system: &System) -> Wizard {
    let mut wizard = wizard_on(system);
    press(&mut wizard, &[Enter]);
    start(&mut wizard);
    let steps = wizard.proposal.as_ref().unwrap().job.plan.steps.clone();
    for (index, step) in steps.into_iter().enumerate() {
        let is_driver = step.title.starts_with("Install driver");
        tell(
            &mut wizard,
            Event::StepStarted {
                index,
                title: step.title,
            },
        );
        if is_driver {
            break;
        }
        wait(&mut wizard, 400);
        tell(&mut wizard, Event::StepFinished { index });
    }
    tell(
        &mut wizard,
        Event::Output {
            line: "Selecting previously unselected package \u{1b}[2J".into(),
        },
    );
    download(&mut wizard, [58, 68, 78, 88, 98]);
    wizard
}

/// Half a second apart.
fn download(wizard: &mut Wizard, megabytes: impl IntoIterator<Item = u64>) {
    for done in megabytes {
        wait(wizard, 500);
        tell(
            wizard,
            Event::Download {
                done: done * MEGABYTE,
                total: 169 * MEGABYTE,
            },
        );
    }
}

fn ended(system: &System, tasks: Vec<Task>) -> Wizard {
    let mut wizard = under_way(system);
    assert!(matches!(
        tell(&mut wizard, Event::Finished),
        Some(Effect::Conclude(..))
    ));
    let outcome = Outcome {
        tasks,
        commands: vec!["pip install torch".into()],
        way_back: Some(WayBack {
            commands: ["cuda-wizard rollback 1".into(), "sudo reboot".into()],
        }),
        ..Outcome::done(
            "Installed CUDA 12.6 with cuDNN 9.5.0, on driver 580 (open modules).",
            vec!["System upgrades will keep cuDNN at 9.5.0.".into()],
        )
    };
    update(&mut wizard, Message::Concluded(Ok(outcome)));
    wizard
}

#[test]
fn progress_shows_life_and_a_lost_server_has_a_way_forward() {
    let system = fresh();
    let mut wizard = under_way(&system);
    snapshot("progress", &mut wizard);
    download(&mut wizard, [98; 20]);
    sees(&wizard, "No data for 10 s, trying again");

    let lost = Error::failed(
        "the connection to developer.download.nvidia.com was lost: Connection refused",
    )
    .hint("check the network and any proxy, then try again. `--mirror` names another server");
    assert!(matches!(
        tell(&mut wizard, Event::Failed(lost)),
        Some(Effect::Detect)
    ));
    detect(&mut wizard);
    snapshot("failure", &mut wizard);
    type_in(&mut wizard, "l");
    snapshot("log", &mut wizard);
    assert!(matches!(type_in(&mut wizard, "l\n"), Some(Effect::Start)));
}

#[test]
fn stopping_stays_in_the_wizard_and_quitting_waits_for_the_run_and_its_state() {
    let system = fresh();
    for (key, quits) in [("s", false), ("q", true)] {
        let mut wizard = under_way(&system);
        assert!(matches!(type_in(&mut wizard, key), Some(Effect::Cancel)));
        tell(&mut wizard, Event::Failed(Error::cancelled()));
        assert_eq!(matches!(detect(&mut wizard), Some(Effect::Quit)), quits);
        sees(&wizard, "▸ Continue");
        assert!(
            wizard
                .farewell
                .0
                .contains("No driver, toolkit or library was installed")
        );
    }
}

#[test]
fn the_ending_numbers_what_is_left_and_asks_before_a_reboot() {
    let mut wizard = ended(&fresh(), vec![Task::Reboot, Task::TestGpu(None)]);
    snapshot("ending", &mut wizard);
    assert!(!screen(&wizard).contains('✓'));
    assert!(press(&mut wizard, &[Enter; 7]).is_none());
    snapshot("reboot", &mut wizard);
    assert!(
        matches!(press(&mut wizard, &[Right, Enter]), Some(Effect::Quit)) && wizard.wants_reboot
    );
    assert!(wizard.farewell.0.contains("Ctrl+Alt+F3"));
}

#[test]
fn with_secure_boot_the_key_comes_before_the_reboot() {
    let system = System::debian(12).gpu("2684").secure_boot();
    let mut wizard = ended(
        &system,
        vec![Task::EnrolKey(String::new()), Task::TestGpu(None)],
    );
    snapshot("enrolment", &mut wizard);
    assert!(!screen(&wizard).contains("Reboot now"));
    assert!(matches!(
        press(&mut wizard, &[Enter]),
        Some(Effect::SetUpKey)
    ));
    update(&mut wizard, Message::KeySetUp(Ok(())));
    sees(&wizard, "▸ Reboot now");
    assert!(wizard.farewell.0.contains("Enroll MOK"));
}

#[test]
fn after_the_reboot_it_opens_on_the_test_and_gives_the_commands_again() {
    let journal = r#"{"format": 1, "asked_reboot_in": "earlier"}"#;
    let goal = r#"{"wanted": {"name": "pytorch", "extras": [], "specifiers": ""}, "title": "PyTorch", "components": []}"#;
    let rebooted = |system: System| {
        system
            .file("/var/lib/cuda-wizard/journal.json", journal)
            .file(
                "/var/lib/cuda-wizard/wishes.json",
                format!(r#"{{"format": 1, "wishes": {{"goals": [{goal}]}}}}"#),
            )
    };
    let system = rebooted(with_driver());
    let mut wizard = wizard_on(&system);
    snapshot("welcome_back", &mut wizard);
    assert!(matches!(press(&mut wizard, &[Enter]), Some(Effect::Test)));
    let mut passed = Outcome::done("The GPU works.", Vec::new());
    passed.checks.push(Check {
        name: "Test program".into(),
        status: CheckStatus::Passed("right on GeForce RTX 4090".into()),
    });
    update(&mut wizard, Message::Tested(Ok(passed)));
    snapshot("proven", &mut wizard);

    let system = rebooted(fresh().driver_on_disk("580.95.05", true));
    snapshot("did_not_come_up", &mut wizard_on(&system));
}
