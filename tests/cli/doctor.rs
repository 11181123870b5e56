//! The links of `doctor`'s chain up to the toolkit, and the healthy machines that it must not condemn.

use crate::support::{REPOSITORY, System};

const LIBRARIES: &str = "/usr/lib/x86_64-linux-gnu";

fn working() -> System {
    System::ubuntu("24.04")
        .gpu("2684")
        .driver("580.95.05", true)
        .shared_library(&format!("{LIBRARIES}/libcuda.so.580.95.05"))
}

fn not_loaded() -> System {
    System::ubuntu("24.04")
        .gpu("2684")
        .driver_on_disk("580.95.05", true)
}

fn container() -> System {
    System::ubuntu("24.04")
        .gpu("1eb8")
        .file("/.dockerenv", "")
        .loaded("550.54.15", false)
}

#[test]
fn the_checklist_has_every_link_and_the_first_broken_one_leads() {
    insta::assert_snapshot!(
        working()
            .toolkit("12.6")
            .cudnn("9.5.0.50", 12)
            .finds(&[])
            .stdout
    );
    let broken = not_loaded().variable("CUDA_HOME", "/gone");
    assert!(
        broken
            .finds(&["driver-not-loaded", "cuda-home"])
            .stdout
            .starts_with("problem: the driver is installed but not loaded")
    );
    let checked = broken.run("doctor --json").json()["checked"].take();
    let statuses: Vec<String> = checked
        .as_array()
        .unwrap()
        .iter()
        .map(|row| format!("{} {}", row["name"], row["status"]).replace('"', ""))
        .collect();
    assert_eq!(
        statuses[..3],
        [
            "Card passed",
            "Kernel module failed",
            "Device nodes skipped"
        ]
    );
}

#[test]
fn a_module_that_a_setting_forbids() {
    let file = "/etc/modprobe.d/off.conf";
    for ban in [
        "blacklist nvidia",
        "\talias  nvidia off\r",
        "install nvidia /bin/false",
    ] {
        let system = not_loaded().file(
            file,
            format!("blacklist nvidiafb\n{ban}\nblacklist nvidia-drm\n"),
        );
        system.finds(&["module-forbidden"]).says(&format!(
            "sudo sed -i --follow-symlinks '2s/^/# /;3s/^/# /' {file}"
        ));
    }
    let laptop = not_loaded().file("/etc/prime-discrete", "off").file(
        "/usr/lib/modprobe.d/blacklist-nvidia.conf",
        "alias nvidia off",
    );
    laptop
        .finds(&["module-forbidden"])
        .says("prime-select on-demand");
    laptop
        .file("/etc/modprobe.d/blacklist-nvidia.conf", "")
        .finds(&["driver-not-loaded"]);
    not_loaded()
        .file("/proc/cmdline", "ro module_blacklist=nouveau,nvidia")
        .finds(&["module-forbidden"])
        .says("module_blacklist");
    not_loaded()
        .file(
            file,
            "# blacklist nvidia\ninstall nvidia modprobe -i nvidia-current",
        )
        .finds(&["driver-not-loaded"]);
    working()
        .file(file, "install nvidia-uvm /bin/false")
        .finds(&["module-forbidden"]);
    working().file(file, "blacklist nvidia").finds(&[]);
}

#[test]
fn a_container_that_lacks_part_of_the_gpu() {
    container()
        .finds(&["container-without-gpu"])
        .says("--gpus all");
    let with_nvml = || container().library("550.54.15");
    with_nvml()
        .finds(&["no-libcuda"])
        .says("NVIDIA_DRIVER_CAPABILITIES=compute,utility");
    let whole = with_nvml()
        .shared_library("/usr/lib64/libcuda.so.550.54.15")
        .file("/dev/nvidiactl", "");
    whole.finds(&["device-node-missing"]);
    whole.file("/dev/nvidia-uvm", "").finds(&[]);

    let notebook = container().shared_library("/usr/lib64-nvidia/libcuda.so.550.54.15");
    notebook
        .finds(&["libcuda-not-found"])
        .says("export LD_LIBRARY_PATH=/usr/lib64-nvidia");
    notebook
        .variable("LD_LIBRARY_PATH", "/usr/lib64-nvidia/")
        .finds(&[]);
}

