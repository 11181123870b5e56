//! The driver: the loaded module, the module on disk and the library, and who installed them.

use super::libraries::Libraries;
use super::{Depth, modprobe, module};
use crate::base::host::Host;
use crate::base::paths;
use crate::catalog::{Catalog, Modules, Version};
use crate::machine::{
    Driver, DriverState, InstalledPackage, Kernel, Machine, Origin, Platform, names,
};
use crate::packages::PackageManager;

const LOADED: &str = "/proc/driver/nvidia/version";
const RUNFILE_UNINSTALLER: &str = "/usr/bin/nvidia-uninstall";
/// RHEL's modules are signed by `Nvidia GPU OOT signing 001`.
const TRUSTED_SIGNERS: [&str; 4] = ["Canonical", "NVIDIA", "AlmaLinux", "Nvidia GPU OOT"];

/// What the other parts of detection have found.
pub struct Clues<'a> {
    /// `None` where no database could be read.
    pub packages: Option<&'a [InstalledPackage]>,
    pub libraries: &'a Libraries,
    pub conflicting_driver: Option<String>,
    /// The version that NVML gave.
    pub live: Option<Version>,
    pub depth: Depth,
}

pub fn read(host: &Host, catalog: &Catalog, clues: Clues, machine: &mut Machine) {
    let banner = host.read(LOADED).unwrap_or_default();
    let in_sysfs = || Version::leading(&host.read("/sys/module/nvidia/version")?);
    let loaded = loaded_version(&banner).or_else(in_sysfs).or(clues.live);
    let library = clues.libraries.version.or(clues.live);
    let modules = (!banner.is_empty()).then(|| {
        if banner.contains("Open Kernel Module") {
            Modules::Open
        } else {
            Modules::Proprietary
        }
    });
    let mut driver = Driver {
        loaded,
        library,
        modules,
        conflicting_driver: clues.conflicting_driver.clone(),
        ..Driver::default()
    };

    let is_part = catalog
        .driver_packages
        .matcher(catalog.format_of(machine.manager(catalog)));
    let manager = crate::packages::manager(machine.manager(catalog));
    let all = clues.packages.unwrap_or_default().iter();
    let packages: Vec<&InstalledPackage> = all
        .filter(|package| is_part(&package.name) || manager.is_of_another_driver(&package.name))
        .collect();
    driver.packages_from_nvidia = manager.nvidias_driver_packages(host, &packages);

    if matches!(machine.platform, Platform::Native | Platform::VgpuGuest) {
        read_disk(host, machine, &clues, &packages, &mut driver);
        if driver.is_installed() {
            driver.origin = origin(host, manager, &clues, &packages, &driver);
        }
        // The running kernel may have no module to ask for its signer.
        driver.is_signed_by_vendor |= driver.origin == Origin::Distribution
            && packages
                .iter()
                .any(|package| names::is_signed_rpm(&package.name));
    } else if loaded.is_some() {
        driver.version = loaded;
        driver.origin = Origin::Host;
        // In WSL the libraries have their own numbers.
        let differs = machine.platform == Platform::Container
            && library.is_some_and(|library| Some(library) != loaded);
        driver.state = if differs {
            DriverState::Mismatched
        } else {
            DriverState::Loaded
        };
    }
    machine.evidence.insert(
        "Driver".into(),
        format!("{LOADED}, modinfo, libnvidia-ml.so.1"),
    );
    machine.driver = driver;
}

fn read_disk(
    host: &Host,
    machine: &Machine,
    clues: &Clues,
    packages: &[&InstalledPackage],
    driver: &mut Driver,
) {
    let module_package = packages
        .iter()
        .find(|package| is_module_package(&package.name));
    let is_promised = module_package.is_some() || host.exists(RUNFILE_UNINSTALLER);
    if let Some(kernel) = &machine.kernel
        && (is_promised || driver.loaded.is_some() || driver.library.is_some())
    {
        read_modules(host, kernel, clues.depth, driver);
    }
    let packaged_modules = module_package.map(|package| {
        if package.name.contains("open") {
            Modules::Open
        } else {
            Modules::Proprietary
        }
    });
    driver.modules = driver.modules.or(packaged_modules);
    driver.is_signed_by_vendor |= packages
        .iter()
        .any(|package| package.name.starts_with("linux-modules-nvidia"));
    read_blacklist(host, machine, driver);

    // Libraries alone, which some toolkit packages pull in, are not a driver.
    let has_module = is_promised || driver.module_on_disk.is_some();
    if !has_module && (driver.loaded.is_none() || driver.library.is_none()) {
        driver.state = if driver.conflicting_driver.is_some() {
            DriverState::Nouveau
        } else {
            DriverState::Absent
        };
        return;
    }
    let packaged_version = module_package.and_then(|package| Version::leading(&package.version));
    driver.version = driver
        .library
        .or(driver.module_on_disk)
        .or(packaged_version)
        .or(driver.loaded);
    driver.state = state_of_installed(driver);
    if driver.loaded.is_none() {
        driver.ban = modprobe::ban_on(host, "nvidia");
    }
}

