//! The driver: the loaded module, the module on disk and the library, and who installed them.

use super::installs::library_folders;
use super::packages::Package;
use crate::base::host::Host;
use crate::base::paths;
use crate::catalog::{Catalog, Manager, Modules, Version};
use crate::machine::{Driver, DriverState, Machine, Origin, Platform};

const LOADED: &str = "/proc/driver/nvidia/version";

pub struct Module {
    pub version: Version,
    modules: Modules,
    signer: String,
}

pub fn read(
    host: &Host,
    catalog: &Catalog,
    packages: &[Package],
    rival: Option<String>,
    live: Option<Version>,
    machine: &mut Machine,
) {
    let banner = host.read(LOADED).unwrap_or_default();
    let loaded =
        loaded_version(&banner).or_else(|| Version::leading(&host.read("/sys/module/nvidia/version")?)).or(live);
    let library = library_version(host, machine).or(live);
    let loaded_modules = (!banner.is_empty())
        .then(|| if banner.contains("Open Kernel Module") { Modules::Open } else { Modules::Proprietary });
    let mut driver = Driver { loaded, library, modules: loaded_modules, rival, ..Driver::default() };

    if matches!(machine.platform, Platform::Native | Platform::VgpuGuest) {
        let manager = machine.manager(catalog);
        let is_driver = |name: &str| {
            catalog.driver_packages.include(manager, name) || name.contains("mod-nvidia") || name.contains("drv-nvidia")
        };
        let packages: Vec<&Package> = packages.iter().filter(|package| is_driver(&package.name)).collect();
        read_disk(host, machine, manager, &packages, &mut driver);
    } else if loaded.is_some() {
        driver.version = loaded;
        driver.origin = Origin::Host;
        // In WSL the libraries have their own numbers.
        let differs = machine.platform == Platform::Container && library.is_some_and(|library| Some(library) != loaded);
        driver.state = if differs { DriverState::Mismatched } else { DriverState::Loaded };
    }
    machine.evidence.insert("Driver".into(), format!("{LOADED}, modinfo, libnvidia-ml.so.1"));
    machine.driver = driver;
}

