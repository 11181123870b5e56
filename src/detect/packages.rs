//! The package database: dpkg's status file, read directly because that is many times quicker, or `rpm`.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::host::Host;
use crate::base::text::is_word;
use crate::catalog::{Catalog, Manager};
use crate::machine::Machine;

const DPKG_STATUS: &str = "/var/lib/dpkg/status";
/// A plan may ask only about packages whose names hold one of these.
const RELEVANT: [&str; 28] = [
    "nvidia",
    "cuda",
    "cudnn",
    "cccl",
    "nvlsm",
    "nvlink",
    "libnv",
    "libxnvctrl",
    "infiniband-diags",
    "linux-image-",
    "linux-headers-",
    "kernel",
    "dkms",
    "gcc",
    "g++",
    "make",
    "epel-release",
    "versionlock",
    "dnf-plugins-core",
    "mokutil",
    "freeimage",
    "freeglut3-dev",
    "libx11-dev",
    "libxmu-dev",
    "libxi-dev",
    "libglu1-mesa",
    "zlib",
    "dm",
];

#[derive(Debug, Default)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub vendor: String,
    is_configured: bool,
    is_held: bool,
    /// Each need is met by any one of its names.
    needs: Vec<Vec<String>>,
    provides: Vec<String>,
}

pub fn read(host: &Host, catalog: &Catalog, machine: &mut Machine) -> Vec<Package> {
    let Some(manager) = machine.known_repository(catalog).map(|repository| repository.manager()) else {
        return Vec::new();
    };
    let is_relevant = |name: &str| {
        RELEVANT
            .iter()
            .any(|part| if *part == "dm" { name.trim_end_matches('3').ends_with(part) } else { name.contains(part) })
    };
    let (source, packages) = match manager {
        Manager::Apt => (DPKG_STATUS, dpkg(host, is_relevant, false)),
        Manager::Dnf => (
            "the rpm database",
            rpm(host, false).map(|all| all.into_iter().filter(|package| is_relevant(&package.name)).collect()),
        ),
    };
    machine.evidence.insert("Packages".into(), source.into());
    let Some(packages) = packages else {
        machine.unreadable.push(source.into());
        return Vec::new();
    };
    let configured = packages.iter().filter(|package| {
        package.is_configured && !package.name.contains(':') && is_word(&package.name) && is_word(&package.version)
    });
    machine.packages = configured.map(|package| (package.name.clone(), package.version.clone())).collect();
    machine.setup.held_packages =
        packages.iter().filter(|package| package.is_held).map(|package| package.name.clone()).collect();
    // `dpkg --audit` and `apt-get -s` both exit 0 after an interruption.
    machine.setup.dpkg_is_interrupted = packages.iter().any(|package| !package.is_configured)
        || (manager == Manager::Apt
            && host.list("/var/lib/dpkg/updates").iter().any(|name| name.parse::<u32>().is_ok()));
    packages
}

/// Every package with files on the machine, and its version if it is fully installed.
pub fn installed(host: &Host, manager: Manager) -> BTreeMap<String, Option<String>> {
    all(host, manager, false)
        .into_iter()
        .map(|package| (package.name, package.is_configured.then_some(package.version)))
        .collect()
}

/// Those of `candidates` that a package outside them needs, directly or not, each with the one that needs it.
pub fn still_needed(host: &Host, manager: Manager, candidates: &BTreeSet<String>) -> BTreeMap<String, String> {
    let mut packages = all(host, manager, true);
    if manager == Manager::Dnf {
        // rpms also require files, such as /usr/bin/gcc.
        let files = rpm_query(host, "[%{=NAME}\t%{FILENAMES}\n]", candidates.iter().map(String::as_str).collect())
            .unwrap_or_default();
        for (name, file) in
            files.lines().filter_map(|line| line.split_once('\t')).filter(|(_, file)| file.contains("bin/"))
        {
            packages
                .iter_mut()
                .filter(|package| package.name == name)
                .for_each(|package| package.provides.push(file.into()));
        }
    }
    let mut providers: BTreeMap<&str, Vec<&Package>> = BTreeMap::new();
    for package in &packages {
        for name in package.provides.iter().chain([&package.name]) {
            providers.entry(name).or_default().push(package);
        }
    }
    let mut needed = BTreeMap::new();
    let mut staying: Vec<&Package> = packages.iter().filter(|package| !candidates.contains(&package.name)).collect();
    while let Some(package) = staying.pop() {
        for need in &package.needs {
            let meeting: Vec<&Package> =
                need.iter().filter_map(|name| providers.get(name.as_str())).flatten().copied().collect();
            if let Some(provider) = meeting.first().filter(|_| {
                meeting.iter().all(|other| candidates.contains(&other.name) && !needed.contains_key(&other.name))
            }) {
                needed.insert(provider.name.clone(), package.name.clone());
                staying.push(provider);
            }
        }
    }
    needed
}

