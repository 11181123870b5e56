//! Who built a driver's deb. The distributions and NVIDIA use the same names, so a name tells nothing.

use std::cell::OnceCell;
use std::collections::HashSet;

use crate::base::host::Host;
use crate::machine::{InstalledPackage, Origin};

const LISTS: &str = "/var/lib/apt/lists";
const DISTRIBUTIONS: [&str; 2] = ["Ubuntu", "Debian"];

pub struct Evidence<'a> {
    host: &'a Host,
    /// The installed packages of the driver.
    siblings: &'a [&'a InstalledPackage],
    /// The name and version of each package in NVIDIA's index, as `name_version`.
    nvidias_builds: OnceCell<HashSet<String>>,
}

impl<'a> Evidence<'a> {
    pub fn new(host: &'a Host, siblings: &'a [&'a InstalledPackage]) -> Self {
        Self {
            host,
            siblings,
            nvidias_builds: OnceCell::new(),
        }
    }

    pub fn origin_of(&self, package: &InstalledPackage) -> Origin {
        let maintainer = package.vendor.to_lowercase();
        if self.is_nvidias(package) {
            Origin::Nvidia
        } else if maintainer.contains("system76")
            || self
                .siblings
                .iter()
                .any(|other| other.version.contains("pop"))
        {
            Origin::PopOs
        } else if ["ubuntu.com", "debian.org", "debian.net"]
            .iter()
            .any(|domain| maintainer.contains(domain))
            || self.is_the_distributions(package)
        {
            Origin::Distribution
        } else {
            Origin::Vendor
        }
    }

    pub fn is_nvidias(&self, package: &InstalledPackage) -> bool {
        // Some of NVIDIA's builds kept Ubuntu's maintainer, and Ubuntu's own mark its release in their revision.
        let has_plain_revision = package
            .version
            .rsplit('-')
            .next()
            .is_some_and(|revision| revision.len() <= 8);
        if package.vendor.contains("@nvidia.com") {
            return true;
        }
        if !has_plain_revision {
            return false;
        }
        let is_same_build = |other: &&InstalledPackage| {
            is_nvidias_meta_package(&other.name) && other.version == package.version
        };
        self.siblings.iter().any(is_same_build)
            || self.nvidias_builds().contains(&build_of(package))
    }

    fn nvidias_builds(&self) -> &HashSet<String> {
        self.nvidias_builds.get_or_init(|| {
            let indexes = self.host.paths_in(LISTS).into_iter();
            let nvidias =
                indexes.filter(|path| path.contains("cuda") && path.ends_with("Packages"));
            let index: String = nvidias.filter_map(|path| self.host.read(&path)).collect();
            let files = index
                .lines()
                .filter_map(|line| line.strip_prefix("Filename: ")?.rsplit('/').next());
            files
                .filter_map(|file| Some(file.rsplit_once('_')?.0.to_owned()))
                .collect()
        })
    }

    /// Goes by the repository that offers this very build, and failing that by the mark in its revision.
    fn is_the_distributions(&self, package: &InstalledPackage) -> bool {
        let files = self.host.paths_in(LISTS);
        let mut indexes = files.iter().filter(|path| path.ends_with("Packages"));
        let Some(index) = indexes.find(|path| {
            self.host
                .read(path)
                .is_some_and(|index| lists(&index, package))
        }) else {
            return package.version.contains("ubuntu") || package.version.contains("deb");
        };
        let is_its_release = |path: &&String| {
            path.strip_suffix("InRelease")
                .or(path.strip_suffix("Release"))
                .is_some_and(|stem| index.starts_with(stem))
        };
        let release = files
            .iter()
            .find(is_its_release)
            .and_then(|path| self.host.read(path))
            .unwrap_or_default();
        DISTRIBUTIONS
            .iter()
            .any(|name| release.contains(&format!("Origin: {name}")))
    }
}

/// `nvidia-open` or `cuda-drivers`, alone or with a branch. No distribution has these.
fn is_nvidias_meta_package(name: &str) -> bool {
    let without_branch = name
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .trim_end_matches('-');
    ["nvidia-open", "cuda-drivers"].contains(&without_branch)
}

fn lists(index: &str, package: &InstalledPackage) -> bool {
    index.contains(&format!("/{}_", build_of(package)))
}

/// How the name of its file starts.
fn build_of(package: &InstalledPackage) -> String {
    let name = package.name.split(':').next().unwrap_or_default();
    let version = package.version.rsplit(':').next().unwrap_or_default();
    format!("{name}_{version}")
}
