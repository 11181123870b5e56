//! From the first screen to the review.

use crossterm::event::KeyCode::{Down, End, Enter, Esc, Left, Right, Up};
use cuda_wizard::for_tests::{
    Description, DiskNeed, Effect, Error, Event, Message, Product, Resolved, update,
};

use super::driving::*;
use crate::support::System;

#[test]
fn the_review_says_what_happens_and_gets_its_exact_sizes_meanwhile() {
    let mut wizard = wizard_on(&fresh());
    snapshot("start", &mut wizard);
    press(&mut wizard, &[Enter]);
    let tick = Message::Tick(wizard.now);
    assert!(matches!(update(&mut wizard, tick), Some(Effect::LookUp)));
    snapshot("review", &mut wizard);

    let cuda = wizard.selection().unwrap().cuda.unwrap();
    let packages = [
        ("nvidia-dkms-580-open", "580.196.07-1"),
        ("cuda-toolkit-12-6", "12.6.3-1"),
    ];
    let resolved = Resolved {
        packages: packages
            .map(|(name, version)| (name.into(), version.into()))
            .into(),
        download_bytes: 3_900_000_000,
        product_bytes: vec![
            (Product::Driver, 371_000_000),
            (Product::Toolkit(cuda), 3_028_000_000),
            (Product::Cudnn(9), 417_000_000),
        ],
        profiler_bytes: Some(920_000_000),
        disk: vec![DiskNeed {
            folders: vec!["/var/cache".into()],
            needed: 3_900_000_000,
            free: 2_000_000_000,
        }],
        ..Resolved::default()
    };
    for event in [Event::Resolved(resolved), Event::Finished] {
        update(&mut wizard, Message::LookedUp(event));
    }
    snapshot("review_with_exact_sizes", &mut wizard);
    sees(&wizard, "and saves 920 MB");
    press(&mut wizard, &[Enter]);
    sees(
        &wizard,
        "needs 3.9 GB in /var/cache, and only 2.0 GB is free",
    );

    press(&mut wizard, &[Esc]);
    type_in(&mut wizard, "p");
    sees(&wizard, "12.6, no profilers");
    sees(&wizard, "Leaving out the profilers saves about");
    type_in(&mut wizard, "c");
    snapshot("commands", &mut wizard);
}

#[test]
fn a_look_up_that_fails_or_refuses_says_so_on_the_review() {
    let mut wizard = wizard_on(&fresh());
    type_in(&mut wizard, "/myself\n");
    snapshot("pairings", &mut wizard);
    let refusal = Error::refused("the repository does not have CUDA 12.6").hint("it has 12.8");
    for (error, words) in [
        (refusal, "It has 12.8."),
        (Error::failed("no route"), "The sizes are estimates"),
    ] {
        press(&mut wizard, &[Enter]);
        wait(&mut wizard, 100);
        update(&mut wizard, Message::LookedUp(Event::Failed(error)));
        sees(&wizard, words);
        press(&mut wizard, &[Esc]);
    }
}

#[test]
fn the_options_change_the_plan_under_review() {
    let mut wizard = wizard_on(&with_driver());
    type_in(&mut wizard, "\no");
    snapshot("options", &mut wizard);
    press(&mut wizard, &[Down, Right, Right, Esc]);
    sees(&wizard, "libraries only, no nvcc");
    type_in(&mut wizard, "ojjl");
    sees(&wizard, "< 9.5.1 >");
    press(&mut wizard, &[Left; 4]);
    sees(&wizard, "< none >");
    press(&mut wizard, &[Esc, Esc]);
    sees(&wizard, "What is the GPU for?");
}

#[test]
fn lists_take_the_usual_keys() {
    let mut wizard = wizard_on(&System::ubuntu("22.04").gpu("1b06"));
    type_in(&mut wizard, "4");
    snapshot("review_of_a_goal", &mut wizard);
    press(&mut wizard, &[Esc]);
    type_in(&mut wizard, "j");
    sees(&wizard, "vLLM needs a GPU of compute capability 7.5");
    type_in(&mut wizard, "kkkkk");
    sees(&wizard, "▸   Choose versions myself");
    type_in(&mut wizard, "9 j ");
    snapshot("goals", &mut wizard);
    type_in(&mut wizard, "/qq");
    sees(&wizard, "nothing matches");
    press(&mut wizard, &[Esc, Enter]);
    sees(&wizard, "The plan for TensorFlow 2.22 and PyTorch 2.14");
}

