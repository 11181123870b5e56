//! What a machine remembers: its wishes, the reboot that it was asked for, and its runs.

use serde_json::{Value, json};

use crate::support::System;

const WISHES: &str = "/var/lib/cuda-wizard/wishes.json";
const JOURNAL: &str = "/var/lib/cuda-wizard/journal.json";
const HISTORY: &str = "/var/lib/cuda-wizard/history.json";

fn working() -> System {
    System::ubuntu("24.04")
        .gpu("2684")
        .driver("580.95.05", true)
}

fn wishing(system: System, wishes: Value) -> System {
    system.file(WISHES, json!({"format": 1, "wishes": wishes}).to_string())
}

fn goal(name: &str, title: &str, more: Value) -> Value {
    let mut goal = json!({
        "wanted": {"name": name, "extras": [], "specifiers": ""},
        "title": title,
        "components": [],
    });
    goal.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    goal
}

fn for_tensorflow() -> System {
    let given = json!({"cuda": "12.6", "cudnn": "9.5.0.50", "minimum_driver": "525.60.13"});
    let system = working().toolkit("12.6").cudnn("9.5.0.50", 12);
    wishing(
        system,
        json!({"goals": [goal("tensorflow", "TensorFlow", given)]}),
    )
}

#[test]
fn a_second_goal_stays_on_what_the_first_was_given() {
    let forgetful = working().toolkit("12.6").cudnn("9.5.0.50", 12);
    forgetful
        .plan("--for onnxruntime")
        .says("libcudnn9-cuda-13");
    for_tensorflow()
        .plan("--for onnxruntime")
        .says("set up for earlier: TensorFlow")
        .omits("cuda-13");
}

#[test]
fn only_a_named_version_takes_from_an_earlier_goal_and_the_plan_says_so() {
    let system = for_tensorflow();
    system
        .plan("--cuda 13.0")
        .says("TensorFlow, which loses cuDNN 9.5.0 for CUDA 12");
    system
        .run("--dry-run --for onnxruntime>=1.27")
        .exits(3)
        .says("uninstall --for tensorflow");
    system.plan("--cuda 12.8").omits("loses");
}

#[test]
fn status_lists_the_wishes_and_says_which_is_no_longer_met() {
    assert_eq!(
        for_tensorflow().run("status --json").json()["wishes"],
        json!(["TensorFlow"])
    );
    for_tensorflow().run("status").omits("no longer");
    let without_toolkit = for_tensorflow();
    std::fs::remove_dir_all(without_toolkit.path("/usr/local")).unwrap();
    without_toolkit
        .run("status")
        .says("TensorFlow needs CUDA 12.6");
}

#[test]
fn a_request_that_names_only_the_driver_leaves_the_toolkit_as_it_was_asked_for() {
    let docker = goal(
        "docker",
        "Docker",
        json!({"components": ["container-toolkit"]}),
    );
    let host = || wishing(working(), json!({"goals": [docker]}));
    host()
        .plan("--driver 595")
        .says("Install driver 595")
        .omits("cuda-toolkit-12");
    host().plan("--with persistence").omits("libcudnn");
    host().plan("--with nccl").says("cuda-toolkit-12-6");
    host().plan("").says("cuda-toolkit-12-6");
    working().plan("--driver 595").says("cuda-toolkit-12-6");

    let persistent = wishing(working(), json!({"components": ["persistence"]}));
    persistent.plan("--driver 595").says("nvidia-persistenced");
}