fn read_disk(host: &Host, machine: &Machine, manager: Manager, packages: &[&Package], driver: &mut Driver) {
    let module_package = packages.iter().find(|package| is_module_package(&package.name));
    let is_runfile = host.exists("/usr/bin/nvidia-uninstall");
    let kernel = machine
        .kernel
        .as_ref()
        .filter(|_| driver.loaded.is_some() || driver.library.is_some() || module_package.is_some() || is_runfile);
    let module = kernel.and_then(|kernel| module_for(host, &kernel.release));
    driver.module_on_disk = module.as_ref().map(|module| module.version);
    driver.module_for_next_boot = match kernel.and_then(|kernel| kernel.next_release.as_ref()) {
        Some(next) => module_for(host, next).map(|module| module.version),
        None => driver.module_on_disk,
    };
    let packaged_modules =
        module_package.map(|package| if package.name.contains("open") { Modules::Open } else { Modules::Proprietary });
    driver.modules = module.as_ref().map(|module| module.modules).or(driver.modules).or(packaged_modules);
    driver.is_signed_by_vendor = module
        .is_some_and(|module| ["Canonical", "NVIDIA", "AlmaLinux"].iter().any(|vendor| module.signer.contains(vendor)))
        || packages.iter().any(|package| package.name.starts_with("linux-modules-nvidia"));
    read_blacklist(host, machine, driver);

    // Libraries alone, which some toolkit packages pull in, are not a driver.
    let has_module = driver.module_on_disk.is_some() || module_package.is_some() || is_runfile;
    if !has_module && (driver.loaded.is_none() || driver.library.is_none()) {
        driver.state = if driver.rival.is_some() { DriverState::Nouveau } else { DriverState::Absent };
        return;
    }
    driver.version = driver
        .library
        .or(driver.module_on_disk)
        .or(module_package.and_then(|package| Version::leading(&package.version)))
        .or(driver.loaded);
    driver.state = match driver.loaded {
        None => DriverState::NotLoaded,
        Some(loaded) if [driver.library, driver.module_on_disk].iter().flatten().any(|version| *version != loaded) => {
            DriverState::Mismatched
        }
        Some(_) => DriverState::Loaded,
    };
    driver.origin = match (
        module_package.or(packages.iter().find(|package| Version::leading(&package.version) == driver.version)),
        manager,
    ) {
        (None, _) => Origin::Runfile,
        _ if is_runfile => Origin::Runfile,
        (Some(package), Manager::Apt) => deb_origin(host, package, packages),
        (Some(package), Manager::Dnf) => rpm_origin(package, packages),
    };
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

fn library_version(host: &Host, machine: &Machine) -> Option<Version> {
    let links = library_folders(machine)
        .into_iter()
        .flat_map(|folder| ["libnvidia-ml.so.1", "libcuda.so.1"].map(|name| format!("{folder}/{name}")));
    let files = links.map(|link| host.follow(&link)).filter(|file| host.exists(file));
    files.filter_map(|file| Version::leading(file.rsplit_once(".so.")?.1)).find(|version| version.parts() > 1)
}

fn is_module_package(name: &str) -> bool {
    ["nvidia-dkms", "linux-modules-nvidia", "kmod-nvidia", "akmod-nvidia", "nvidia-open-kmod"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || (name.contains("kernel") && name.ends_with("-dkms"))
}

pub fn module_for(host: &Host, kernel: &str) -> Option<Module> {
    let root = host.sysroot().map(|root| ["-b", root]);
    // Debian's own packages rename the module.
    let query =
        |name| host.output("modinfo", &root.into_iter().flatten().chain(["-k", kernel, name]).collect::<Vec<_>>());
    let info = ["nvidia", "nvidia-current"].into_iter().find_map(query)?;
    let field = |name: &str| info.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    Some(Module {
        version: field("version:")?.parse().ok()?,
        modules: if field("license:") == Some("NVIDIA") { Modules::Proprietary } else { Modules::Open },
        signer: field("signer:").unwrap_or_default().into(),
    })
}

fn read_blacklist(host: &Host, machine: &Machine, driver: &mut Driver) {
    let Some(rival) = &driver.rival else { return };
    let files = ["/etc/modprobe.d", "/usr/lib/modprobe.d"]
        .into_iter()
        .flat_map(|folder| host.list(folder).into_iter().map(move |name| format!("{folder}/{name}")));
    let blacklists = |line: &str| {
        line.trim().strip_prefix("blacklist").is_some_and(|module| module.trim().starts_with(rival.as_str()))
    };
    driver.rival_is_blacklisted = files
        .filter(|path| path.ends_with(".conf"))
        .filter_map(|path| host.read(&path))
        .any(|text| text.lines().any(blacklists));
    let release = machine.kernel.as_ref().map(|kernel| kernel.next_release.as_ref().unwrap_or(&kernel.release));
    let built = release.and_then(|release| {
        host.modified(&format!("/boot/initrd.img-{release}"))
            .or(host.modified(&format!("/boot/initramfs-{release}.img")))
    });
    driver.initramfs_is_stale =
        built.zip(host.modified(paths::BLACKLIST)).is_some_and(|(built, blacklisted)| built < blacklisted);
}

/// Ubuntu and NVIDIA share package names and sometimes revisions, so NVIDIA's origin needs positive evidence.
fn deb_origin(host: &Host, package: &Package, packages: &[&Package]) -> Origin {
    let revision = package.version.rsplit('-').next().unwrap_or_default();
    if packages.iter().any(|package| package.version.contains("pop")) {
        return Origin::PopOs;
    }
    let is_only_nvidias = |package: &&Package| {
        ["nvidia-open", "cuda-drivers", "nvidia-driver-pinning"]
            .iter()
            .any(|name| package.name.starts_with(name) && !package.name.contains("kernel"))
    };
    let is_in_nvidias_list = || {
        let lists = host
            .list("/var/lib/apt/lists")
            .into_iter()
            .filter(|name| name.contains("cuda") && name.ends_with("Packages"));
        lists
            .filter_map(|name| host.read(&format!("/var/lib/apt/lists/{name}")))
            .any(|list| list.contains(&format!("/{}_{}_", package.name, package.version)))
    };
    let could_be_nvidias = ["1", "2", "0ubuntu1", "1ubuntu1", "2ubuntu1"].contains(&revision)
        && !package.name.starts_with("linux-modules");
    if could_be_nvidias
        && (package.vendor.contains("@nvidia.com") || packages.iter().any(is_only_nvidias) || is_in_nvidias_list())
    {
        Origin::Nvidia
    } else {
        Origin::Distribution
    }
}

fn rpm_origin(package: &Package, packages: &[&Package]) -> Origin {
    if packages.iter().any(|package| package.name.starts_with("xorg-x11-drv-nvidia") || package.vendor == "RPM Fusion")
        || package.name.starts_with("akmod")
    {
        Origin::RpmFusion
    } else if package.vendor == "(none)" || package.vendor.to_lowercase().contains("nvidia") {
        Origin::Nvidia
    } else {
        Origin::Distribution
    }
}
