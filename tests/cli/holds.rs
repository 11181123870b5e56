//! What `status` says is held, whoever holds it. `tests/lab` has the same against apt and dnf themselves.

use serde_json::json;

use crate::support::System;

const NVIDIA: &str = "cudatools <cudatools@nvidia.com>";
const SITE_PIN: &str = "/etc/apt/preferences.d/site";
const LOCKS: &str = "/etc/dnf/plugins/versionlock.list";
const STREAM: &str = "/etc/dnf/modules.d/nvidia-driver.module";

fn ubuntu() -> System {
    System::ubuntu("24.04")
        .gpu("2330")
        .driver_files("580.95.05", true)
        .loaded("580.95.05", true)
        .package_by(NVIDIA, "nvidia-dkms-580-open", "580.95.05-0ubuntu1")
        .package_by(NVIDIA, "libnccl2", "2.23.4-1+cuda12.6")
}

fn rocky() -> System {
    System::enterprise("rocky", 9)
        .gpu("2330")
        .driver_files("580.95.05", true)
        .loaded("580.95.05", true)
        .package_by("NVIDIA", "kmod-nvidia-open-dkms", "580.95.05-1.el9")
        .package_by("NVIDIA", "libnccl", "2.23.4-1+cuda12.6")
}

/// Without whose each is.
fn held(system: System) -> String {
    let status = system.run("status --json").exits(0).json();
    let holds = status["held"].as_array().unwrap().iter();
    let kept = holds.map(|hold| hold.as_str().unwrap().split(" (by ").next().unwrap());
    kept.collect::<Vec<_>>().join(", ")
}

fn pin(packages: &str, pin: &str, priority: i32) -> String {
    format!("Package: {packages}\nPin: {pin}\nPin-Priority: {priority}\n")
}

#[test]
fn a_pin_holds_what_apt_would_not_move() {
    let exact = "driver at 580.95.05";
    for (text, expected) in [
        (pin("*nvidia*", "version 580.95.05*", 1001), exact),
        (pin("/^nvidia-/", "version /^580\\.95/", 990), exact),
        (pin("nvidia-dkms-5[0-9]*", "release a=now", 600), exact),
        (pin("*nvidia*", "release *", -1), exact),
        (pin("src:nvidia-dkms*:any", "version 580.95*", 1000), exact),
        (
            pin("*nvidia*", "version 580.*", 1001),
            "driver on branch 580",
        ),
        (
            pin("libnccl*", "version *+cuda12.6", 990),
            "NCCL on its CUDA",
        ),
        (pin("*nvidia*", "version 580.95.05*", 400), ""),
        (pin("*nvidia*", "version 570.*", 1001), ""),
        (pin("*", "release l=NVIDIA CUDA", 600), ""),
        (pin("firefox", "version 1*", 1001), ""),
        (
            "# mine\r\npackage:  libnccl2\r\nPIN: version 2.23.*\r\npin-priority: 1001\r\n".into(),
            "NCCL at 2.23.4-1+cuda12.6",
        ),
    ] {
        assert_eq!(held(ubuntu().file(SITE_PIN, &text)), expected, "{text}");
    }
    let ignored_by_apt = format!("{SITE_PIN}.bak");
    assert_eq!(
        held(ubuntu().file(&ignored_by_apt, pin("*nvidia*", "release *", -1))),
        ""
    );
}

#[test]
fn the_wizards_pin_holds_no_branch_once_the_pinning_package_is_gone() {
    let script = System::ubuntu("24.04")
        .gpu("2330")
        .run("--dry-run --json --cuda none")
        .json();
    let steps = script["steps"].as_array().unwrap().iter();
    let path = "/etc/apt/preferences.d/cuda-wizard-driver";
    let ours = steps
        .map(|step| &step["action"])
        .find(|action| action["path"] == json!(path))
        .unwrap();
    let with_ours = || ubuntu().file(path, ours["contents"].as_str().unwrap());
    assert_eq!(held(with_ours()), "");
    let of_package = pin("*nvidia*", "version 580*", 1000);
    assert_eq!(
        held(with_ours().file("/etc/apt/preferences.d/nvidia-driver-pin", of_package)),
        "driver on branch 580"
    );
}

#[test]
fn a_lock_an_exclude_or_a_stream_holds_what_dnf_would_not_move() {
    let stream =
        |name| format!("[nvidia-driver]\nname=nvidia-driver\nstream={name}\nstate=enabled\n");
    let exact = "driver at 580.95.05";
    for (path, text, expected) in [
        (STREAM, stream("580-open"), "driver on branch 580"),
        (STREAM, stream("open-dkms"), ""),
        (STREAM, stream("latest-dkms"), ""),
        (
            LOCKS,
            "kmod-nvidia-open-dkms-3:580.95.05-1.el9.*".into(),
            exact,
        ),
        (
            LOCKS,
            "3:kmod-nvidia-open-dkms-580.95.05-1.el9.*".into(),
            exact,
        ),
        (LOCKS, "*nvidia*580*".into(), "driver on branch 580"),
        (
            LOCKS,
            "libnccl*-0:2.*-*+cuda12.6.*".into(),
            "NCCL on its CUDA",
        ),
        (LOCKS, "!libnccl-0:2.22.3-1+cuda12.6.*".into(), ""),
        (LOCKS, "bash-0:5.1.8-9.el9.*".into(), ""),
        (
            "/etc/dnf/dnf.conf",
            "[main]\nexclude=kernel*, *nvidia*\n".into(),
            exact,
        ),
    ] {
        assert_eq!(held(rocky().file(path, &text)), expected, "{text}");
    }
}

#[test]
fn no_plan_overrides_a_pin_of_the_owners() {
    let pinned = ubuntu().file(SITE_PIN, pin("*nvidia*", "version 580.95.05*", 1001));
    pinned.run("status").says(&format!("(by {SITE_PIN})"));
    for driver in ["595", "580.173.02"] {
        pinned
            .run(&format!("--dry-run --cuda none --driver {driver}"))
            .exits(3)
            .says(SITE_PIN);
    }
    pinned.plan("--profile runtime").says("Install CUDA 12.6");
}

#[test]
fn a_machine_file_has_the_same_holds() {
    let system = ubuntu().file(SITE_PIN, pin("libnccl2", "version 2.23.*", 1001));
    let file = system.path("/machine.json");
    std::fs::write(&file, system.run("detect --json").stdout).unwrap();
    crate::support::run(&format!("status --machine {}", file.display())).says("NCCL at 2.23.4");
}