#[test]
fn a_driver_whose_cuda_library_is_a_package_of_its_own() {
    let fusion = System::enterprise("rocky", 9)
        .gpu("2684")
        .driver_files("580.95.05", true)
        .loaded("580.95.05", true)
        .package("akmod-nvidia", "580.95.05-1");
    fusion
        .finds(&["no-libcuda"])
        .says("sudo dnf install xorg-x11-drv-nvidia-cuda");
}

#[test]
fn the_loader_picks_another_libcuda() {
    let with = |system: System, file: &str| {
        system
            .shared_library(file)
            .variable("LD_LIBRARY_PATH", file.rsplit_once('/').unwrap().0)
    };
    with(working(), "/opt/stubs/libcuda.so.0")
        .finds(&["library-path"])
        .says("is a stub");
    with(working(), "/opt/compat/libcuda.so.535.183.01")
        .finds(&["library-path"])
        .says("is of driver 535.183.01");
    with(working(), "/opt/compat/libcuda.so.595.71.05").finds(&["library-path"]);

    let server = || {
        System::ubuntu("22.04")
            .gpu("2330")
            .driver("535.183.01", false)
            .toolkit("13.0")
    };
    server().finds(&["toolkit-does-not-fit"]);
    with(server(), "/opt/compat/libcuda.so.580.95.05")
        .finds(&[])
        .says("/opt/compat/libcuda.so.580.95.05");
}

#[test]
fn a_copy_of_cudnn_on_the_search_path() {
    let with = |version: &str| {
        let system = working()
            .toolkit("12.6")
            .cudnn("9.5.0.50", 12)
            .shared_library(&format!("/opt/x/libcudnn.so.{version}"));
        system.variable("LD_LIBRARY_PATH", "/nowhere::/opt/x")
    };
    with("9.1.0")
        .finds(&["library-path"])
        .says("is cuDNN 9.1.0, and hides the installed cuDNN 9.5.0.50");
    with("9.8.0").notes(&["library-path"]);
    with("9.5.0").notes(&[]);
    with("8.9.7").notes(&[]);
}

#[test]
fn variables_that_hide_the_gpu_or_the_toolkit() {
    let two = || working().gpu("2684").toolkit("12.6");
    for hides in ["", "-1", "2", "none", "\"0\"", "0,0", "2,0"] {
        two()
            .variable("CUDA_VISIBLE_DEVICES", hides)
            .finds(&["visible-devices"]);
    }
    two()
        .variable("CUDA_VISIBLE_DEVICES", "1")
        .notes(&["visible-devices"]);
    two().variable("CUDA_VISIBLE_DEVICES", "1, 0").notes(&[]);
    for wrong in [
        ":/usr/local/cuda",
        "/usr/local/cuda-11.8",
        "/usr/local/cuda-12.6/bin",
    ] {
        two()
            .variable("CUDA_HOME", wrong)
            .finds(&["cuda-home"])
            .says("export CUDA_HOME=/usr/local/cuda-12.6");
    }
    two().variable("CUDA_HOME", "/usr/local/cuda/").notes(&[]);
}

#[test]
fn the_distributions_nvcc_cannot_build_for_the_gpu() {
    let with = |gpu: &str, version: &str| {
        System::ubuntu("22.04")
            .gpu(gpu)
            .driver("535.183.01", false)
            .file("/usr/bin/nvcc", "")
            .package("nvidia-cuda-toolkit", version)
    };
    with("2684", "11.5.1-1ubuntu1")
        .finds(&["nvcc-cannot-build"])
        .says("nvcc 11.5 cannot build")
        .says("cuda-wizard --cuda 12.6");
    with("2204", "10.1.243-3").finds(&["nvcc-cannot-build"]);
    with("2204", "11.5.1-1ubuntu1").notes(&[]);
}

