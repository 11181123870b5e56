//! What `detect` makes of a machine's files.

use serde_json::json;

use crate::support::{KERNEL, System, project};

#[test]
fn every_listed_id_gets_its_capability() {
    let table = std::fs::read_to_string(project("assets/gpus.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split('\t').collect())
        .collect();
    let found = rows
        .iter()
        .fold(System::ubuntu("24.04"), |system, row| system.gpu(row[0]))
        .machine();
    assert_eq!(rows.len(), found["gpus"].as_array().unwrap().len());
    for (row, gpu) in rows.iter().zip(found["gpus"].as_array().unwrap()) {
        assert_eq!(
            gpu["compute_capability"].as_str().unwrap_or("-"),
            row[1],
            "{row:?}"
        );
    }
}

#[test]
fn only_this_machines_gpus_count() {
    let system = System::ubuntu("24.04")
        .device("2330", "030200", "0000", None)
        .device("22ba", "040300", "0000", None)
        .device("22a3", "068000", "0000", None);
    let found = system
        .device("2684", "030000", "0000", Some("vfio-pci"))
        .gpu("2686")
        .machine();
    let expected = json!([
        {"name": "H100 80GB HBM3", "compute_capability": "9.0", "pci_id": "10de:2330"},
        {"name": "Unknown NVIDIA GPU 10de:2686", "compute_capability": null, "pci_id": "10de:2686"},
    ]);
    assert_eq!(
        (&found["gpus"], &found["switch"]),
        (&expected, &json!("nvswitch"))
    );
}

#[test]
fn systems_map_to_their_base() {
    let cases = [
        (
            "ID=linuxmint\nVERSION_ID=\"22\"\nUBUNTU_CODENAME=noble",
            Some("ubuntu2404"),
        ),
        (
            "ID=linuxmint\nVERSION_ID=6\nDEBIAN_CODENAME=\"bookworm\"",
            Some("debian12"),
        ),
        (
            "\u{feff}ID=ubuntu\r\nVERSION_ID='26.04'\r\nNAME=\"\r\n",
            Some("ubuntu2604"),
        ),
        (
            "ID=ol\nID_LIKE=fedora\nVERSION_ID=9.1\nPLATFORM_ID=\"platform:el9\"",
            Some("rhel9"),
        ),
        ("ID=rhel\nVERSION_ID=\"8.10\"", Some("rhel8")),
        (
            "ID=centos\nVERSION_ID=10\nPLATFORM_ID=platform:el10",
            Some("rhel10"),
        ),
        (
            "ID=nobara\nID_LIKE=\"rhel fedora\"\nVERSION_ID=40\nPLATFORM_ID=platform:f40",
            None,
        ),
        ("ID=debian\nVERSION_CODENAME=bookworm", None),
        ("ID=centos\nVERSION_ID=7", None),
        ("", None),
    ];
    for (text, repository) in cases {
        assert_eq!(
            System::with_os_release(text).machine()["repository"].as_str(),
            repository,
            "{text}"
        );
    }
}

#[test]
fn the_drivers_state_and_origin() {
    let ubuntu = || System::ubuntu("24.04").gpu("2684");
    let rocky = || {
        System::enterprise("rocky", 9)
            .gpu("2684")
            .driver_files("580.95.05", true)
    };
    let cases = [
        (ubuntu(), "absent", "unknown"),
        (
            ubuntu()
                .library("580.95.05")
                .package("libnvidia-compute-580", "580.95.05-0ubuntu0.24.04.1"),
            "absent",
            "unknown",
        ),
        (
            System::ubuntu("24.04").device("2684", "030000", "0000", Some("nouveau")),
            "nouveau",
            "unknown",
        ),
        (ubuntu().driver("580.95.05", true), "loaded", "distribution"),
        (
            ubuntu().driver_on_disk("580.95.05", true),
            "not_loaded",
            "distribution",
        ),
        (
            ubuntu()
                .driver_on_disk("580.95.05", true)
                .loaded("570.26", true),
            "mismatched",
            "distribution",
        ),
        (
            ubuntu().driver_files("595.84", true).loaded("595.84", true),
            "loaded",
            "runfile",
        ),
        (
            ubuntu()
                .driver_files("595.84", true)
                .package("nvidia-dkms-open", "595.84-1ubuntu1")
                .package("nvidia-open", "595.84-1ubuntu1"),
            "not_loaded",
            "nvidia",
        ),
        (
            ubuntu()
                .driver_files("595.84", true)
                .package("nvidia-dkms-595-open", "595.84-0ubuntu1"),
            "not_loaded",
            "distribution",
        ),
        (
            rocky().package("kmod-nvidia-open-dkms", "580.95.05-1.el9"),
            "not_loaded",
            "nvidia",
        ),
        (
            rocky().package("akmod-nvidia", "580.95.05-1.el9"),
            "not_loaded",
            "rpm_fusion",
        ),
    ];
    for (index, (system, state, origin)) in cases.iter().enumerate() {
        let driver = &system.machine()["driver"];
        assert_eq!(
            (
                driver["state"].as_str().unwrap(),
                driver["origin"].as_str().unwrap()
            ),
            (*state, *origin),
            "case {index}"
        );
    }
}

#[test]
fn an_unreadable_source_does_not_stop_detection() {
    let system = System::ubuntu("24.04")
        .gpu("2684")
        .without("/var/lib/dpkg/status")
        .file("/etc/apt/sources.list.d/folder.list/file", "");
    let found = system.machine();
    assert_eq!(
        found["unreadable"],
        json!([
            "/var/lib/dpkg/status",
            "/etc/apt/sources.list.d/folder.list"
        ])
    );
    assert_eq!(
        (
            &found["kernel"]["release"],
            &found["gpus"][0]["compute_capability"]
        ),
        (&json!(KERNEL), &json!("8.9"))
    );
}

#[test]
fn a_password_in_a_source_is_never_shown() {
    let entry = "deb https://me:hunter2@mirror.example/compute/cuda/repos/ubuntu2204/x86_64 /\n";
    let system = System::ubuntu("24.04")
        .gpu("2684")
        .file("/etc/apt/sources.list", entry);
    for line in ["detect --json", "detect", "doctor", "--dry-run --json"] {
        system.run(line).says("mirror.example").omits("hunter2");
    }
}

#[test]
fn a_machine_file_plans_as_the_machine_does() {
    let system = System::ubuntu("22.04")
        .gpu("1b06")
        .driver("535.183.01", false)
        .toolkit("12.6");
    let file = format!(
        "\u{feff}{}",
        system.run("detect --json").stdout.replace('\n', "\r\n")
    );
    let system = system.file("/machine.json", file);
    let from_file = crate::support::run(&format!(
        "--dry-run --machine {}",
        system.path("/machine.json").display()
    ));
    assert_eq!(from_file.exits(0).stdout, system.plan("").stdout);
}

#[test]
fn a_large_package_database_is_read_whole_wherever_its_entries_end() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut status = String::new();
    for number in 0..3000 {
        let length = if number == 1500 {
            100_000
        } else {
            random.usize(..400)
        };
        let description = "é".repeat(length);
        status += &format!(
            "Package: cuda-part{number}\nStatus: install ok installed\nVersion: 1.{number}\nDescription: {description}\n\n"
        );
    }
    let system = System::ubuntu("24.04").file("/var/lib/dpkg/status", status.trim_end());
    let machine = system.machine();
    for number in 0..3000 {
        assert_eq!(
            machine["packages"][format!("cuda-part{number}")],
            format!("1.{number}")
        );
    }

    let damaged = status.replacen("Package: cuda-part2000\n", "", 1);
    let machine = system.file("/var/lib/dpkg/status", damaged).machine();
    assert_eq!(machine["unreadable"], json!(["/var/lib/dpkg/status"]));
}