fn state_of_installed(driver: &Driver) -> DriverState {
    let Some(loaded) = driver.loaded else {
        return DriverState::NotLoaded;
    };
    let mut on_disk = driver.library.into_iter().chain(driver.module_on_disk);
    if on_disk.all(|version| version == loaded) {
        DriverState::Loaded
    } else {
        DriverState::Mismatched
    }
}

fn read_modules(host: &Host, kernel: &Kernel, depth: Depth, driver: &mut Driver) {
    let likely = if depth == Depth::Quick {
        driver.library
    } else {
        None
    };
    let version_for =
        |release: &str| module::find(host, release, likely).map(|module| module.version);
    match module::find(host, &kernel.release, likely) {
        Some(module) => {
            driver.module_on_disk = Some(module.version);
            driver.modules = module.modules.or(driver.modules);
            driver.is_signed_by_vendor = TRUSTED_SIGNERS
                .iter()
                .any(|vendor| module.signer.contains(vendor));
        }
        None => {
            driver.other_kernel_with_module = kernel
                .other_releases
                .iter()
                .rfind(|release| version_for(release).is_some())
                .cloned();
        }
    }
    driver.module_for_next_boot = kernel
        .next_release
        .as_deref()
        .map_or(driver.module_on_disk, version_for);
}

fn origin(
    host: &Host,
    manager: &dyn PackageManager,
    clues: &Clues,
    packages: &[&InstalledPackage],
    driver: &Driver,
) -> Origin {
    let has_uninstaller = host.exists(RUNFILE_UNINSTALLER);
    let is_this_version =
        |package: &&&InstalledPackage| Version::leading(&package.version) == driver.version;
    let module_packages = || {
        packages
            .iter()
            .filter(|package| is_module_package(&package.name))
    };
    // The uninstaller outlives a runfile's driver when packages are put over it.
    let package = match module_packages().find(is_this_version) {
        None if has_uninstaller => return Origin::Runfile,
        None => packages
            .iter()
            .find(is_this_version)
            .or(module_packages().next()),
        found => found,
    };
    let Some(all) = clues.packages else {
        return Origin::Unknown;
    };
    let owner = || {
        let name = manager.owner_of(host, clues.libraries.file.as_deref()?)?;
        all.iter().find(|package| package.name == name)
    };
    package
        .copied()
        .or_else(owner)
        .map_or(Origin::Runfile, |package| {
            manager.origin_of(host, package, packages)
        })
}

/// The first dotted number on the first line, wherever the flavour's wording puts it.
fn loaded_version(banner: &str) -> Option<Version> {
    banner
        .lines()
        .next()?
        .split_whitespace()
        .filter_map(|word| word.parse::<Version>().ok())
        .find(|version| version.parts() > 1)
}

fn is_module_package(name: &str) -> bool {
    let prefixes = [
        "nvidia-dkms",
        "linux-modules-nvidia",
        "kmod-nvidia",
        "akmod-nvidia",
        "nvidia-open-kmod",
        "dkms-nvidia",
    ];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
        || name.contains("-kmp-")
        || (name.contains("kernel") && name.ends_with("-dkms"))
}

fn read_blacklist(host: &Host, machine: &Machine, driver: &mut Driver) {
    let Some(conflicting_driver) = &driver.conflicting_driver else {
        return;
    };
    let files = ["/etc/modprobe.d", "/usr/lib/modprobe.d"]
        .into_iter()
        .flat_map(|folder| {
            host.list(folder)
                .into_iter()
                .map(move |name| format!("{folder}/{name}"))
        });
    let blacklists = |line: &str| {
        line.trim()
            .strip_prefix("blacklist")
            .is_some_and(|module| module.trim().starts_with(conflicting_driver.as_str()))
    };
    driver.conflict_is_blacklisted = files
        .filter(|path| path.ends_with(".conf"))
        .filter_map(|path| host.read(&path))
        .any(|text| text.lines().any(blacklists));
    let release = machine
        .kernel
        .as_ref()
        .map(|kernel| kernel.next_release.as_ref().unwrap_or(&kernel.release));
    let mut images = release.into_iter().flat_map(|release| {
        [
            format!("/boot/initrd.img-{release}"),
            format!("/boot/initramfs-{release}.img"),
        ]
    });
    // The driver's packages may have put a blacklist of their own into the image.
    driver.initramfs_is_stale = images
        .find(|image| host.exists(image))
        .is_some_and(|image| {
            host.modified(&image) < host.modified(paths::BLACKLIST)
                && super::modprobe::bans_older_than(host, conflicting_driver, &image).is_empty()
        });
}