#[test]
fn a_search_of_the_first_screen_leads_to_a_goal_that_is_not_on_it() {
    let mut wizard = wizard_on(&fresh());
    type_in(&mut wizard, "/onnx\n");
    sees(&wizard, "ONNX Runtime");
}

#[test]
fn a_goal_that_needs_only_the_installed_driver_says_so() {
    let mut wizard = wizard_on(&with_driver());
    type_in(&mut wizard, "2");
    sees(&wizard, "Your driver is all that PyTorch needs.");
    assert_eq!(
        wizard.proposal.unwrap().commands()[..2],
        [
            "sudo apt-get install python3-venv",
            "python3 -m venv .venv && . .venv/bin/activate"
        ]
    );
}

#[test]
fn a_dead_end_has_a_screen_that_says_what_to_do() {
    snapshot("no_gpu", &mut wizard_on(&System::ubuntu("24.04")));
    let fedora =
        System::with_os_release("ID=fedora\nVERSION_ID=43\nPRETTY_NAME=\"Fedora Linux 43\"\n")
            .gpu("2684");
    let mut wizard = wizard_on(&fedora);
    snapshot("own_driver", &mut wizard);
    assert!(wizard.farewell.0.contains("akmod-nvidia"));

    let mut wizard = wizard_on(
        &System::with_os_release("ID=gentoo\nPRETTY_NAME=\"Gentoo Linux\"\n").gpu("2684"),
    );
    snapshot("unsupported_system", &mut wizard);
    type_in(&mut wizard, "\n\n");
    let job = &wizard.proposal.as_ref().unwrap().job;
    assert!(job.request.prefix.as_ref().unwrap().ends_with("/cuda") && !job.needs_root());
}

#[test]
fn a_row_that_does_not_fit_leads_to_its_remedy() {
    let system = fresh().driver("535.183.01", false);
    let mut wizard = wizard_on(&system);
    type_in(&mut wizard, "/myself\n/13.0\n");
    snapshot("refusal", &mut wizard);
    press(&mut wizard, &[Enter]);
    sees(&wizard, "535.183.01 → 580");
}

#[test]
fn another_cards_plan_is_never_called_found_and_can_only_be_saved() {
    let system = System::ubuntu("24.04").gpu("2b85");
    let mut picked = wizard_on(&system);
    press(&mut picked, &[End, Enter, End, Up, Enter]);
    snapshot("other_gpu", &mut picked);
    type_in(&mut picked, "/1080\n");
    let named = Description {
        gpus: vec!["gtx 1080 ti".into()],
        ..Description::default()
    };
    for wizard in [&mut picked, &mut wizard_with(&system, named)] {
        let start = screen(wizard);
        assert!(start.contains("Plan for GeForce GTX 1080 Ti") && !start.contains("Found"));
        press(wizard, &[Enter]);
        sees(wizard, "for GeForce GTX 1080 Ti");
        assert!(matches!(enter_once(wizard), Some(Effect::SaveScript)));
    }
    press(&mut picked, &[Esc, Esc]);
    sees(&picked, "Found GeForce RTX 5090");
}

#[test]
fn the_review_says_whether_a_reboot_is_needed() {
    let machines = [
        (fresh(), "Only if the driver does not load"),
        (
            System::ubuntu("24.04").device("2684", "030000", "0000", Some("nouveau")),
            "Needed afterwards",
        ),
        (fresh().package("gdm3", "46.0-1"), "Needed afterwards"),
        (with_driver(), "Not needed"),
    ];
    for (system, answer) in machines {
        let mut wizard = wizard_on(&system);
        press(&mut wizard, &[Enter]);
        sees(&wizard, &format!("Reboot    {answer}"));
    }
}
