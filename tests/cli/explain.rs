//! `explain`, and the page that is made from the same errors.

use std::fs;
use std::io::{Seek, Write};
use std::process::{ChildStdin, Stdio};

use cuda_wizard::for_tests::{Catalog, KnownError};

use crate::support::{Ran, System, project};

fn working() -> System {
    System::ubuntu("24.04")
        .gpu("2684")
        .driver("580.95.05", true)
}

fn known() -> Vec<KnownError> {
    Catalog::load(None).unwrap().known_errors()
}

fn piped(system: &System, options: &str, text: &[u8]) -> Ran {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(text).unwrap();
    file.rewind().unwrap();
    Ran::of(system.command(&format!("explain {options}")).stdin(file))
}

fn ids(system: &System, text: &str) -> Vec<String> {
    let json = piped(system, "--json", text.as_bytes()).exits(0).json();
    json["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| error["id"].as_str().unwrap().into())
        .collect()
}

#[test]
fn every_text_is_found_when_wrapped_coloured_and_of_another_version() {
    let mut log = String::new();
    let errors = known();
    assert!(errors.len() > 60);
    for error in &errors {
        let pieces = error.texts.last().unwrap().split(['{', '}']).enumerate();
        let text: String = pieces
            .map(|(index, piece)| if index % 2 == 1 { "7.77" } else { piece })
            .collect();
        for line in text.replace("...", "some-1.0 words").as_bytes().chunks(11) {
            log.push_str(&format!(
                "│ \x1b[1;31m{}\x1b[0m │\r\n",
                String::from_utf8_lossy(line).to_uppercase()
            ));
        }
    }
    let expected: Vec<String> = errors.into_iter().map(|error| error.id).collect();
    assert_eq!(ids(&working(), &log), expected);
}

#[test]
fn whole_messages_get_their_own_error_first() {
    let messages = [
        (
            "torch-driver-too-old",
            "UserWarning: CUDA initialization: The NVIDIA driver on your system is too old (found version 12040). Please update",
        ),
        (
            "docker-without-toolkit",
            "docker: Error response from daemon: could not select device driver \"\" with capabilities: [[gpu]].",
        ),
        (
            "old-nvjitlink",
            "ImportError: libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12",
        ),
        (
            "mismatch",
            "^[[31mFailed to initialize NVML: Driver/library^[[0m version mismatch",
        ),
        (
            "unsupported-architecture",
            "nvcc fatal   : Unsupported gpu architecture 'compute_70'",
        ),
        (
            "mixed-builds",
            "The following packages have unmet dependencies:\n nvidia-dkms-535 : Depends: nvidia-kernel-common-535 (<= 535.1)",
        ),
    ];
    for (id, message) in messages {
        assert_eq!(ids(&working(), message)[0], id);
    }
}

#[test]
fn the_remedy_fits_the_machine() {
    let pascal = System::ubuntu("22.04")
        .gpu("1b06")
        .driver("580.95.05", false);
    pascal
        .run("explain no kernel image is available for execution on the device")
        .exits(0)
        .says("'torch==2.14.*' --index-url https://download.pytorch.org/whl/cu126");
    let mismatch = "explain Driver/library~version~mismatch";
    working()
        .loaded("580.65.06", true)
        .run(mismatch)
        .says("the loaded module is 580.65.06")
        .says("Reboot; do not reinstall");
    working()
        .library("580.105.08")
        .run(mismatch)
        .says("reboot will not fix it");
    working()
        .run(mismatch)
        .says("does not see that fault on this machine now");
}

#[test]
fn other_text_is_refused() {
    working()
        .run("explain KeyError: 'name'")
        .exits(3)
        .says("cuda-wizard doctor");
    piped(&working(), "", b"\xff\xfe\0").exits(3);
    piped(&working(), "", b"").exits(3);
}

#[test]
fn a_pipe_is_read_to_its_end_in_flat_memory() {
    let system = working();
    let mut explain = system.command("explain");
    let mut child = explain
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pipe = child.stdin.take().unwrap();
    let progress = format!("\r[{}] 0%", "#".repeat(1 << 20));
    let peak_kilobytes_after = |pipe: &mut ChildStdin, megabytes: usize| {
        (0..megabytes).for_each(|_| pipe.write_all(progress.as_bytes()).unwrap());
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let peak = status
            .split_once("VmHWM:")
            .unwrap()
            .1
            .split_whitespace()
            .next();
        peak.unwrap().parse::<usize>().unwrap()
    };
    let early = peak_kilobytes_after(&mut pipe, 2);
    let late = peak_kilobytes_after(&mut pipe, 20);
    assert!(late < early + 4000, "{early} kB, then {late} kB");
    pipe.write_all(b"RuntimeError: No CUDA GPUs are available")
        .unwrap();
    drop(pipe);
    assert!(child.wait_with_output().unwrap().status.success());
}

#[test]
fn an_error_is_found_wherever_a_long_log_is_cut_into_pieces() {
    let system = working();
    let error = "No CUDA \x1b[1;31mGPUs\x1b[0m are available";
    for before_the_cut in (0..90).step_by(5) {
        let log = " ".repeat((256 << 10) - before_the_cut) + error + &" ".repeat(100);
        piped(&system, "", log.as_bytes()).exits(0);
    }
}

#[test]
fn every_finding_and_framework_that_an_error_names_exists() {
    let sources = ["cause.rs", "python/fault.rs"]
        .map(|name| fs::read_to_string(project(&format!("src/doctor/{name}"))).unwrap())
        .concat();
    for error in known() {
        for id in &error.findings {
            assert!(sources.contains(&format!("\"{id}\"")), "{id}");
        }
        assert!(
            error
                .framework
                .is_none_or(|name| cuda_wizard::for_tests::Library::named(&name).is_some())
        );
    }
}

#[test]
fn the_troubleshooting_page_lists_the_catalogs_errors() {
    let mut tables = String::new();
    for errors in known().chunk_by(|one, next| one.topic == next.topic) {
        tables += &format!(
            "\n### {}\n\n| Error | Cause | Remedy |\n|---|---|---|\n",
            errors[0].topic
        );
        for error in errors {
            let texts: Vec<String> = error
                .texts
                .iter()
                .map(|text| format!("`{}`", text.replace(['{', '}'], "")))
                .collect();
            let when = error
                .when
                .as_ref()
                .map_or(String::new(), |when| format!(" {when}"));
            let [cause, remedy] = [&error.cause, &error.remedy]
                .map(|clause| cuda_wizard::for_tests::sentence(clause));
            tables += &format!("| {}{when} | {cause} | {remedy} |\n", texts.join(", "));
        }
    }
    crate::docs::assert_generated("docs/troubleshooting.md", &tables);
}