/// The conffiles of `wanted` packages that no longer have the MD5 that dpkg noted, each with its package.
pub fn edited_configuration(host: &Host, wanted: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
    let status = host.read(DPKG_STATUS).unwrap_or_default();
    let packages = status.split("\n\n").filter_map(|stanza| {
        Some((stanza.lines().next()?.strip_prefix("Package: ")?, stanza.split_once("\nConffiles:\n")?.1))
    });
    let mut edited = BTreeMap::new();
    for (name, listing) in packages.filter(|(name, _)| wanted(name)) {
        for (path, noted) in listing.lines().map_while(|line| line.strip_prefix(' ')?.split_once(' ')) {
            let found = host.output("md5sum", &[&host.path(path).to_string_lossy()]);
            edited.extend(
                found.filter(|found| found.get(..32) != noted.get(..32)).map(|_| (path.to_owned(), name.to_owned())),
            );
        }
    }
    edited
}

fn all(host: &Host, manager: Manager, with_needs: bool) -> Vec<Package> {
    match manager {
        Manager::Apt => dpkg(host, |_| true, with_needs),
        Manager::Dnf => rpm(host, with_needs),
    }
    .unwrap_or_default()
}

/// The packages that are `wanted`, and any that dpkg left half done.
fn dpkg(host: &Host, wanted: impl Fn(&str) -> bool, with_needs: bool) -> Option<Vec<Package>> {
    let package = |stanza: &str| {
        let field = |name: &str| stanza.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        let (name, status) = (field("Package: "), field("Status: "));
        let is_configured = status.ends_with(" installed");
        let is_absent = status.is_empty() || status.ends_with("config-files") || status.ends_with("not-installed");
        if is_absent || (is_configured && !wanted(name)) {
            return None;
        }
        let names = |alternatives: &str| {
            alternatives.split('|').filter_map(|one| one.trim().split([' ', ':']).next()).map(String::from).collect()
        };
        let relations = |name: &str| {
            if with_needs { field(name).split_terminator(',').map(names).collect() } else { Vec::<Vec<String>>::new() }
        };
        // apt calls a 32-bit library `name:i386`, and it needs the libraries of its own kind.
        let foreign = Some(field("Architecture: ")).filter(|arch| ["i386", "armhf"].contains(arch));
        let qualified = |name: &str| foreign.map_or(name.into(), |arch| format!("{name}:{arch}"));
        let mut needs = [relations("Depends: "), relations("Pre-Depends: ")].concat();
        needs.extend(
            needs
                .clone()
                .iter()
                .filter(|_| foreign.is_some())
                .map(|need| need.iter().map(|name| qualified(name)).collect()),
        );
        Some(Package {
            name: qualified(name),
            version: field("Version: ").into(),
            vendor: field("Maintainer: ").into(),
            is_configured,
            is_held: status.starts_with("hold"),
            needs,
            provides: relations("Provides: ").concat(),
        })
    };
    Some(host.read(DPKG_STATUS)?.split("\n\n").filter_map(package).collect())
}

fn rpm(host: &Host, with_needs: bool) -> Option<Vec<Package>> {
    let relations = if with_needs { "[%{REQUIRENAME};]\t[%{PROVIDENAME};]" } else { "\t" };
    let listing =
        rpm_query(host, &format!("%{{NAME}}\t%{{VERSION}}-%{{RELEASE}}\t%{{VENDOR}}\t{relations}\n"), vec!["--all"])?;
    let package = |line: &str| {
        let [name, version, vendor, needs, provides] = line.split('\t').collect::<Vec<_>>().try_into().ok()?;
        // `(a or b)` is met by either; of `(a if b)` only the first part is needed.
        let names = |need: &str| match need.strip_prefix('(').and_then(|need| need.strip_suffix(')')) {
            Some(rich) => rich
                .split(" or ")
                .filter_map(|one| one.trim_start_matches('(').split(' ').next())
                .map(String::from)
                .collect(),
            None => vec![need.to_owned()],
        };
        Some(Package {
            // Every imported key has this one name.
            name: if name == "gpg-pubkey" { format!("{name}-{version}") } else { name.into() },
            version: version.into(),
            vendor: vendor.into(),
            is_configured: true,
            is_held: false,
            needs: needs.split_terminator(';').map(names).collect(),
            provides: provides.split_terminator(';').map(String::from).collect(),
        })
    };
    Some(listing.lines().filter_map(package).collect())
}

fn rpm_query(host: &Host, format: &str, which: Vec<&str>) -> Option<String> {
    let root = host.sysroot().map(|root| ["--root", root]);
    let options = ["--query", "--nodigest", "--nosignature", "--queryformat", format];
    host.output("rpm", &root.into_iter().flatten().chain(options).chain(which).collect::<Vec<_>>())
}
