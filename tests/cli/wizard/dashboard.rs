//! A machine that is set up.

use crossterm::event::KeyCode::{Enter, Esc};
use cuda_wizard::for_tests::{Effect, Event, Message, Reading, update};
use serde_json::{Value, json};

use super::driving::*;
use crate::support::{System, project};

const HISTORY: &str = "/var/lib/cuda-wizard/history.json";

fn history() -> Value {
    serde_json::from_slice(&std::fs::read(project("tests/formats/3/history.json")).unwrap())
        .unwrap()
}

fn set_up() -> System {
    with_driver()
        .toolkit("12.8")
        .toolkit("12.6")
        .cudnn("9.5.0.50", 12)
}

#[test]
fn it_shows_the_gpus_at_work_and_leads_to_each_change() {
    let system = set_up().file(HISTORY, history().to_string());
    let mut wizard = wizard_on(&system);
    let reading = Reading {
        name: "GeForce RTX 4090".into(),
        memory: Some((9 << 30, 24 << 30)),
        load_percent: Some(64),
        celsius: Some(58),
    };
    update(&mut wizard, Message::Readings(vec![reading]));
    snapshot("dashboard", &mut wizard);
    for (row, name) in [
        ("driver", "drivers"),
        ("everything", "removals"),
        ("history", "history"),
        ("make it", "toolkit"),
    ] {
        press(&mut wizard, &[Esc]);
        type_in(&mut wizard, &format!("/{row}\n"));
        snapshot(name, &mut wizard);
    }
    press(&mut wizard, &[Enter]);
    sees(&wizard, "▸ Switch");
}

#[test]
fn an_upgrade_cannot_be_agreed_to_before_the_repositories_have_answered() {
    let system = set_up();
    let mut wizard = wizard_on(&system);
    type_in(&mut wizard, "/upgrade\n");
    assert!(enter_once(&mut wizard).is_none());
    sees(&wizard, "Asking the repositories for fixes");
    update(&mut wizard, Message::LookedUp(Event::Finished));
    assert!(matches!(enter_once(&mut wizard), Some(Effect::Start)));
}

#[test]
fn problems_come_first_and_lead_to_a_plan() {
    let system = System::ubuntu("22.04")
        .gpu("1b06")
        .driver("580.95.05", false)
        .toolkit("12.6")
        .cudnn("9.28.1.4", 12)
        .file("/var/lib/dpkg/updates/0001", "");
    let mut wizard = wizard_on(&system);
    press(&mut wizard, &[Enter]);
    snapshot("doctor", &mut wizard);
    type_in(&mut wizard, "\nc");
    sees(&wizard, "dpkg --configure -a");
}

#[test]
fn a_run_that_stopped_is_offered_again_with_its_own_versions() {
    let mut earlier = wizard_on(&with_driver());
    type_in(&mut earlier, "/myself\n/12.8\n");
    let job = earlier.proposal.unwrap().job;
    assert!(job.command.ends_with("--cuda 12.8"), "{}", job.command);

    let mut history = history();
    let before = &mut history["runs"][0]["before"];
    before["inventory"]["installs"] = json!([]);
    let run = json!({
        "number": 1, "started": "2027-01-04T09:12:00Z", "command": "cuda-wizard --cuda 12.8", "ending": "cancelled",
        "before": before, "task": [job.work, job.request],
    });
    let system = fresh().file(HISTORY, json!({"format": 1, "runs": [run]}).to_string());
    let mut wizard = wizard_on(&system);
    snapshot("resume", &mut wizard);
    press(&mut wizard, &[Enter]);
    sees(&wizard, "12.8, full");
    assert_eq!(
        wizard.proposal.unwrap().job.command,
        "cuda-wizard --cuda 12.8"
    );
}
