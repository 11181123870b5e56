//! Faults of the driver, and of what must agree with it.

use super::{FIX, Finding};
use crate::base::host::Host;
use crate::base::text;
use crate::catalog::{Catalog, Manager, Version};
use crate::choose::{Judge, without_repeats};
use crate::detect::dkms;
use crate::machine::{DriverState, DriverWish, Machine, Origin, Platform, Request};
use crate::plan::{Remedy, advice_to_run};

/// Why the driver does not run the GPU, now or after the next boot.
pub fn findings(host: &Host, catalog: &Catalog, machine: &Machine) -> Vec<Finding> {
    let (driver, request) = (&machine.driver, Request::default());
    if !driver.is_installed() {
        if !machine.has_gpu {
            return Vec::new();
        }
        let remedy = advice_for_a_driver(catalog, machine, None);
        let finding = Finding::new(
            "no-driver",
            "no NVIDIA driver is installed",
            format!("{} has driver: {driver}", machine.gpu_names()),
            remedy,
        );
        return vec![finding];
    }
    let misfits = Judge::new(catalog, machine, &request)
        .installed_driver_verdict()
        .problems
        .into_iter()
        .map(|problem| {
            let remedy = advice_for_a_driver(catalog, machine, Some(DriverWish::Upgrade));
            Finding::new(
                "driver-does-not-fit",
                problem.reason,
                format!("{} has driver {driver}", machine.gpu_names()),
                remedy,
            )
        });
    let mut findings: Vec<Finding> = misfits.collect();
    let kernel = machine
        .kernel
        .as_ref()
        .filter(|_| driver.origin != Origin::Host);
    let no_module = |release: &str| no_module(host, catalog, machine, release);
    if let Some(kernel) =
        kernel.filter(|_| driver.module_on_disk.is_none() && !driver.reboot_would_cure())
    {
        findings.push(Finding {
            concerns_next_boot: driver.state == DriverState::Loaded,
            ..no_module(&kernel.release)
        });
    } else if let Some(next) = kernel
        .and_then(|kernel| kernel.next_release.as_ref())
        .filter(|_| driver.module_for_next_boot.is_none())
    {
        findings.push(Finding {
            id: "module-missing-next-boot",
            concerns_next_boot: true,
            ..no_module(next)
        });
    }
    match driver.state {
        DriverState::Mismatched => findings.push(mismatch(machine)),
        DriverState::NotLoaded if findings.is_empty() && machine.has_gpu => {
            findings.push(not_loaded(catalog, machine))
        }
        _ => {}
    }
    findings
}

/// The command that installs a driver here, if there is one.
fn advice_for_a_driver(catalog: &Catalog, machine: &Machine, wish: Option<DriverWish>) -> String {
    if let Some(supplier) = machine.platform.driver_supplier() {
        return supplier.into();
    }
    if machine.supported_repository(catalog).is_err() || machine.system.id == "pop" {
        return format!(
            "install the NVIDIA driver from the packages of {}",
            machine.system.name
        );
    }
    let request = Request {
        driver: wish,
        needs_packages: true,
        ..Request::default()
    };
    advice_to_run(
        catalog,
        machine,
        &request,
        if wish.is_some() {
            "--driver upgrade"
        } else {
            ""
        },
    )
}

fn no_module(host: &Host, catalog: &Catalog, machine: &Machine, release: &str) -> Finding {
    let driver = &machine.driver;
    let build_error = dkms::build_error(host, release).map(|error| error.to_string());
    let uses_dkms =
        machine.has("dkms") && !driver.is_signed_by_vendor && driver.origin != Origin::Runfile;
    let mut remedy: String = match driver.origin {
        Origin::Runfile => "run the driver's runfile again under that kernel".into(),
        _ if !uses_dkms => {
            "upgrade the system, which brings the modules that match that kernel".into()
        }
        _ if build_error.is_some() => {
            let newer = advice_for_a_driver(catalog, machine, Some(DriverWish::Upgrade));
            format!("fix that error, then {FIX}. If the branch is too old for this kernel, {newer}")
        }
        _ => format!("{FIX}, which builds it if the repositories have that kernel's headers"),
    };
    if let Some(other) = &driver.other_kernel_with_module {
        remedy.push_str(&format!(". Or reboot into {other}, which has the module"));
    }
    let evidence = build_error.unwrap_or(format!("`modinfo -k {release} nvidia` finds none"));
    let finding = Finding::new(
        "module-missing",
        format!("the driver has no kernel module for {release}"),
        evidence,
        remedy,
    );
    if uses_dkms {
        finding.fixed_by(Remedy::BuildModule)
    } else {
        finding
    }
}

fn versions(machine: &Machine) -> String {
    let show =
        |version: Option<Version>| version.map_or("none".into(), |version| version.to_string());
    let driver = &machine.driver;
    format!(
        "loaded module {}, module on disk {}, library {}",
        show(driver.loaded),
        show(driver.module_on_disk),
        show(driver.library)
    )
}

fn mismatch(machine: &Machine) -> Finding {
    let remedy = match (machine.driver.reboot_would_cure(), machine.driver.origin) {
        (true, _) => "reboot; do not reinstall",
        (_, Origin::Host) => "remove the driver libraries from the image: they hide the host's",
        _ => {
            "a reboot will not cure it: finish the half-done upgrade with the package manager, or reinstall the module's package"
        }
    };
    Finding::new(
        "driver-mismatch",
        "the driver's library and its loaded module are different versions",
        versions(machine),
        remedy,
    )
}

