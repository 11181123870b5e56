//! `--with`: the plans for each kind of machine. `tests/lab/test_components.py` runs them.

use crate::support::{System, run};

fn server() -> System {
    System::ubuntu("24.04")
        .gpu("2330")
        .driver("580.95.05", true)
}

fn with_toolkit(system: System, version: &str) -> System {
    [
        "nvidia-container-toolkit",
        "nvidia-container-toolkit-base",
        "libnvidia-container-tools",
        "libnvidia-container1",
    ]
    .iter()
    .fold(system, |system, name| system.package(name, version))
}

#[test]
fn each_kind_of_docker_gets_its_own_answer() {
    let engine = || server().file("/usr/bin/dockerd", "");
    engine()
        .plan("--for docker")
        .says("nvidia-ctk runtime configure")
        .says("docker ps -q")
        .says("--gpus all");
    engine()
        .plan("--for docker --restart-docker")
        .says("try-restart docker")
        .omits("docker ps");
    engine()
        .file("/etc/docker/daemon.json", "{\"a\": 1,}")
        .run("--dry-run --for docker")
        .exits(3)
        .says("daemon.json cannot be read");
    engine()
        .file(
            "/etc/systemd/system/docker.service.d/override.conf",
            "ExecStart=/usr/bin/dockerd --add-runtime=nvidia=x\n",
        )
        .plan("--for docker")
        .omits("runtime configure");
    engine()
        .variable("DOCKER_HOST", "unix:///run/user/1000/docker.sock")
        .plan("--for docker")
        .says("--device nvidia.com/gpu=all")
        .omits("no-cgroups");
    server()
        .file("/snap/bin/docker", "")
        .plan("--for docker")
        .says("--runtime nvidia")
        .omits("apt-get install");
    server()
        .file("/opt/docker-desktop/bin/x", "")
        .run("--dry-run --for docker")
        .exits(3)
        .says("install Docker Engine");
    server()
        .plan("--for docker")
        .says("Neither Docker nor Podman")
        .omits("systemctl");
}

#[test]
fn only_an_old_podman_gets_the_old_form() {
    let podman = |version| {
        server()
            .file("/usr/bin/podman", "")
            .package("podman", version)
            .plan("--for podman")
    };
    podman("4.9.3+ds1-1").says("no-additional-gids-for-device-nodes");
    podman("5.4.2-1")
        .says("cdi generate")
        .omits("no-additional-gids");
}

#[test]
fn an_unsafe_toolkit_is_replaced_and_a_safe_one_stays() {
    let old = with_toolkit(
        server()
            .file("/usr/bin/podman", "")
            .package("podman", "5.4.2-1"),
        "1.19.0-1",
    );
    old.plan("--for docker")
        .says("Install the Container Toolkit");
    old.notes(&["container-toolkit-old"])
        .says("cuda-wizard --with container-toolkit --cuda none");
    with_toolkit(server(), "1.19.1-1")
        .run("--dry-run --check --for docker")
        .exits(0);
}

#[test]
fn its_own_repository_is_added_only_where_it_is_needed() {
    run("--dry-run --os debian-13 --gpu h100 --for docker")
        .exits(0)
        .says("nvidia.github.io")
        .says("C95B321B61E88C1809C4F759DDCAE044F796ECB0");
    run("--dry-run --os debian-12 --gpu h100 --for docker")
        .exits(0)
        .omits("nvidia.github.io");
}

#[test]
fn nccl_needs_a_cuda_and_doctor_knows_the_wrong_build() {
    server()
        .run("--dry-run --with nccl --cuda none")
        .exits(3)
        .says("--cuda X.Y");
    server()
        .toolkit("12.8")
        .plan("--with nccl --cuda none")
        .says("libnccl2=2.*-*+cuda12.8");
    let upgraded = System::ubuntu("24.04")
        .gpu("2330")
        .driver("570.133.07", true)
        .package("libnccl2", "2.32.6-1+cuda13.5");
    upgraded
        .finds(&["nccl-too-new"])
        .says("cuda-wizard --with nccl");
}

#[test]
fn an_image_leaves_out_what_belongs_on_its_host() {
    run("export dockerfile --os ubuntu-24.04 --gpu h100 --with container-toolkit,nccl,persistence")
        .exits(0)
        .says("libnccl2=")
        .says("The Container Toolkit is left out")
        .says("Persistence mode is left out")
        .omits("systemctl");
}

#[test]
fn a_board_of_sxm_modules_gets_fabric_manager() {
    for options in [
        "--gpu h100~sxm",
        "--gpu b200",
        "--gpu h100~pcie --with fabric-manager",
    ] {
        run(&format!("export ansible --os ubuntu-24.04 {options}"))
            .exits(0)
            .says("nvidia-fabricmanager");
    }
    run("export ansible --os ubuntu-24.04 --gpu h100~pcie")
        .exits(0)
        .omits("nvidia-fabricmanager");
}
