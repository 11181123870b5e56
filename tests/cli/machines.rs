//! Untidy machines: containers, other people's drivers, several kernels, desktops and switches.

use serde_json::json;

use crate::support::{KERNEL, System};

const DEBIAN: &str = "Debian NVIDIA Maintainers <pkg-nvidia-devel@lists.alioth.debian.org>";
const NVIDIA: &str = "cudatools <cudatools@nvidia.com>";

fn ada() -> System {
    System::ubuntu("24.04").gpu("2684")
}

#[test]
fn every_kind_of_container_gets_no_driver() {
    let mounted =
        "36 35 8:1 /x /usr/lib/x86_64-linux-gnu/libcuda.so.570.133.07 ro - ext4 /dev/sda1 ro\n";
    let kinds = [
        ada().file("/.dockerenv", ""),
        ada().file("/run/.containerenv", ""),
        ada().variable("container", "podman"),
        ada().file("/proc/1/environ", "TERM=linux\0container=lxc\0"),
        ada().file("/dev/.lxd-mounts", ""),
        ada().file("/proc/1/cgroup", "0::/kubepods/burstable/pod1\n"),
        ada().file("/proc/self/mountinfo", mounted),
    ];
    for system in kinds {
        let system = system.loaded("570.133.07", true);
        assert_eq!(system.machine()["driver"]["origin"], "host");
        system
            .plan("")
            .says("cuda-toolkit-12-6")
            .omits("nvidia-dkms")
            .omits("linux-headers");
    }
}

#[test]
fn the_hosts_libraries_are_found_wherever_they_are_mounted() {
    for (folder, search_path) in [
        ("/usr/local/nvidia/lib64", ""),
        ("/usr/lib64-nvidia", ""),
        ("/host/gpu", "/host/gpu/"),
    ] {
        let system = ada()
            .file("/.dockerenv", "")
            .loaded("570.133.07", true)
            .file(&format!("{folder}/libnvidia-ml.so.570.133.07"), "")
            .link(
                &format!("{folder}/libnvidia-ml.so.1"),
                "libnvidia-ml.so.570.133.07",
            )
            .variable("LD_LIBRARY_PATH", search_path);
        assert_eq!(
            system.machine()["driver"]["library"],
            "570.133.07",
            "{folder}"
        );
    }
}

#[test]
fn an_images_held_packages_decide_the_toolkits_update() {
    let image = ada()
        .file("/.dockerenv", "")
        .package("cuda-libraries-12-6", "12.6.1-1")
        .package_with("libcublas-12-6", "12.6.1.4-1", "Status: hold ok installed");
    image
        .plan("--cuda 12.6")
        .says("Package: libcublas-dev-12-6:any Pin: version 12.6.1.4-1")
        .omits("unhold");
}

#[test]
fn a_drivers_origin_comes_from_the_package_database() {
    let version = "580.95.05";
    let with_driver = |system: System| {
        system
            .gpu("2684")
            .driver_files(version, true)
            .loaded(version, true)
    };
    let fedora = || {
        with_driver(
            System::with_os_release("ID=fedora\nVERSION_ID=42").kernel("6.14.0-63.fc42.x86_64"),
        )
    };
    let cases = [
        (
            with_driver(System::debian(12)).package_by(
                DEBIAN,
                "nvidia-open-kernel-dkms",
                "580.95.05-1",
            ),
            "distribution",
        ),
        (
            with_driver(System::debian(12)).package_by(
                NVIDIA,
                "nvidia-kernel-open-dkms",
                "580.95.05-1",
            ),
            "nvidia",
        ),
        (
            with_driver(System::ubuntu("24.04")).package_by(
                NVIDIA,
                "nvidia-dkms-580-open",
                "580.95.05-0ubuntu1",
            ),
            "nvidia",
        ),
        (
            with_driver(System::ubuntu("24.04")).package_by(
                "A maker <a@maker.example>",
                "nvidia-dkms-580",
                "580.95.05-0maker1",
            ),
            "vendor",
        ),
        (
            with_driver(System::enterprise("rocky", 9)).package_by(
                "ELRepo",
                "kmod-nvidia",
                "580.95.05-1.el9",
            ),
            "vendor",
        ),
        (
            fedora()
                .package_by("RPM Fusion", "akmod-nvidia", "580.95.05-1.fc42")
                .file("/var/lib/dpkg/status", ""),
            "rpm_fusion",
        ),
        (
            with_driver(System::debian(12)).file("/usr/bin/nvidia-uninstall", ""),
            "runfile",
        ),
    ];
    for (index, (system, origin)) in cases.iter().enumerate() {
        let driver = &system.machine()["driver"];
        assert_eq!(
            (&driver["state"], &driver["origin"]),
            (&json!("loaded"), &json!(origin)),
            "case {index}"
        );
        system
            .run("doctor --json")
            .omits("module-missing")
            .omits("mixed-origins");
    }
}

#[test]
fn debians_own_module_name_is_a_healthy_driver() {
    let modules = "/lib/modules/6.1.0-26-amd64";
    let system = System::debian(12)
        .gpu("2684")
        .library("535.261.03")
        .loaded("535.261.03", false)
        .package_by(DEBIAN, "nvidia-tesla-535-kernel-dkms", "535.261.03-1")
        .file(&format!("{modules}/updates/dkms/nvidia-tesla-535.ko"), "")
        .file(
            &format!("{modules}/nvidia-tesla-535.modinfo"),
            "version: 535.261.03\nlicense: NVIDIA\n",
        );
    assert_eq!(system.machine()["driver"]["module_on_disk"], "535.261.03");
    assert_eq!(system.selection(""), "12.6 9.5.0.50 keep");
}

