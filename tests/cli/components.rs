//! `--with`: the plans for each kind of machine. `tests/lab/test_components.py` runs them.

use cuda_wizard::for_tests::{Aim, Catalog, Index, Inputs, Package, Request};

use crate::support::{Ran, System, catalog_text, run};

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

const LIBRARY: &str = r#"
[[components]]
name = "tensors"
optional = true
cuda = ["12.0", "12.9"]
version = "2.3.*"
hold = ["libtensors*"]
packages = [{ name = "libtensors-cuda-{cuda_major}" }]
"#;

fn with_library(system: System) -> (System, String) {
    let system = system.file("/catalog.toml", format!("{}{LIBRARY}", catalog_text()));
    let option = format!("--catalog {}", system.path("/catalog.toml").display());
    (system, option)
}

#[test]
fn a_library_that_is_only_data_is_installed_and_then_seen() {
    let (system, catalog) = with_library(server());
    system
        .plan(&format!("{catalog} --with tensors"))
        .says("libtensors-cuda-12=2.3.*");
    system
        .run(&format!("--dry-run {catalog} --with tensors --cuda 13.0"))
        .exits(3)
        .says("needs a CUDA from 12.0 to 12.9");

    let system = system
        .toolkit("12.6")
        .package("libtensors-cuda-12", "2.3.1-1");
    let status = system.run(&format!("status --json {catalog}")).json();
    assert_eq!(status["components"][0]["name"], "tensors");
}

#[test]
fn verify_runs_the_check_of_a_library_that_comes_with_every_toolkit() {
    let check = r#"check = { command = ["echo", "all is well"], prints = "EXPECTED" }"#;
    let journal = r#"{"format": 1, "packages": {"libtensors-cuda-12": "toolkit"}}"#;
    for (expected, outcome) in [("is well", "passed Tensors"), ("is lost", "FAILED Tensors")] {
        let library = LIBRARY.replace("optional = true", &check.replace("EXPECTED", expected));
        let system = server()
            .package("libtensors-cuda-12", "2.3.1-1")
            .file("/var/lib/cuda-wizard/journal.json", journal)
            .file("/catalog.toml", format!("{}{library}", catalog_text()));
        let catalog = system.path("/catalog.toml");
        system
            .run(&format!("verify --catalog {}", catalog.display()))
            .says(outcome);
    }
}

#[test]
fn dnfs_lock_plugin_is_installed_once_however_many_holds_need_it() {
    for major in [9, 10] {
        let (system, catalog) = with_library(System::enterprise("rocky", major).gpu("2330"));
        for options in [
            "--with nccl,tensors",
            "--with nccl,tensors --cudnn none --profile runtime",
        ] {
            let plan = system.plan(&format!("{catalog} --cuda 12.9 {options}"));
            let installs = plan
                .stdout
                .matches("python3-dnf-plugin-versionlock")
                .count();
            assert_eq!(installs, 1, "{}", plan.stdout);
        }
    }
}

#[test]
fn an_upgrade_keeps_each_library_within_its_version() {
    let offered = [
        ("libtensors-cuda-12", ["2.3.1-1", "2.3.4-1", "2.4.0-1"]),
        (
            "libnccl2",
            [
                "2.23.4-1+cuda12.6",
                "2.24.3-1+cuda12.6",
                "2.26.2-1+cuda12.8",
            ],
        ),
    ];
    let mut system = server();
    let mut index = Index::default();
    for (name, versions) in offered {
        system = system.package(name, versions[0]);
        index.names.insert(name.into());
        index
            .versions
            .insert(name.into(), versions.map(String::from).into());
    }
    let machine = serde_json::from_value(system.machine()).unwrap();
    for optional in ["optional = true", "optional = false"] {
        let library = LIBRARY.replace("optional = true", optional);
        let inputs = Inputs {
            catalog: &Catalog::load(Some(format!("{}{library}", catalog_text()))).unwrap(),
            machine: &machine,
            request: &Request {
                aim: Aim::Upgrade,
                ..Request::default()
            },
            in_prefix: None,
        };
        let (_, plan) = inputs.plan(Some(&index)).unwrap();
        let upgrades: Vec<&Package> = plan
            .transactions()
            .flat_map(|transaction| &transaction.install)
            .collect();
        assert_eq!(
            upgrades,
            [
                &Package::at("libnccl2", "2.24.3-1+cuda12.6"),
                &Package::at("libtensors-cuda-12", "2.3.4-1")
            ]
        );
    }
}

const WITH_RELEASES: &str = r#"
[[components]]
name = "tensors"
optional = true
hold = ["libtensors{major}*"]
packages = [{ name = "libtensors{major}{-flavour}" }, { name = "libtensors{major}-{dev}{-flavour}", when = "headers" }]
releases = [
  { versions = ["2.1.0.4", "2.0.0.9"], cuda = [11, 12], min_capability = "7.0" },
  { versions = ["2.4.1.1"], cuda = [12], min_capability = "8.0" },
]
"#;

fn with_releases(system: System, library: &str, options: &str) -> Ran {
    let system = system.file("/catalog.toml", format!("{}{library}", catalog_text()));
    let catalog = system.path("/catalog.toml");
    system.run(&format!(
        "--dry-run --catalog {} --with tensors {options}",
        catalog.display()
    ))
}

#[test]
fn a_library_with_releases_gets_the_newest_that_fits_and_is_held_there() {
    let plan = |system, options| with_releases(system, WITH_RELEASES, options);
    let ubuntu = || System::ubuntu("22.04");
    plan(ubuntu(), "--gpu h100~pcie")
        .exits(0)
        .says("libtensors2-cuda-12=2.4.1.1-1 libtensors2-dev-cuda-12=2.4.1.1-1")
        .says("Pin: version 2.4.1*");
    plan(System::enterprise("rocky", 9), "--gpu T4")
        .exits(0)
        .says("libtensors2-devel-cuda-12-0:2.1.0.4-1.*");
    plan(ubuntu(), "--gpu A100 --cuda 11.8").says("libtensors2-cuda-11=2.1.0.4-1");
    plan(
        ubuntu().package("libtensors2-cuda-12", "2.0.0.9-3"),
        "--gpu A100",
    )
    .says("libtensors2-dev-cuda-12=2.0.0.9-3")
    .omits("2.4.1");
    plan(ubuntu(), "--gpu A100 --cuda 13.0")
        .exits(3)
        .says("no release of tensors runs on");
    plan(ubuntu(), "--gpu gtx~1080")
        .exits(3)
        .says("no release of tensors runs on");
}

#[test]
fn releases_that_nothing_would_act_on_are_refused() {
    for (old, new, cause) in [
        (
            "optional = true",
            "version = \"2.*\"",
            "both `version` and `releases`",
        ),
        ("hold = [\"libtensors{major}*\"]", "", "needs a `hold`"),
        (
            "cuda = [12],",
            "cuda = [12], download_mb = 1,",
            "takes no `download_mb`",
        ),
    ] {
        with_releases(server(), &WITH_RELEASES.replace(old, new), "")
            .exits(2)
            .says(cause);
    }
}