#[test]
fn sources_that_lead_nowhere() {
    let entries = [
        "deb [signed-by=/k.gpg] file:///var/cuda-repo-ubuntu2404-12-4-local /".into(),
        format!("deb {REPOSITORY}// /"),
        format!("deb {REPOSITORY}//x86_64/ /"),
        "<!doctype html>\n<html>".into(),
    ];
    for entry in entries {
        let system = working().file("/etc/apt/sources.list.d/nvidia.list", entry);
        system.finds(&["dead-source"]);
        system
            .run("doctor --fix --dry-run")
            .says("Repair /etc/apt/sources.list.d/nvidia.list")
            .omits("signing key");
    }
    let local = "deb file:/var/cudnn-local-repo-ubuntu2404-9.5.0 /";
    working()
        .file("/etc/apt/sources.list", local)
        .file("/var/cudnn-local-repo-ubuntu2404-9.5.0/Release", "")
        .notes(&[]);
    let rocky = System::enterprise("rocky", 9).file(
        "/etc/yum.repos.d/local.repo",
        "[local]\nbaseurl=file:///var/cuda-repo-rhel9-12-4-local\n",
    );
    rocky.finds(&["dead-source"]);
}

#[test]
fn container_engines() {
    let docker = || working().file("/usr/bin/dockerd", "");
    let settings = "/etc/docker/daemon.json";
    docker()
        .finds(&[])
        .says("skipped Containers containers get no GPU");
    docker()
        .file(settings, "{\"a\": 1,}")
        .finds(&["docker-settings"]);
    let configured = docker().file(
        settings,
        r#"{"runtimes": {"nvidia": {"path": "nvidia-container-runtime"}}}"#,
    );
    configured.finds(&["container-runtime-missing"]);
    let installed = configured.package("nvidia-container-toolkit", "1.20.2-1");
    installed.finds(&[]).says("passed Containers");
    installed
        .file(
            "/etc/cdi/nvidia.yaml",
            "hostPath: /usr/lib/libcuda.so.570.133.07\n",
        )
        .finds(&["stale-cdi-spec"]);
}

#[test]
fn untidy_machines_that_work_exit_0() {
    let image = System::ubuntu("22.04")
        .gpu("2330")
        .driver_files("570.133.07", true)
        .loaded("570.133.07", true)
        .file("/usr/bin/nvidia-uninstall", "");
    let image = image
        .toolkit_files("11.8")
        .shared_library("/usr/local/cuda-11.8/lib64/libcudnn.so.8.9.7")
        .toolkit_files("12.4")
        .toolkit_files("13.0");
    let image = image
        .shared_library("/usr/local/cuda-12.4/lib64/libcudnn.so.9.1.0")
        .shared_library("/usr/local/cuda-12.4/lib64/libcudart.so.12.4.127");
    let in_use = image
        .variable("PATH", "/usr/local/cuda-12.4/bin:/usr/bin")
        .variable(
            "LD_LIBRARY_PATH",
            "/usr/local/cuda-12.4/lib64:/usr/local/cuda-11.8/lib64",
        );
    in_use
        .file("/lib/modules/x", "")
        .run("doctor --json")
        .omits("toolkit-does-not-fit")
        .omits("library-path")
        .says("CUDA 12.4 in");

    working()
        .toolkit("11.8")
        .toolkit("12.6")
        .package("libcudnn9-cuda-11", "9.5.0.50-1")
        .notes(&["cudnn-flavour"]);
    working()
        .package("nvidia-kernel-source-535", "535.183.01-0ubuntu1")
        .notes(&["mixed-origins"]);
    working()
        .package("nvidia-utils-580", "580.95.05-0lambda0.24.04.3")
        .notes(&[]);
    working()
        .keyring("ubuntu2204")
        .notes(&["source-for-other-release"]);
    System::ubuntu("24.04")
        .finds(&[])
        .says("no NVIDIA GPU to use");
}