#[test]
fn the_kernel_that_boots_next_gets_a_module() {
    let debian = |next: &str| {
        System::debian(12)
            .gpu("2684")
            .file(&format!("/boot/vmlinuz-{next}"), "")
    };
    let backports = debian("6.12.95+deb12-amd64").package("linux-image-amd64", "6.12.95-1~bpo12+1");
    backports
        .plan("")
        .says("linux-headers-6.12.95+deb12-amd64")
        .says("linux-headers-amd64=6.12.95-1~bpo12+1")
        .says("dkms autoinstall -k 6.12.95+deb12-amd64");
    let proxmox = debian("6.8.12-9-pve").kernel("6.8.12-4-pve");
    proxmox
        .plan("")
        .says("proxmox-headers-6.8.12-4-pve proxmox-headers-6.8.12-9-pve proxmox-default-headers");
    let pinned = debian("6.1.0-30-amd64").file("/boot/vmlinuz-6.1.0-26-amd64", "");
    pinned
        .file("/etc/kernel/proxmox-boot-pin", "6.1.0-26-amd64\n")
        .plan("")
        .omits("6.1.0-30");
}

#[test]
fn dkms_is_told_of_the_compiler_that_built_oracles_kernel() {
    let system = System::enterprise("ol", 9)
        .gpu("2684")
        .kernel("6.12.0-1.el9uek.x86_64")
        .file(
            "/proc/version",
            "Linux version 6.12.0 (gcc (GCC) 14.2.1 20240801)",
        );
    system
        .plan("")
        .says("kernel-uek-devel-6.12.0-1.el9uek.x86_64")
        .says("build_environment=\"/opt/rh/gcc-toolset-14/enable\"");
}

#[test]
fn a_desktop_keeps_its_screen_whatever_draws_it() {
    let desktops = [
        ada().package("sddm", "1-1"),
        ada().file("/proc/77/comm", "sway\n"),
        ada().file("/run/user/1000/wayland-0", ""),
        ada().file("/run/systemd/sessions/2", "UID=1000\nTYPE=x11\n"),
    ];
    for system in desktops {
        system
            .plan("")
            .says("nvidia-open-580")
            .omits("modprobe nvidia");
    }
    ada().plan("").says("modprobe nvidia");
}

#[test]
fn a_switch_board_gets_all_that_fabric_manager_needs() {
    let hopper = System::ubuntu("24.04")
        .gpu("2330")
        .device("22a3", "068000", "0000", None);
    hopper
        .plan("")
        .says("nvidia-fabricmanager")
        .says("libnvidia-nscq")
        .omits("ib_umad");
}

#[test]
fn a_relative_link_to_a_toolkit_is_followed() {
    let system = ada()
        .file("/opt/cuda-12.4/bin/nvcc", "")
        .link("/usr/local/cuda", "../../opt/cuda-12.4");
    let toolkit = &system.machine()["toolkits"][0];
    assert_eq!(
        (&toolkit["home"], &toolkit["is_active"]),
        (&json!("/opt/cuda-12.4"), &json!(true))
    );
}

#[test]
fn nothing_on_a_mounted_system_is_run() {
    let system = ada();
    let script = format!("touch {}", system.path("/ran").display());
    let system = system
        .program("/usr/bin/g++", &script)
        .program("/usr/local/cuda/bin/nvcc", &script);
    let system = system.variable("PATH", "/usr/local/cuda/bin:/usr/bin");
    for line in ["detect", "doctor", "--dry-run"] {
        system.run(line);
        assert!(!system.path("/ran").exists(), "{line}");
    }
}

#[test]
fn a_source_with_a_password_is_still_recognised() {
    let entry = "deb [signed-by=/key.gpg] https://me:hunter2@mirror.example/compute/cuda/repos/ubuntu2404/x86_64 /\n";
    let system = ada()
        .file("/etc/apt/sources.list", entry)
        .file("/key.gpg", crate::support::key_packets(3));
    system
        .plan("")
        .omits("hunter2")
        .omits("Add NVIDIA's repository")
        .omits("Repair")
        .omits("***");
}

#[test]
fn samples_are_refused_where_freeimage_cannot_be_had() {
    System::enterprise("rocky", 10)
        .gpu("2684")
        .run("--dry-run --samples")
        .exits(3)
        .says("FreeImage");
}

#[test]
fn a_repair_that_needs_only_the_distributions_packages_adds_no_repository() {
    let system = ada()
        .driver_on_disk("580.95.05", true)
        .without(&format!("/lib/modules/{KERNEL}/nvidia.modinfo"));
    system
        .run("doctor --fix --dry-run")
        .says("linux-headers")
        .omits("developer.download.nvidia.com");
}

#[test]
fn a_large_compressed_module_is_not_unpacked_for_a_dry_run() {
    let folder = format!("/lib/modules/{KERNEL}");
    let system = ada()
        .driver("580.95.05", true)
        .without(&format!("{folder}/nvidia.modinfo"));
    let system = system.file(
        &format!("{folder}/updates/dkms/nvidia.ko.zst"),
        vec![0; 3 << 20],
    );
    system
        .plan("")
        .says("on the installed driver 580")
        .omits("dkms autoinstall");
    assert_eq!(system.machine()["driver"]["module_on_disk"], json!(null));
}

#[test]
fn a_real_desktops_packages_are_taken_for_nothing_but_a_desktop() {
    let desktop = System::debian(12).gpu("2684").gnome();
    let machine = desktop.machine();
    assert_eq!(machine["has_desktop"], true);
    assert_eq!([&machine["toolkits"], &machine["cudnn"]], [&json!([]); 2]);
    let bare = System::debian(12).gpu("2684").package("gdm3", "43.0-3");
    assert_eq!(desktop.plan("").stdout, bare.plan("").stdout);
    desktop.finds(&["no-driver"]);
}
