//! What it takes to start a run.

use crossterm::event::KeyCode::{Enter, Right};
use cuda_wizard::for_tests::{DiskNeed, Effect, Event, Message, Resolved, update};

use super::driving::*;
use crate::support::System;

#[test]
fn each_risk_is_said_once_in_a_dialog_that_enter_alone_never_passes() {
    let nouveau = System::ubuntu("24.04").device("2684", "030000", "0000", Some("nouveau"));
    for (name, system, risk) in [
        (
            "enrols_a_key",
            System::debian(12).gpu("2684").secure_boot(),
            "Secure Boot is on",
        ),
        ("adds_a_kernel", fresh().secure_boot(), "newer kernel"),
        ("replaces_nouveau", nouveau, "replaces nouveau"),
        (
            "replaces_an_old_driver",
            fresh().driver("470.256.02", false),
            "no new program",
        ),
    ] {
        let mut wizard = wizard_on(&system);
        press(&mut wizard, &[Enter]);
        assert!(!screen_at(&wizard, 170, 50).contains(risk), "{name}");
        for _ in 0..5 {
            assert!(enter_once(&mut wizard).is_none(), "{name}");
        }
        snapshot(name, &mut wizard);
        assert_eq!(
            screen_at(&wizard, 170, 50).matches(risk).count(),
            1,
            "{name}"
        );
        press(&mut wizard, &[Right]);
        assert!(
            matches!(enter_once(&mut wizard), Some(Effect::Start)),
            "{name}"
        );
        let job = &wizard.proposal.as_ref().unwrap().job;
        assert_eq!(job.request.accepts_key_enrolment, name == "enrols_a_key");
    }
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
            let mut wizard = wizard_on(&fresh());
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
            assert!(matches!(enter_once(&mut wizard), Some(Effect::Start)));
        }
    }
}

#[test]
fn an_install_starts_only_in_a_window_that_shows_the_plan_its_risks_and_its_button() {
    let system = System::debian(12).gpu("2684").secure_boot();
    let mut started = Vec::new();
    for size in [
        (40, 12),
        (120, 12),
        (80, 13),
        (60, 14),
        (40, 50),
        (80, 24),
        (100, 24),
    ] {
        let mut wizard = wizard_on(&system);
        let mut shown = String::new();
        let mut effect = None;
        for key in [Enter, Enter, Right, Enter] {
            press(&mut wizard, &[key]);
            shown += &screen_at(&wizard, size.0, size.1);
            effect = wait_in(&mut wizard, size, 1000);
        }
        let is_whole = ["Undo", "SSH.", "▸ Install"]
            .iter()
            .all(|part| shown.contains(part));
        assert_eq!(is_whole, effect.is_some(), "{shown}");
        assert_eq!(
            shown.contains("Enlarge the window"),
            effect.is_none(),
            "{shown}"
        );
        started.extend(effect.map(|_| size));
    }
    assert_eq!(started, [(40, 50), (80, 24), (100, 24)]);
}

#[test]
fn a_risk_that_arrives_with_the_exact_sizes_takes_back_an_enter_that_still_waits() {
    let mut wizard = wizard_on(&fresh());
    press(&mut wizard, &[Enter]);
    wait(&mut wizard, 1000);
    press(&mut wizard, &[Enter]);
    let disk = vec![DiskNeed {
        folders: vec!["/usr".into()],
        needed: 2_000_000,
        free: 1_000_000,
    }];
    update(
        &mut wizard,
        Message::LookedUp(Event::Resolved(Resolved {
            disk,
            ..Resolved::default()
        })),
    );
    assert!(wait(&mut wizard, 2000).is_none());
    sees(&wizard, "the plan has just changed");
}

#[test]
fn a_key_that_closes_the_help_does_nothing_else() {
    let mut wizard = wizard_on(&fresh());
    press(&mut wizard, &[Enter]);
    start(&mut wizard);
    type_in(&mut wizard, "?");
    snapshot("help", &mut wizard);
    assert!(type_in(&mut wizard, "q").is_none());
    assert!(matches!(type_in(&mut wizard, "q"), Some(Effect::Cancel)));
}
