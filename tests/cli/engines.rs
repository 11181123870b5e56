//! What Docker's options, and an engine's age, mean for a plan and for `uninstall`.

use crate::support::System;

const OVERRIDE: &str = "/etc/systemd/system/docker.service.d/own.conf";
const EDIT: &str = "Add NVIDIA's runtime";

fn server() -> System {
    System::ubuntu("24.04")
        .gpu("2330")
        .driver("580.95.05", true)
}

fn docker(version: &str, options: &str) -> System {
    let unit = format!("[Service]\nExecStart=\nExecStart=/usr/bin/dockerd {options}\n");
    server()
        .program("/usr/bin/dockerd", "")
        .package("docker-ce", &format!("5:{version}-1"))
        .file(OVERRIDE, unit)
}

#[test]
fn the_runtime_is_added_unless_dockers_options_have_it_or_would_clash() {
    for (version, options, is_added) in [
        ("28.2.2", "--add-runtime runsc=/usr/bin/runsc", true),
        ("20.10.24", "--add-runtime=runsc=/usr/bin/runsc", true),
        ("28.2.2", "\n  # --add-runtime nvidia=/usr/bin/x", true),
        ("28.2.2", "--config-file /etc/docker/daemon.json", true),
        ("28.2.2", "\\\n  --add-runtime \"nvidia=/usr/bin/x\"", false),
        ("28.2.2", "--config-file=/srv/docker.json", false),
        ("19.03.15", "--add-runtime runsc=/usr/bin/runsc", false),
    ] {
        let plan = docker(version, options).plan("--for docker");
        assert_eq!(plan.stdout.contains(EDIT), is_added, "{version} {options}");
    }
    docker("28.2.2", "")
        .file(
            &format!("{OVERRIDE}.bak"),
            "ExecStart=dockerd --add-runtime nvidia=x",
        )
        .plan("--for docker")
        .says(EDIT);
}

#[test]
fn an_engine_that_is_too_old_is_told_so_in_place_of_a_line_that_fails() {
    let podman = |version| {
        server()
            .program("/usr/bin/podman", "")
            .package("podman", version)
    };
    let rootless =
        |version| docker(version, "").variable("DOCKER_HOST", "unix:///run/user/1000/docker.sock");
    for (old, new, needed) in [
        (
            podman("3.4.4+ds1-1"),
            podman("4.3.1+ds1-8"),
            "Podman 4.1 or later",
        ),
        (
            docker("18.09.7", ""),
            docker("19.03.15", ""),
            "Docker 19.03 or later",
        ),
        (
            rootless("27.5.1"),
            rootless("28.2.2"),
            "Docker 28.2 or later",
        ),
    ] {
        old.plan("--for docker").says(needed).omits("run --rm");
        new.plan("--for docker").says("run --rm").omits("too old");
    }
}

#[test]
fn uninstall_keeps_only_the_toolkit_and_only_while_an_engine_names_its_runtime() {
    let journal = r#"{"format": 1, "packages": {"nvidia-container-toolkit": "component", "libnccl2": "component"}}"#;
    let installed = || {
        docker("28.2.2", "")
            .package("nvidia-container-toolkit", "1.20.0-1")
            .package("libnccl2", "2.23.4-1+cuda12.6")
            .file("/var/lib/cuda-wizard/journal.json", journal)
    };
    for (path, settings) in [
        (
            "/etc/docker/daemon.json",
            r#"{"runtimes": {"gpu": {"path": "/usr/bin/nvidia-container-runtime"}}}"#,
        ),
        (
            OVERRIDE,
            "ExecStart=dockerd --add-runtime nvidia=nvidia-container-runtime",
        ),
        (OVERRIDE, "ExecStart=dockerd --default-runtime=nvidia"),
        (
            "/home/another/.config/docker/daemon.json",
            r#"{"runtimes": {"nvidia": {"path": "nvidia-container-runtime"}}}"#,
        ),
        (
            "/etc/containerd/config.toml",
            "BinaryName = '/usr/bin/nvidia-container-runtime'",
        ),
    ] {
        installed()
            .file(path, settings)
            .run("uninstall --dry-run")
            .says(&format!("still named in {path}"))
            .says("--no-auto-remove libnccl2 )");
    }
    installed()
        .run("uninstall --dry-run")
        .says("libnccl2 nvidia-container-toolkit");
}

#[test]
fn uninstall_keeps_the_runtime_that_dockers_options_choose() {
    let journal = r#"{"format": 1, "files": {"/etc/docker/daemon.json": {"scope": "component", "backup": null, "written": []}}}"#;
    let uninstall = |options| {
        docker("28.2.2", options)
            .file("/etc/docker/daemon.json", "{}")
            .file("/var/lib/cuda-wizard/journal.json", journal)
            .run("uninstall --dry-run")
    };
    uninstall("--default-runtime runc").says("rm -f /etc/docker/daemon.json");
    uninstall("--default-runtime nvidia").omits("daemon.json");
}

#[test]
fn doctor_names_a_docker_that_is_too_old_for_a_gpu() {
    let with_toolkit = |version| docker(version, "").program("/usr/bin/nvidia-ctk", "");
    with_toolkit("18.09.7")
        .run("doctor")
        .says("Docker 18.09.7 is too old");
    with_toolkit("19.03.15").run("doctor").omits("too old");
}
