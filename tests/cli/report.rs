//! `report` on a machine that has something private in every place that it reads.

use crate::support::System;

const LOG: &str = "/var/log/cuda-wizard/2026-10-01T101500Z.log";

#[test]
fn it_has_the_machine_the_checklist_and_the_last_failure() {
    let log = "== Refresh\nE: Could not get lock /var/lib/dpkg/lock-frontend\n== Install CUDA 12.6\nerror: apt-get failed\nhint: see\n";
    let system = System::ubuntu("24.04")
        .gpu("2684")
        .driver("580.95.05", true)
        .toolkit("12.6")
        .cudnn("9.5.0.50", 12)
        .file(LOG, log);
    let report = system
        .file("/var/log/cuda-wizard/2026-09-01T000000Z.log", "Finished.\n")
        .run("report")
        .exits(0)
        .stdout;
    let without_disk: Vec<&str> = report
        .lines()
        .filter(|line| !line.starts_with("Free disk"))
        .collect();
    insta::assert_snapshot!(without_disk.join("\n"));
}

#[test]
fn it_holds_nothing_private_and_nothing_active() {
    let private = [
        "marisol",
        "gpubox",
        "hunter2",
        "sesame",
        "corp.example",
        "10.1.2.3",
        "1324021012345",
        "GPU-8f6c",
        "ghp_",
        "projectx",
        "<script",
        "\x1b",
    ];
    let log = "== Edit /etc/apt/sources.list.d/marisol.list\nGet: https://me:hunter2@mirror.corp.example/\n\
        error: gpubox could not get https://me:hunter2@mirror.corp.example/ghp_abc123 by 10.1.2.3, as marisol with sesame; serial 1324021012345 ``` <script> \x1b[2J\n";
    let system = System::with_os_release(
        "ID=ubuntu\nVERSION_ID=24.04\nPRETTY_NAME=\"Ubuntu ``` <script> gpubox\"\n",
    )
    .kernel("6.8.0-gpubox")
    .gpu("2684")
    .driver("580.95.05", true)
    .file("/etc/hostname", "gpubox.corp.example\n")
    .file(
        "/etc/passwd",
        "marisol:x:1000:1000::/home/marisol:/bin/sh\n",
    )
    .file(LOG, log)
    .file("/home/marisol/projectx/pyvenv.cfg", "")
    .file(
        "/home/marisol/projectx/lib/python3.12/site-packages/jaxlib-0.12.2.dist-info/METADATA",
        "Version: 0.12.2\n",
    )
    .variable("VIRTUAL_ENV", "/home/marisol/projectx")
    .variable("https_proxy", "http://me:sesame@proxy.corp.example")
    .variable("CUDA_HOME", "/srv/projectx:\n```\n# x")
    .variable(
        "CUDA_VISIBLE_DEVICES",
        "x,GPU-8f6c1d52-0b0e-4a6e-9d3b-0123456789ab",
    );
    let report = system
        .run("report")
        .exits(0)
        .says("JAX has no CUDA plugin")
        .says("CUDA_HOME")
        .says("could not get");
    for word in private {
        assert!(
            !report.stdout.contains(word),
            "{word} is in {}",
            report.stdout
        );
    }
    assert_eq!(report.stdout.matches("```").count(), 8);
}

#[test]
fn a_private_path_or_value_is_hidden_whole() {
    // Most of these words are also the program's own.
    let environment = "/home/jo/Work for the Falcon driver/new environment";
    let report = System::ubuntu("24.04")
        .gpu("2684")
        .driver("580.95.05", true)
        .file(&format!("{environment}/pyvenv.cfg"), "")
        .file(
            &format!("{environment}/lib/python3.12/site-packages/jaxlib-0.12.2.dist-info/METADATA"),
            "Version: 0.12.2\n",
        )
        .file(
            "/etc/modprobe.d/initech.conf",
            "install nvidia /bin/false\n",
        )
        .file(
            LOG,
            "== Unpack\nerror: Initech could not write /srv/my secret folder\n",
        )
        .variable("VIRTUAL_ENV", environment)
        .variable("CUDA_HOME", "/usr/local/cuda for Maria, second copy")
        .variable("CUDA_VISIBLE_DEVICES", "secret project")
        .run("report")
        .exits(0)
        .says("it is (hidden), which does not exist")
        .says("it is (hidden), and this machine has 1 GPU")
        .says("(hidden) could not write (hidden)")
        .stdout;
    let words = [
        "Work for",
        "Falcon",
        "new environment",
        "nitech",
        "secret",
        "Maria",
        "second copy",
        "project",
    ];
    for word in words {
        assert!(!report.contains(word), "{word} is in {report}");
    }
}