fn not_loaded(catalog: &Catalog, machine: &Machine) -> Finding {
    let driver = &machine.driver;
    if machine.secure_boot_rejects_driver() {
        let evidence = format!(
            "Secure Boot is on, and {} is not enrolled",
            machine.module_signing_key(catalog)
        );
        return Finding::new(
            "secure-boot",
            "Secure Boot rejects the driver's module",
            evidence,
            machine.enrolment_steps(catalog),
        );
    }
    match &driver.rival {
        Some(rival) if !driver.rival_is_blacklisted || driver.initramfs_is_stale => Finding::new(
            "rival-driver",
            format!("{rival} holds the GPU"),
            "it is bound in /sys/bus/pci/devices, and not blacklisted in the initramfs",
            format!("{FIX}, then reboot"),
        )
        .fixed_by(Remedy::EvictRival),
        _ if !driver.reboot_would_cure() => mismatch(machine),
        rival => {
            let finding = Finding::new(
                "driver-not-loaded",
                "the driver is installed but not loaded",
                versions(machine),
                "reboot; if it still does not load, read `sudo dmesg | grep NVRM`",
            );
            Finding {
                fix: (rival.is_none() && driver.module_on_disk.is_some() && !machine.has_desktop)
                    .then_some(Remedy::LoadModule),
                ..finding
            }
        }
    }
}

/// Mixed origins, a Linux driver inside WSL, and Fabric Manager.
pub fn around_it(catalog: &Catalog, machine: &Machine) -> Vec<Finding> {
    let core_version = |name: &str, version: &str| {
        catalog
            .driver_packages
            .core_version(machine.manager(catalog), name, version)
    };
    let packages: Vec<(&String, &String)> = machine
        .packages
        .iter()
        .filter(|(name, version)| core_version(name, version).is_some())
        .collect();
    let names = || {
        packages
            .iter()
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let remove = if machine.manager(catalog) == Manager::Apt {
        "sudo apt-get purge"
    } else {
        "sudo dnf remove --noautoremove"
    };
    let mut findings = Vec::new();

    let mut builds = packages.clone();
    // Debian builds the open modules from a source of their own, so one driver can have two revisions.
    let build = |(_, version): &(&String, &String)| Version::leading(version);
    // A retired branch's package is only a forward to its successor, at the successor's version or an older one.
    builds.retain(|(name, version)| {
        name.split('-')
            .filter_map(|part| part.parse::<u32>().ok())
            .all(|branch| {
                core_version(name, version).is_some_and(|version| version.major() == branch)
            })
    });
    builds.sort_by_key(build);
    builds.dedup_by_key(|package| build(package));
    let has_two_rpm_stacks = machine.driver.origin == Origin::RpmFusion
        && [
            "nvidia-driver",
            "kmod-nvidia-latest-dkms",
            "kmod-nvidia-open-dkms",
        ]
        .iter()
        .any(|name| machine.has(name));
    let evidence = || {
        text::list(
            builds
                .iter()
                .map(|(name, version)| format!("{name} {version}")),
            "and",
        )
    };
    let has_other_version = packages
        .iter()
        .any(|(_, version)| Version::leading(version) != machine.driver.version);
    if machine.platform == Platform::Wsl2 && !packages.is_empty() {
        findings.push(Finding::new(
            "driver-in-wsl",
            "Linux driver packages hide the libraries that Windows provides",
            evidence(),
            format!("`{remove} {}`", names()),
        ));
    } else if machine.driver.origin == Origin::Runfile && has_other_version {
        let remedy = format!(
            "remove both with `sudo nvidia-uninstall` and `{remove} {}`, then run `cuda-wizard`",
            names()
        );
        findings.push(Finding::new(
            "mixed-origins",
            "a runfile driver and driver packages are both installed",
            format!("/usr/bin/nvidia-uninstall, and {}", evidence()),
            remedy,
        ));
    } else if has_two_rpm_stacks
        || (builds.len() > 1
            && machine.manager(catalog) == Manager::Apt
            && machine.driver.origin != Origin::Host)
    {
        findings.push(Finding::new(
            "mixed-origins",
            "the driver's packages come from different builds or origins",
            evidence(),
            format!("`{remove} {}`, then `cuda-wizard`", names()),
        ));
    }

    let Some(version) = machine
        .driver
        .version
        .filter(|_| machine.switch.is_some() && machine.platform == Platform::Native)
    else {
        return findings;
    };
    let has_own_version = catalog
        .branch(version.major())
        .is_some_and(|branch| branch.fabric_manager.own_version);
    let installed = without_repeats(
        machine
            .packages
            .iter()
            .filter(|(name, _)| name.starts_with("nvidia-fabric"))
            .filter_map(|(_, version)| Version::leading(version)),
    );
    let symptom = "programs fail with CUDA error 802";
    if !installed.is_empty() && !installed.contains(&version) && !has_own_version {
        let evidence = format!(
            "driver {version}, Fabric Manager {}; {symptom}",
            text::list(installed, "and")
        );
        findings.push(Finding::new(
            "fabric-manager-version",
            "Fabric Manager is not at the driver's version",
            evidence,
            "upgrade the two together, then reboot",
        ));
    } else if !machine.setup.fabric_manager_is_enabled {
        let finding = |remedy: &str| {
            Finding::new(
                "fabric-manager",
                "Fabric Manager is missing or not enabled",
                format!("this machine has an NVSwitch; {symptom}"),
                remedy,
            )
        };
        findings.push(match machine.has_fabric_manager() || machine.can_get_fabric_manager() {
            true => finding(FIX).fixed_by(Remedy::FabricManager),
            false => {
                finding(&format!("install Fabric Manager {version} from where the driver came, and enable its service"))
            }
        });
    }
    findings
}
