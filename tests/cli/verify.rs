//! `verify` against a stand-in CUDA that computes on the CPU. The lab suite runs it against the real libraries.

use std::process::Command;

use crate::support::{System, project};

fn hopper() -> System {
    System::ubuntu("24.04")
        .gpu("2330")
        .gpu("2330")
        .driver("580.95.05", true)
}

/// Its /lib has the stand-in under each of `names`.
fn stand_in(names: &[&str]) -> System {
    let built = hopper().file("/lib/placeholder", "");
    let library = built.path("/lib/stand-in");
    let mut compiler = Command::new("cc");
    compiler
        .args(["-shared", "-fPIC", "-o"])
        .arg(&library)
        .arg(project("tests/cli/fake_cuda.c"));
    assert!(compiler.status().unwrap().success());
    for name in names {
        std::fs::copy(&library, built.path(&format!("/lib/{name}"))).unwrap();
    }
    built
}

#[test]
fn with_no_toolkit_the_driver_alone_is_proven() {
    let built = stand_in(&["libcuda.so.1"]);
    let verify = |fault: &str| {
        hopper()
            .variable("LD_LIBRARY_PATH", built.path("/lib").to_str().unwrap())
            .variable("FAKE", fault)
            .run("verify")
    };
    verify("")
        .exits(0)
        .says("passed Test program on GPU 1 (H100)")
        .says("The GPU works.")
        .omits("skipped");
    for (fault, cause) in [
        ("wrong", "differs from the CPU's"),
        ("no-jit", "libnvidia-ptxjitcompiler"),
        ("999", "rmmod nvidia_uvm"),
        ("one", "GPU 1: CUDA does not see it"),
        ("abort", "crashed with signal 6"),
    ] {
        verify(fault).exits(4).says("FAILED").says(cause);
    }
}

#[test]
fn a_healthy_gpu_that_is_out_of_reach_is_skipped_with_or_without_cudnn() {
    const INSTANCE: &str = "/proc/driver/nvidia/capabilities/gpu0/mig/gi1/access";
    let built = stand_in(&["libcuda.so.1", "libcudart.so.12", "libcudnn.so.9"]);
    let with_cudnn = || {
        hopper()
            .file("/usr/local/cuda-12.6/lib64/libcudart.so.12", "")
            .cudnn("9.5.0.50", 12)
    };
    for machine in [&hopper as &dyn Fn() -> System, &with_cudnn] {
        let verify = |system: System, fault: &str| {
            system
                .variable("LD_LIBRARY_PATH", built.path("/lib").to_str().unwrap())
                .variable("FAKE", fault)
                .run("verify")
                .exits(4)
        };
        for (system, fault, reason) in [
            (machine(), "prohibited", "compute mode is prohibited"),
            (machine(), "exclusive", "another program is using it"),
            (machine().file(INSTANCE, ""), "one", "GPU 1: MIG is on"),
            (machine().file(INSTANCE, ""), "100", "no instance is there"),
        ] {
            verify(system, fault)
                .says(reason)
                .says("Not proven")
                .omits("FAILED");
        }
        for fault in ["busy", "one", "100"] {
            verify(machine(), fault).says("FAILED");
        }
    }
}

#[test]
fn an_unreadable_journal_is_a_skipped_check() {
    let built = stand_in(&["libcuda.so.1"]);
    hopper()
        .file("/var/lib/cuda-wizard/journal.json", "{")
        .variable("LD_LIBRARY_PATH", built.path("/lib").to_str().unwrap())
        .run("verify")
        .exits(4)
        .says("skipped Components: /var/lib/cuda-wizard/journal.json is not valid");
}

#[test]
fn each_outcome_is_named() {
    let built = stand_in(&["libcudart.so.12", "libcudnn.so.9"]);
    let verify = |system: System, fault: &str| {
        let system = system
            .file("/usr/local/cuda-12.6/lib64/libcudart.so.12", "")
            .cudnn("9.5.0.50", 12);
        system
            .variable("LD_LIBRARY_PATH", built.path("/lib").to_str().unwrap())
            .variable("FAKE", fault)
            .run("verify")
    };

    verify(hopper(), "")
        .exits(0)
        .says("passed cuDNN convolution on GPU 1 (H100 80GB HBM3)")
        .says("The GPU works.");
    let failures = [
        ("wrong", "differs from the CPU's"),
        ("too-new", "has no code for this GPU"),
        (
            "second",
            "passed cuDNN convolution on GPU 0 (H100 80GB HBM3): it gives the CPU's result FAILED cuDNN convolution on GPU 1 (H100 80GB HBM3): CUDA error 209",
        ),
        ("35", "the driver is too old"),
        ("222", "cannot compile PTX"),
        ("802", "Fabric Manager"),
        ("803", "different versions"),
        ("no-driver", "finds no driver"),
        ("abort", "crashed with signal 6"),
        ("runtime", "not the runtime of CUDA 12.6"),
        ("cudnn", "not cuDNN 9.5.0.50"),
        ("flavour", "built for CUDA 11"),
    ];
    for (fault, cause) in failures {
        verify(hopper(), fault)
            .exits(4)
            .says(cause)
            .says("next:")
            .omits("The GPU works");
    }
    verify(hopper().loaded("570.26", true), "")
        .exits(4)
        .says("FAILED Driver");
    verify(System::ubuntu("24.04"), "no-driver")
        .exits(4)
        .says("skipped cuDNN convolution")
        .says("Not proven")
        .omits("FAILED");
}
