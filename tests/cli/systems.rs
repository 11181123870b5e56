//! Releases and systems that NVIDIA has no packages for, and Amazon Linux.

use crate::support::{KERNEL, System, run};

fn other(id: &str) -> System {
    System::with_os_release(&format!(
        "PRETTY_NAME=\"{id} 43\"\nID={id}\nVERSION_ID=43\n"
    ))
    .kernel(KERNEL)
    .gpu("2684")
}

#[test]
fn a_release_without_packages_is_unpacked_with_a_compiler_that_it_accepts() {
    let plan = run("--dry-run --os ubuntu-24.04 --gpu rtx4090 --cuda 11.8").exits(0);
    plan.says("Unpack CUDA 11.8.0 into /usr/local/cuda-11.8")
        .says("g++-11")
        .says("libcudnn9-cuda-11")
        .omits("update-alternatives");
    run("--dry-run --os ubuntu-24.04 --gpu rtx4090 --cuda 12")
        .exits(0)
        .omits("Unpack");
    run("--dry-run --os rocky-10 --gpu rtx4090 --cuda 12.6")
        .exits(3)
        .says("accepts GCC up to 13");
    run("export dockerfile --os ubuntu-24.04 --gpu rtx4090 --cuda 11.8")
        .exits(3)
        .says("--os ubuntu2204");
}

#[test]
fn another_system_with_a_driver_gets_archives_and_no_package_manager() {
    for id in ["fedora", "opensuse-leap", "arch", "ubuntu"] {
        let system = other(id)
            .driver_files("580.95.05", true)
            .loaded("580.95.05", true);
        system
            .plan("")
            .says("/usr/local/cuda-12.6")
            .says("Unpack cuDNN")
            .omits("sources.list")
            .omits("apt-get update")
            .omits("install -y");
        system.run("--dry-run --for docker").exits(3);
    }
}

#[test]
fn with_no_driver_the_systems_own_command_is_named() {
    for (id, command) in [
        ("fedora", "dnf install akmod-nvidia "),
        ("sles", "zypper install"),
        ("arch", "pacman -S nvidia-open"),
        ("ubuntu", "ubuntu-drivers install"),
    ] {
        other(id).run("--dry-run").exits(3).says(command);
    }
    run("--dry-run --os fedora-43 --gpu gtx1080")
        .exits(3)
        .says("akmod-nvidia-580xx");
    other("fedora")
        .file("/run/ostree-booted", "")
        .run("--dry-run")
        .exits(3)
        .says("--prefix");
}

#[test]
fn amazon_linux_gets_the_packages_of_its_kernel_series() {
    let release = "PRETTY_NAME=\"Amazon Linux 2023\"\nID=amzn\nVERSION_ID=2023\nPLATFORM_ID=\"platform:al2023\"\n";
    for (kernel, name) in [
        ("6.1.150-174.273.amzn2023.x86_64", "kernel"),
        ("6.18.8-9.213.amzn2023.x86_64", "kernel6.18"),
    ] {
        let plan = System::with_os_release(release)
            .kernel(kernel)
            .gpu("2330")
            .plan("");
        plan.says("repos/amzn2023/x86_64")
            .says(&format!("{name}-devel-{kernel}"))
            .says(&format!("{name}-modules-extra-{kernel}"))
            .omits("EPEL");
    }
}

#[test]
fn the_steps_to_another_systems_driver_are_whole_and_in_order() {
    for command in ["--dry-run", "doctor", "check"] {
        let ran = other("fedora").secure_boot().run(command);
        let text = ran.stdout + &ran.stderr;
        let steps = [
            "rpmfusion-free-release",
            "rpmfusion-nonfree-release",
            "kmodgenca -a",
            "mokutil --import /etc/pki/akmods/certs/public_key.der",
            "Enroll MOK",
            "akmod-nvidia xorg-x11-drv-nvidia-cuda",
            "akmods --force",
        ];
        let places = steps.map(|step| text.find(step).unwrap_or_else(|| panic!("{step}: {text}")));
        assert!(places.is_sorted(), "{text}");
        other("fedora")
            .run(command)
            .says("akmods --force")
            .omits("mokutil");
    }
    let leap = |release: &str| {
        let os_release = format!("ID=opensuse-leap\nVERSION_ID={release}\n");
        System::with_os_release(&os_release)
            .kernel(KERNEL)
            .secure_boot()
    };
    leap("16.0")
        .gpu("2684")
        .run("--dry-run")
        .says("zypper addrepo")
        .says("G07-signed");
    leap("15.6").gpu("2684").run("--dry-run").says("G06-signed");
    leap("16.0")
        .gpu("1b06")
        .run("--dry-run")
        .says("mokutil --import");
}
