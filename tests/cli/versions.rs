//! Which of two versions is the later, and which product a package is part of.

use std::cmp::Ordering;
use std::process::Command;

use cuda_wizard::for_tests::{PackageFormat, PackageVersion};
use fastrand::Rng;

use crate::support::{System, run};

#[test]
#[ignore = "needs dpkg"]
fn debs_are_ordered_as_dpkg_orders_them() {
    let mut rng = Rng::with_seed(26);
    let mut version = || {
        let parts: [&[&str]; 4] = [
            &["", "", "1:"],
            &["1.20.2", "1.20.10", "1.20", "580.95.05", "580.95.5"],
            &["", "~rc.1", "~rc.2", "+really1"],
            &[
                "-1",
                "-1ubuntu1",
                "-0ubuntu0.24.04.1",
                "-1+cuda12.6",
                "-1~bpo12+1",
            ],
        ];
        parts.map(|choices| *rng.choice(choices).unwrap()).concat()
    };
    for _ in 0..200 {
        let (one, other) = (version(), version());
        let order = |text| PackageVersion::new(PackageFormat::Deb, text);
        let relation = match order(&one).cmp(&order(&other)) {
            Ordering::Less => "lt",
            Ordering::Equal => "eq",
            Ordering::Greater => "gt",
        };
        let dpkg = Command::new("dpkg")
            .args(["--compare-versions", &one, relation, &other])
            .status();
        assert!(dpkg.unwrap().success(), "{one} {relation} {other}");
    }
}

#[test]
fn an_rpm_comes_after_its_release_candidates_whatever_its_epoch() {
    let rising = ["1.20.2~rc.1-1", "1.20.2-1", "3:1.20.2-2.el9", "1.20.10-1"];
    let ordered = rising.map(|text| PackageVersion::new(PackageFormat::Rpm, text));
    assert!(ordered.is_sorted_by(|one, other| one < other));
}

#[test]
fn a_package_that_only_ends_like_a_toolkits_is_no_part_of_one() {
    let system = System::debian(12)
        .gpu("2684")
        .gnome()
        .toolkit("12.6")
        .package_by("Someone <one@example.org>", "libcups-12-6", "1-1")
        .package_by(
            "cudatools <cudatools@nvidia.com>",
            "libcufile-12-6",
            "1.11.1.6-1",
        );
    for line in ["export ansible", "export dockerfile", "doctor"] {
        let said = system.run(line).says("libcufile-12-6");
        said.omits("libmutter").omits("CUDA 11.0").omits("libcups");
    }
}

#[test]
fn a_script_for_an_exact_update_is_refused_until_the_repository_has_been_asked() {
    let exact = "--cuda 12.6.1 --os ubuntu-24.04 --gpu h100";
    for command in [
        "--dry-run",
        "export ansible",
        "export dockerfile",
        "export cloud-init",
    ] {
        let refused = run(&format!("{command} {exact}"))
            .exits(3)
            .says("add `--resolve`");
        assert_eq!(refused.stdout, "");
    }
    run(&format!("--dry-run --check {exact}"))
        .exits(4)
        .says("Pending: Install CUDA 12.6")
        .omits("apt-get");
}

#[test]
fn a_named_toolkit_takes_the_cudnn_of_its_own_row() {
    let on = |options| {
        run(&format!(
            "--dry-run --json --os ubuntu-24.04 --gpu h100 {options}"
        ))
        .selection()
    };
    assert_eq!(on("--cuda 13.5"), on("--latest"));
}
