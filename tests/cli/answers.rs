//! `check` and `matrix` against cuDNN 9.5.0's support matrix, on both sides of each limit.

use crate::support::{System, run};

#[test]
fn builds_and_notes() {
    let cases = [
        (
            "--cuda 12.0 --cudnn 9.5.0 --static",
            0,
            "525.60.13 on Linux, 527.41 on Windows",
        ),
        (
            "--cuda 12.6 --cudnn 9.5.0 --static",
            0,
            "tuned pairing for Volta and later",
        ),
        ("--cuda 12.9 --cudnn 9.5.0 --static", 0, "Supported"),
        ("--cuda 13.0 --cudnn 9.5.0", 3, "built for CUDA 11 and 12"),
        (
            "--cuda 11.8 --cudnn 9.5.0 --static",
            0,
            "450.80.02 on Linux, 452.39 on Windows",
        ),
        ("--gpu 6.1", 0, "CUDA 11.8 with cuDNN 9.5.0.50"),
        ("--gpu 5.0", 0, "tuned pairing for Maxwell and Pascal"),
        ("--gpu 7.0", 0, "CUDA 12.6 with cuDNN 9.5.0.50"),
        ("--cuda 11.0", 0, "cuDNN 9.4.0.58"),
        ("--cuda 11.7", 0, "cuDNN 9.4.0.58"),
        ("--cuda 11.7 --cudnn 9.4.0 --static", 3, "needs CUDA 11.8"),
        ("--cuda 11.7 --cudnn 9.5.0", 0, "Dynamic linking only"),
        ("--cuda 11.7 --cudnn 9.5.0 --static", 3, "needs CUDA 11.8"),
        ("--cuda 10.2 --cudnn 9.5.0", 3, "not a known release"),
        ("--cuda 11.7 --gpu 8.6", 0, "Supported"),
        ("--cuda 11.7 --gpu 8.9", 3, "Ada (8.9) needs CUDA 11.8"),
        ("--cuda 11.7 --gpu 9.0", 3, "Hopper (9.0) needs CUDA 11.8"),
        ("--cuda 11.4", 0, "run-time compilation"),
        (
            "--cuda 12.6 --cudnn 9.5.0 --gpu 3.7",
            3,
            "no code for Kepler",
        ),
        ("--cuda 12.8 --cudnn 9.5.0 --gpu 10.0", 3, "needs cuDNN 9.7"),
        (
            "--cuda 12.6 --driver-version 525.60.13",
            0,
            "minor-version compatibility",
        ),
        (
            "--cuda 12.6 --driver-version 525.60.12",
            3,
            "needs driver 525.60.13",
        ),
        ("--cuda 11.8 --driver-version 450.80.02", 0, "Supported"),
        (
            "--cuda 11.8 --driver-version 450.80.01",
            3,
            "needs driver 450.80.02",
        ),
        (
            "--cuda 11.0 --driver-version 450.80.01",
            3,
            "needs driver 450.80.02",
        ),
        (
            "--cuda 11.8 --os rhel-8.9 --driver-version 520.61.05",
            3,
            "needs driver 525",
        ),
        (
            "--cuda 11.8 --os rocky-8.9 --driver-version 520.61.05",
            3,
            "needs driver 525",
        ),
        (
            "--cuda 11.8 --os rocky-8.9 --driver-version 525.60.13",
            0,
            "Supported",
        ),
        (
            "--cuda 11.8 --os rocky-8.6 --driver-version 520.61.05",
            0,
            "Supported",
        ),
        (
            "--cuda 11.8 --os rhel-8.10 --driver-version 520.61.05",
            0,
            "Supported",
        ),
        (
            "--cuda 13.5 --cudnn 9.29 --gpu T4",
            0,
            "may not exist as an apt or dnf package",
        ),
        ("--cuda 12.9 --cudnn 9.10.2 --gpu 7.0", 0, "Supported"),
        ("--cuda 12.9 --cudnn 9.11 --gpu 7.0", 3, "no code for Volta"),
        (
            "--cuda 12.8 --cudnn 9.10.2 --gpu 12.0",
            0,
            "570.26 on Linux, 570.65 on Windows",
        ),
        (
            "--cuda 12.6 --cudnn 9.10.2 --os debian-12",
            0,
            "does not list the systems",
        ),
        ("--gpu 6.1 --driver 580", 0, "Supported"),
        ("--gpu 6.1 --driver 595", 3, "does not run Pascal"),
        ("--gpu 6.1 --gpu 12.0", 3, "no driver runs all of"),
        (
            "--gpu 10de:2d05 --driver-version 570.133.07",
            0,
            "NVIDIA lists it from 570.158.01",
        ),
        (
            "--gpu 10de:2bb5 --driver-version 570.207",
            0,
            "NVIDIA lists it from 575.57.08",
        ),
        (
            "--cuda 11.8 --os rhel-8.9",
            0,
            "525 on Linux, 452.39 on Windows",
        ),
    ];
    for (options, code, phrase) in cases {
        // With something described, nothing of the machine that runs the tests counts.
        run(&format!("check --arch x86_64 {options}"))
            .exits(code)
            .says(phrase);
    }
    run("check --gpu 10de:2d05 --driver-version 570.158.01")
        .exits(0)
        .omits("NVIDIA lists it");
    run("check --arch jetson --cuda 11.4 --driver-version 435.1")
        .exits(0)
        .says("only what JetPack holds");
    run("check --arch x86_64 --cuda 11.5")
        .exits(0)
        .omits("run-time compilation");
    for capability in [
        "5.0", "6.0", "6.1", "7.0", "7.5", "8.0", "8.6", "8.9", "9.0",
    ] {
        for build in [
            "--cuda 12.6 --cudnn 9.5.0",
            "--cuda 11.8 --cudnn 9.5.0",
            "--cuda 11.8 --cudnn 9.4.0",
        ] {
            run(&format!("check {build} --gpu {capability}")).exits(0);
        }
    }
}