#[test]
fn a_goal_is_forgotten_with_what_only_it_needed() {
    let system = |only_for_goals: Value| {
        let journal = json!({"format": 1, "packages": {"cuda-toolkit-12-6": "toolkit", "cmake": "component", "nvidia-container-toolkit": "component"}});
        let goals = [
            goal("llama.cpp", "llama.cpp", json!({"cuda": "12.6"})),
            goal(
                "docker",
                "Docker",
                json!({"components": ["container-toolkit"]}),
            ),
        ];
        let system = working()
            .toolkit("12.6")
            .package("cmake", "3-1")
            .package("nvidia-container-toolkit", "1.20.0-1");
        wishing(
            system.file(JOURNAL, journal.to_string()),
            json!({"goals": goals, "only_for_goals": only_for_goals}),
        )
    };
    let uninstall = |system: &System, what| system.run(&format!("uninstall --dry-run {what}"));
    let brought = system(json!([{"toolkit": "12.6"}, {"component": "container-toolkit"}]));
    uninstall(&brought, "--for llama.cpp")
        .says("cmake cuda-toolkit-12-6")
        .omits("container");
    uninstall(&brought, "--for docker")
        .says("nvidia-container-toolkit")
        .omits("cmake");
    uninstall(&brought, "--with container-toolkit")
        .exits(3)
        .says("uninstall --for docker");
    uninstall(&brought, "--for pytorch")
        .exits(3)
        .says("no record");
    uninstall(&brought, "--for docker --driver").exits(2);
    uninstall(&system(json!([])), "--for llama.cpp")
        .says("cmake")
        .omits("cuda-toolkit");
}

#[test]
fn a_reboot_is_due_unless_one_was_tried_with_the_same_driver_and_kernel() {
    let is_due = |system: System, asked_for: &str| {
        let asked_for = asked_for.replace("KERNEL", &system.running_kernel());
        let journal = json!({"format": 1, "asked_reboot_in": "an earlier boot", "asked_reboot_for": asked_for});
        system
            .file(JOURNAL, journal.to_string())
            .run("status --json")
            .json()["reboot_due"]
            == true
    };
    let not_loaded = || {
        System::ubuntu("24.04")
            .gpu("2684")
            .driver_on_disk("580.95.05", true)
    };
    assert!(!is_due(not_loaded(), "580.95.05 on KERNEL"));
    assert!(is_due(not_loaded(), "580.95.05 on 5.15.0-1-generic"));
    assert!(is_due(
        not_loaded().loaded("580.82.07", true),
        "580.82.07 on KERNEL"
    ));
    assert!(!is_due(
        not_loaded().loaded("580.82.07", true),
        "580.95.05 on KERNEL"
    ));
}

#[test]
fn a_record_that_cannot_be_read_is_named_and_stops_only_what_needs_it() {
    for text in ["{", r#"{"format": 2}"#] {
        let system = working().file(HISTORY, text).file(WISHES, text);
        system.run("status").exits(0).says(HISTORY).says(WISHES);
        system.run("history").exits(3).says(HISTORY);
        system.run("rollback --dry-run").exits(3).says(HISTORY);
        system.plan("").says("Install CUDA 12.6");
    }
    working().run("history").exits(0).says("No run");
    working()
        .run("rollback --dry-run")
        .exits(3)
        .says("no state to go back to");
}

#[test]
fn files_that_a_package_has_lost_are_named_and_put_back() {
    let system = working().toolkit("12.6").file(
        "/var/lib/dpkg/info/cuda-toolkit-12-6.list",
        "/usr/share/doc/x\n/usr/local/cuda-12.6/bin/nvcc\n",
    );
    system.run("status").omits("gone");
    let system = system.without("/usr/local/cuda-12.6/bin/nvcc");
    system.run("status").says("bin/nvcc is not there");
    system
        .run("doctor")
        .exits(4)
        .says("files of CUDA 12.6 are gone");
    for line in ["--dry-run --cudnn none", "doctor --fix --dry-run"] {
        system.run(line).says("--reinstall");
    }
}

#[test]
fn a_dry_run_lists_the_products_that_would_change_and_no_other() {
    let changes = |options| {
        let line = format!("--dry-run --json {options}");
        for_tensorflow().run(&line).exits(0).json()["changes"].clone()
    };
    assert_eq!(
        changes("--driver 595"),
        json!([{"product": "driver", "from": "580.95.05", "action": "install"}])
    );
    assert_eq!(
        changes("--with nccl"),
        json!([{"product": "nccl", "from": null, "action": "install"}])
    );
}
