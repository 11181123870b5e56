//! What `uninstall` plans from a journal. The text of this one is the stored format 1.

use cuda_wizard::for_tests::sha256;

use crate::support::System;

fn installed() -> System {
    let journal = format!(
        r#"{{"format": 1,
          "files": {{"/etc/profile.d/cuda-wizard.sh": {{"scope": "toolkit", "backup": null, "written": ["{0}"]}},
                    "/etc/apt/sources.list.d/cuda-ubuntu2404-x86_64.list": {{"scope": "source", "backup": null, "written": ["{0}"]}}}},
          "lines": [], "repositories": {{}}, "services": {{}}, "folders": [], "active_before": null,
          "packages": {{"cuda-toolkit-12-6": "toolkit", "g++": "toolkit", "gcc": "toolkit", "never-arrived": "toolkit", "nvidia-dkms-580": "driver",
                       "linux-image-6.8.0-90-generic": "driver"}}}}"#,
        sha256("ours")
    );
    let system = System::ubuntu("24.04")
        .file("/var/lib/cuda-wizard/journal.json", journal)
        .file("/etc/profile.d/cuda-wizard.sh", "ours");
    let system = system
        .file(
            "/etc/apt/sources.list.d/cuda-ubuntu2404-x86_64.list",
            "ours",
        )
        .package("cuda-toolkit-12-6", "1-1")
        .package("cuda-toolkit-11-8", "1-1");
    system
        .package("nvidia-dkms-580", "1-1")
        .package("linux-image-6.8.0-90-generic", "1-1")
        .package("gcc", "1-1")
        .package_with(
            "g++",
            "1-1",
            "Status: install ok installed\nDepends: gcc (>= 1)",
        )
}

#[test]
fn the_driver_and_its_source_go_only_with_their_own_flag() {
    installed()
        .run("uninstall --dry-run")
        .exits(0)
        .says("purge -y --no-auto-remove cuda-toolkit-12-6 g++ gcc 2.")
        .says("rm -f /etc/profile.d/cuda-wizard.sh")
        .omits("sources.list.d")
        .says("Kept the driver");
    installed()
        .run("uninstall --driver --dry-run")
        .says("gcc nvidia-dkms-580")
        .omits("linux-image")
        .says("rm -f /etc/apt/sources.list.d/cuda-ubuntu2404-x86_64.list");
}

#[test]
fn what_is_needed_or_was_edited_stays_and_is_listed() {
    let system = installed()
        .package_with(
            "mine",
            "1-1",
            "Status: install ok installed\nDepends: clang | g++:any",
        )
        .file("/etc/profile.d/cuda-wizard.sh", "edited");
    let plan = system
        .run("uninstall --dry-run")
        .says("Kept g++: mine needs it")
        .says("Kept gcc: g++ needs it")
        .says("cuda-wizard.sh: it was edited since");
    plan.omits("rm -f").omits("11-8");
}

#[test]
fn a_journal_from_a_later_release_is_refused() {
    System::ubuntu("24.04")
        .file("/var/lib/cuda-wizard/journal.json", r#"{"format": 2}"#)
        .run("uninstall --dry-run")
        .exits(3)
        .says("format 2");
}

#[test]
fn the_lock_plugin_stays_while_someone_elses_lock_does() {
    let journal = r#"{"format": 1, "packages": {"python3-dnf-plugin-versionlock": "toolkit", "cuda-toolkit-12-6": "toolkit"}}"#;
    let system = System::enterprise("rocky", 9).file("/var/lib/cuda-wizard/journal.json", journal);
    let system = system
        .package("python3-dnf-plugin-versionlock", "1-1")
        .package("cuda-toolkit-12-6", "1-1");
    system.run("uninstall --dry-run").says("versionlock");
    system
        .file("/etc/dnf/plugins/versionlock.list", "kernel-0:5.14.0-1.*\n")
        .run("uninstall --dry-run")
        .says("cuda-toolkit-12-6")
        .omits("versionlock");
}

#[test]
fn a_packages_edited_configuration_is_not_purged() {
    let fields =
        "Status: install ok installed\nConffiles:\n /etc/pin d41d8cd98f00b204e9800998ecf8427e";
    let system = installed()
        .package_with("never-arrived", "1-1", fields)
        .file("/etc/pin", "");
    system.run("uninstall --dry-run").says("apt-get purge");
    system
        .file("/etc/pin", "mine")
        .run("uninstall --dry-run")
        .says("Kept /etc/pin")
        .says("apt-get remove")
        .says("dpkg --purge cuda-toolkit-12-6 g++ gcc 3.");
}

#[test]
fn a_pin_for_a_driver_that_never_arrived_goes() {
    let journal = r#"{"format": 1, "packages": {"nvidia-driver-pinning-580": "driver", "nvidia-dkms-580": "driver"}}"#;
    let system = System::ubuntu("24.04").file("/var/lib/cuda-wizard/journal.json", journal);
    system
        .package("nvidia-driver-pinning-580", "580-1")
        .run("uninstall --dry-run")
        .says("purge -y --no-auto-remove nvidia-driver-pinning-580")
        .omits("Kept the driver");
}

/// The wizard added CUDA 11.8 and 12.6, and cuDNN for CUDA 12.
fn with_two_toolkits() -> System {
    let journal = r#"{"format": 1, "packages": {"cuda-toolkit-11-8": "toolkit", "cuda-toolkit-12-6": "toolkit",
        "libcudnn9-cuda-12": "toolkit", "libcudnn9-dev-cuda-12": "toolkit", "g++": "toolkit"}}"#;
    let system = System::ubuntu("22.04")
        .gpu("2684")
        .file("/var/lib/cuda-wizard/journal.json", journal);
    system
        .toolkit("11.8")
        .toolkit("12.6")
        .cudnn("9.5.0.50", 12)
        .package("g++", "1-1")
}

