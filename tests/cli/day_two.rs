//! `status`, exact versions and `--check`, on made-up systems. `tests/lab/test_day_two.py` changes real ones.

use serde_json::json;

use crate::support::{System, run};

const JOURNAL: &str = "/var/lib/cuda-wizard/journal.json";
const BOOT: &str = "/proc/sys/kernel/random/boot_id";

#[test]
fn status_says_what_is_there() {
    let system = System::ubuntu("24.04")
        .gpu("2684")
        .driver("580.95.05", true)
        .toolkit("11.8")
        .toolkit("12.6")
        .cudnn("9.5.0.50", 12)
        .package("libnccl2", "2.24.3-1+cuda12.6");
    insta::assert_snapshot!(system.run("list").exits(0).stdout);
    let status = system.run("status --json").exits(0).json();
    assert_eq!(status["schema"], 1);
    assert_eq!(status["driver"]["version"], "580.95.05");
    assert_eq!(
        status["toolkits"][1],
        json!({"version": "12.6.0", "release": "12.6", "active": true, "home": "/usr/local/cuda-12.6"})
    );
    assert_eq!(
        status["components"],
        json!([{"name": "nccl", "version": "2.24.3-1+cuda12.6"}])
    );
    assert!(System::ubuntu("24.04").run("status --json").exits(0).json()["driver"].is_null());
}

#[test]
fn status_says_how_the_reboot_went() {
    let asked = || {
        System::ubuntu("24.04")
            .gpu("2684")
            .driver_on_disk("580.95.05", true)
            .file(JOURNAL, r#"{"format": 1, "asked_reboot_in": "first"}"#)
    };
    asked()
        .file(BOOT, "first\n")
        .run("status")
        .says("needed, to load the driver")
        .omits("after the reboot");
    asked()
        .file(BOOT, "second\n")
        .run("status")
        .says("did not come up after the reboot")
        .says("not needed");
    let up = asked().file(BOOT, "second\n").loaded("580.95.05", true);
    up.run("status")
        .says("Driver 580.95.05 came up after the reboot");
    up.plan("").says("came up after the reboot");
}

#[test]
fn a_branch_at_its_end_of_life_is_named() {
    let with = |version| {
        System::ubuntu("24.04")
            .gpu("2684")
            .driver(version, true)
            .run("status")
    };
    with("535.183.01")
        .says("Driver branch 535 has reached its end of life")
        .says("--driver upgrade");
    with("570.133.07").says("end of life");
    with("620.70.06").omits("end of life");
}

#[test]
fn an_exact_version_is_named_in_the_plan() {
    let plan = |options| run(&format!("{options} --dry-run --os ubuntu-24.04 --gpu h100")).exits(0);
    plan("install 12.6.1 --json").says("12.6.1-*");
    plan("--driver 580.95.05")
        .says("nvidia-dkms-580-open=580.95.05-*")
        .says("Pin: version 580.95.05-*");
    plan("--cuda 12.6.1 --prefix /opt/x").says("redistrib_12.6.1.json");
    assert_eq!(plan("install 12.8").stdout, plan("--cuda 12.8").stdout);
    run("install 12.8 --cuda 12.6 --dry-run").exits(2);
}

#[test]
fn check_exits_4_while_a_step_is_pending() {
    let system = System::ubuntu("24.04")
        .gpu("2684")
        .driver("580.95.05", true);
    system
        .run("--dry-run --check")
        .exits(4)
        .says("Install CUDA 12.6");
    system.run("--dry-run --check --cuda none").exits(0);
    system.run("--check").exits(2).says("goes with `--dry-run`");
}

#[test]
fn text_from_a_machine_stays_text_in_a_playbook() {
    let system = System::with_os_release(
        "PRETTY_NAME=\"a: {{ b }} #c \u{2028}- d\"\nID=ubuntu\nVERSION_ID=24.04\n",
    )
    .gpu("2684");
    let playbook = system.run("export ansible").exits(0).stdout;
    let plays: Vec<serde_norway::Mapping> = serde_norway::from_str(&playbook).unwrap();
    let serde_norway::Value::Tagged(name) = &plays[0]["name"] else {
        panic!("{playbook}")
    };
    assert!(name.tag == "unsafe" && name.value.as_str().unwrap().contains("a: {{ b }} #c"));
}