#[test]
fn static_linking_needs_gcc_6() {
    for (gcc, code) in [(5, 3), (6, 0)] {
        let system = System::ubuntu("22.04")
            .file(&format!("/usr/bin/g++-{gcc}"), "")
            .link("/usr/bin/g++", &format!("g++-{gcc}"));
        system
            .run("check --cuda 12.6 --static")
            .exits(code)
            .says("GCC 6 or later");
    }
}

#[test]
fn linux_table() {
    let rows = [
        ("rhel-9 x86_64", "5.14.0, GCC 11.4.1 and glibc 2.34"),
        ("rocky-9.3 x86_64", "5.14.0, GCC 11.4.1 and glibc 2.34"),
        ("rhel-8 x86_64", "4.18, GCC 8.5.0 and glibc 2.28"),
        ("rocky-8.6 x86_64", "4.18, GCC 8.5.0 and glibc 2.28"),
        ("ubuntu-24.04 x86_64", "6.8.0, GCC 13.2.0 and glibc 2.39"),
        ("ubuntu-22.04 x86_64", "6.2.0, GCC 11.4.0 and glibc 2.35"),
        ("ubuntu-20.04 x86_64", "5.15.0, GCC 9.4.0 and glibc 2.31"),
        ("debian-12.1 x86_64", "6.1.0, GCC 12.2.0 and glibc 2.36"),
        ("rhel-9 sbsa", "5.14.0, GCC 11.4.1 and glibc 2.34"),
        ("rhel-8 sbsa", "4.18, GCC 8.5.0 and glibc 2.28"),
        ("ubuntu-24.04 sbsa", "6.8.0, GCC 13.2.0 and glibc 2.39"),
        ("ubuntu-22.04 sbsa", "5.15.0, GCC 11.4.0 and glibc 2.35"),
        ("ubuntu-20.04 sbsa", "5.4.0, GCC 9.4.0 and glibc 2.31"),
        ("ubuntu-22.04 jetson", "4.15.0, GCC 7.3.1 and glibc 2.35"),
        ("ubuntu-20.04 jetson", "4.15.0, GCC 7.3.1 and glibc 2.31"),
        ("debian-12 sbsa", "so it may not work there"),
        ("ubuntu-24.04 jetson", "so it may not work there"),
    ];
    for (system, facts) in rows {
        run(&format!(
            "check --cuda 12.6 --cudnn 9.5.0 --os {}",
            system.replace(' ', " --arch ")
        ))
        .exits(0)
        .says(facts);
    }
    run("check --cuda 12.6 --cudnn 9.5.0 --os ubuntu-18.04").exits(3);
}

#[test]
fn windows() {
    for os in ["windows-10", "windows-11", "windows-server-2022"] {
        let check = |options: &str| run(&format!("check --os {os} {options}"));
        check("--cuda 12.6 --driver-version 527.41")
            .exits(0)
            .says("Visual Studio: 2022 or 2019")
            .says("WSL 2");
        check("--cuda 12.6 --driver-version 527.40").exits(3);
        check("--cuda 11.8 --driver-version 452.39")
            .exits(0)
            .says("Visual Studio: 2022 or 2019");
        check("--cuda 11.8 --driver-version 452.38").exits(3);
        check("--cuda 11.7").exits(0).says("Visual Studio: 2017");
        check("--cuda 13.0")
            .exits(0)
            .says("Visual Studio: not known");
    }
}

#[test]
fn first_releases() {
    let cases = [
        ("1", "6.5", "7.0"),
        ("2", "6.5", "7.0"),
        ("3", "7.0", "6.5"),
        ("4", "7.0", "7.5"),
        ("5", "7.5", "7.0"),
        ("5", "8.0", "9.0"),
        ("5.1", "8.0", "7.0"),
    ];
    for (cudnn, fitting, other) in cases {
        run(&format!("check --gpu 3.0 --cudnn {cudnn} --cuda {fitting}")).exits(0);
        run(&format!("check --gpu 3.0 --cudnn {cudnn} --cuda {other}")).exits(3);
        run(&format!("check --gpu 2.1 --cudnn {cudnn} --cuda {fitting}"))
            .exits(3)
            .says("compute capability 3.0");
    }
    run("check --arch aarch64 --cudnn 5.1 --cuda 7.0").exits(0);
    run("--dry-run --os ubuntu-22.04 --cudnn 5.1")
        .exits(3)
        .says("too old to install");
}

#[test]
fn a_description_hides_this_machine() {
    let system = System::ubuntu("24.04")
        .gpu("1b06")
        .driver("470.256.02", false);
    system.run("check --cuda 12.6").exits(3).says("470.256.02");
    assert_eq!(
        system
            .run("check --json --cuda 13.0 --gpu H100")
            .exits(0)
            .json()["supported"],
        true
    );
}

#[test]
fn matrix() {
    insta::assert_snapshot!(run("matrix --os ubuntu-22.04 --gpu V100").exits(0).stdout);
    let json = run("matrix --json --os ubuntu-22.04 --gpu V100").json();
    let marked = |mark: &str| {
        json["pairings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row[mark] == true)
            .map(|row| format!("{} {}", row["cuda"], row["cudnn"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (marked("recommended"), marked("newest")),
        (
            vec![r#""12.6" "9.5.0.50""#.to_owned()],
            vec![r#""12.9" "9.10.2.21""#.to_owned()]
        )
    );
}