#[test]
fn one_toolkit_goes_with_only_what_is_its_own() {
    for line in ["uninstall 11.8", "uninstall --cuda 11.8", "remove 11"] {
        let plan = with_two_toolkits()
            .run(&format!("{line} --dry-run"))
            .exits(0);
        plan.says("--no-auto-remove cuda-toolkit-11-8 )")
            .omits("12-6")
            .omits("cudnn")
            .omits("update-alternatives");
    }
    let plan = with_two_toolkits().run("uninstall 12.6 --dry-run").exits(0);
    plan.says("--set cuda /usr/local/cuda-11.8")
        .says("cuda-toolkit-12-6 libcudnn9-cuda-12 libcudnn9-dev-cuda-12 )");
}

#[test]
fn a_toolkit_that_is_absent_or_someone_elses_is_not_removed() {
    with_two_toolkits()
        .run("uninstall 12.4 --dry-run")
        .exits(0)
        .says("not installed")
        .omits("purge");
    with_two_toolkits()
        .toolkit("12.4")
        .run("uninstall 12.4 --dry-run")
        .exits(3)
        .says("did not install CUDA 12.4");
}

#[test]
fn a_half_installed_package_is_removed_and_never_finished_first() {
    let system = installed().package_with(
        "never-arrived",
        "1-1",
        "Status: install reinstreq half-installed",
    );
    let plan = system
        .run("uninstall --dry-run")
        .exits(0)
        .says("1. Remove 4 packages")
        .omits("--fix-broken");
    plan.says("dpkg --purge --force-remove-reinstreq");
}

#[test]
fn a_source_that_apt_has_rewritten_stays_and_the_plan_says_why() {
    let key = crate::support::KEYRING;
    let journal = format!(
        r#"{{"format": 1, "files": {{"{key}": {{"scope": "source", "backup": null, "written": ["{}"]}}}}}}"#,
        sha256("key")
    );
    let entry = format!(
        "Types: deb\nURIs: {}/ubuntu2404/x86_64/\nSuites: /\nSigned-By: {key}\n",
        crate::support::REPOSITORY
    );
    let system = System::ubuntu("24.04")
        .file("/var/lib/cuda-wizard/journal.json", journal)
        .file(key, "key");
    let system = system.file("/etc/apt/sources.list.d/cuda.sources", entry);
    system
        .run("uninstall --dry-run")
        .says("cuda.sources uses its key")
        .omits("rm -f");
}

#[test]
fn an_install_leaves_a_file_that_was_edited_or_masked() {
    let profile = "/etc/profile.d/cuda-wizard.sh";
    let with_driver = || {
        installed()
            .package("nvidia-dkms-580", "580.95.05-1")
            .driver("580.95.05", true)
    };
    for system in [
        with_driver().file(profile, "mine"),
        with_driver().link(profile, "/dev/null"),
    ] {
        system
            .plan("--cuda 12.6 --driver none")
            .says("left as it is")
            .omits(&format!("tee {profile}"));
    }
    let masked_pin = System::ubuntu("24.04")
        .gpu("2684")
        .link("/etc/apt/preferences.d/cuda-wizard-driver", "/dev/null");
    masked_pin
        .run("--dry-run")
        .exits(3)
        .says("this plan has to write it");
}

#[test]
fn a_folder_in_the_place_of_the_toolkits_link_is_refused_before_any_change() {
    let system = System::ubuntu("24.04")
        .gpu("2684")
        .file("/usr/local/cuda/include/cudnn.h", "mine");
    system
        .run("--dry-run")
        .exits(3)
        .says("sudo mv /usr/local/cuda");
}

#[test]
fn the_compiler_stays_while_dkms_builds_the_driver_with_it() {
    let system = installed().package("dkms", "3.0-1");
    system
        .run("uninstall --dry-run")
        .says("Kept gcc: g++ needs it");
    system.run("uninstall --driver --dry-run").says("g++ gcc");
}
