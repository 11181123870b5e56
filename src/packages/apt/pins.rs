//! apt's preferences around NVIDIA's repository. For each version of a package, the first stanza that matches counts.

use std::collections::BTreeMap;

use crate::base::lists::without_repeats;
use crate::catalog::{DriverPackages, Repository, Version};
use crate::machine::{DriverChoice, Machine, Origin, Rule, TOOLKIT_FAMILIES};
use crate::packages::sections::stanzas;
use crate::steps::{Target, UpdateHold, VersionHold};

/// What marks the versions that a switch of driver moves to. Only from 1000 up does apt go back to an older one.
pub const SWITCH_PRIORITY: i32 = 1001;
const NVIDIA: &str = "release l=NVIDIA CUDA";
const INSTALLED: &str = "release a=now";
const LAUNCHPAD: &str = "LP-PPA-";
/// Never installed.
const HIDDEN: i32 = Rule::NEVER;
/// Installed and upgraded only where no other source has a package of that name.
const LAST_RESORT: i32 = 100;
const ORDINARY: i32 = Rule::ORDINARY;
/// Below 1000, apt never undoes something that was installed on purpose.
const PREFERRED: i32 = 990;
const ABOVE_PREFERRED: i32 = 995;

/// apt tries each glob on every name that it knows, on each of its runs, and a plain name costs it nothing.
/// So the catalog's patterns are spelt with fewer globs, none of which matches Ubuntu's 38,000 `linux-*-nvidia-*`.
/// Only Ubuntu has those, so no rank between sources can matter to them.
const CHEAPER: [(&str, &[&str]); 8] = [
    ("*nvidia*", &[NVIDIA_OR_NVLINK, LATER_NVIDIA_OR_NVSDM]),
    ("nvlink5*", &[NVIDIA_OR_NVLINK]),
    ("libnvsdm*", &[LATER_NVIDIA_OR_NVSDM]),
    (
        "libxnvctrl*",
        &["libxnvctrl0", "libxnvctrl0-dbgsym", "libxnvctrl-dev"],
    ),
    (
        "nvidia-container*",
        &[
            "nvidia-container-runtime",
            "nvidia-container-runtime-hook",
            "nvidia-container-toolkit",
            "nvidia-container-toolkit-base",
        ],
    ),
    (
        "libnvidia-container*",
        &[
            "libnvidia-container1",
            "libnvidia-container-tools",
            "libnvidia-container-dev",
            "libnvidia-container1-dbg",
        ],
    ),
    ("nvidia-docker*", &["nvidia-docker2"]),
    (
        "nvidia-fs*",
        &["nvidia-fs", "nvidia-fs-dkms", "nvidia-fs-prebuilt"],
    ),
];
const NVIDIA_OR_NVLINK: &str = "nv[il][di][in]*";
const LATER_NVIDIA_OR_NVSDM: &str = "??[!n]*nv[is]d[im]*";
const LEGEND: &str = "# The two patterns with brackets are *nvidia* (less linux-*), nvlink5* and libnvsdm*, in a form that is quicker for apt.\n";

pub struct Pins<'a> {
    pub driver: &'a DriverPackages,
    pub repository: &'a Repository,
}

impl<'a> Pins<'a> {
    pub fn of(target: &Target<'a>) -> Self {
        Self {
            driver: &target.catalog.driver_packages,
            repository: target.repository,
        }
    }

    /// For a machine with no driver packages. The two origins share many names, and apt resolves only the favoured one.
    pub fn offering_nvidias_driver(&self, machine: &Machine, favoured: Origin) -> String {
        let mut stanzas = match favoured {
            Origin::Nvidia => vec![self.exceptions(), self.of_driver(NVIDIA, ORDINARY)],
            _ => vec![self.of_driver(NVIDIA, LAST_RESORT)],
        };
        stanzas.push(if machine.has("dkms") {
            dkms(LAST_RESORT)
        } else {
            self.dkms_for_nvidias_driver()
        });
        self.with_everything_else(stanzas)
    }

    pub fn hiding_nvidias_driver(&self) -> String {
        self.with_everything_else(vec![
            self.exceptions(),
            self.of_driver(NVIDIA, HIDDEN),
            dkms(LAST_RESORT),
        ])
    }

    /// With no `branch`, NVIDIA's pinning package holds it.
    pub fn holding_nvidias_driver(&self, branch: Option<u32>, release: Option<Version>) -> String {
        let mut stanzas = vec![self.others_driver_last()];
        if let Some(release) = release {
            stanzas.push(self.of_driver(&format!("version {release}-*"), SWITCH_PRIORITY));
        }
        if let Some(branch) = branch {
            stanzas.push(self.of_driver(&format!("version {branch}.*"), PREFERRED));
            // This comes before any pin that another branch's pinning package has left behind.
            stanzas.push(self.of_driver("version *", LAST_RESORT));
        }
        stanzas.push(self.dkms_for_nvidias_driver());
        self.with_everything_else(stanzas)
    }

    /// For the time of a switch: whichever packages a power cut leaves, no upgrade mixes others in.
    pub fn freezing_the_driver(&self) -> String {
        self.with_everything_else(vec![
            stanza(&self.driver.deb, INSTALLED, ABOVE_PREFERRED),
            self.of_driver("version *", LAST_RESORT),
            dkms(LAST_RESORT),
        ])
    }

    /// `foreign` are installed packages from elsewhere. Their versions may be on `branch` too, and in no index any more.
    pub fn switching_to_nvidias(
        &self,
        choice: DriverChoice,
        foreign: &[(&String, &String)],
    ) -> String {
        let mut stanzas = vec![self.others_driver_last()];
        stanzas.extend(self.onto_branch(choice, foreign));
        stanzas.extend([
            self.of_driver(NVIDIA, LAST_RESORT),
            self.dkms_for_nvidias_driver(),
        ]);
        stanzas.join("\n")
    }

    pub fn switching_to_the_distributions(
        &self,
        choice: DriverChoice,
        foreign: &[(&String, &String)],
    ) -> String {
        let mut stanzas = vec![self.of_driver(NVIDIA, HIDDEN), dkms(LAST_RESORT)];
        stanzas.push(self.of_driver(&format!("release o={LAUNCHPAD}*"), LAST_RESORT));
        stanzas.extend(self.onto_branch(choice, foreign));
        stanzas.join("\n")
    }

    fn onto_branch(&self, choice: DriverChoice, foreign: &[(&String, &String)]) -> Vec<String> {
        let branch = choice.branch.unwrap_or_default();
        let mut names_by_version: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (name, version) in foreign
            .iter()
            .filter(|(_, version)| version.starts_with(&format!("{branch}.")))
        {
            names_by_version
                .entry(version)
                .or_default()
                .push(name.to_string());
        }
        let mut stanzas: Vec<String> = names_by_version
            .iter()
            .map(|(version, names)| stanza(names, &format!("version {version}"), LAST_RESORT))
            .collect();
        stanzas.push(self.of_driver(&format!("version {}", choice.versions()), SWITCH_PRIORITY));
        stanzas
    }

    fn of_driver(&self, pin: &str, priority: i32) -> String {
        stanza(&cheaper(&self.driver.deb), pin, priority)
    }

    fn others_driver_last(&self) -> String {
        let distribution = &self.repository.distribution.title;
        self.of_driver(
            &format!("release o=/^({distribution}|{LAUNCHPAD})/"),
            LAST_RESORT,
        )
    }

    fn with_everything_else(&self, mut stanzas: Vec<String>) -> String {
        // From 26.04, Ubuntu has older packages of these names, and every toolkit of NVIDIA's depends on them.
        if self.repository.is_assumed || self.repository.release.major() >= 26 {
            stanzas.push(stanza(
                &["cuda-toolkit-*config-common".into()],
                NVIDIA,
                ORDINARY,
            ));
        }
        stanzas.push(format!(
            "Package: *\nPin: {NVIDIA}\nPin-Priority: {LAST_RESORT}\n"
        ));
        format!("{LEGEND}{}", stanzas.join("\n"))
    }

    /// These packages match the driver's patterns, but are no part of it.
    fn exceptions(&self) -> String {
        stanza(&cheaper(&self.driver.deb_except), NVIDIA, LAST_RESORT)
    }

    fn dkms_for_nvidias_driver(&self) -> String {
        dkms(if self.repository.own_dkms_suffices {
            LAST_RESORT
        } else {
            PREFERRED
        })
    }
}

pub fn holding_version(hold: &VersionHold) -> String {
    let names = hold.patterns.join(" ");
    // dpkg's entry for a half-unpacked library must not outrank the repository's, or apt could not unpack it again.
    let library = hold.packages.iter().take(1).filter_map(|library| {
        let pin = format!("version {}", library.version.as_ref()?);
        Some(stanza(std::slice::from_ref(&library.name), &pin, ABOVE_PREFERRED) + "\n")
    });
    let library: String = library.collect();
    format!(
        "{library}# The installed version stays, even one that you install by hand later.\n\
         Package: {names}\nPin: {INSTALLED}\nPin-Priority: {ABOVE_PREFERRED}\n\n\
         Package: {names}\nPin: version {}*\nPin-Priority: {PREFERRED}\n",
        hold.version.truncated(3)
    )
}

/// The stanzas for single packages hold nothing more. They record what the update is made of, so that drift shows.
pub fn holding_update(hold: &UpdateHold) -> String {
    let cuda = hold.cuda();
    let toolkit = cuda.package("cuda-toolkit");
    let families =
        TOOLKIT_FAMILIES.map(|family| cuda.package(&format!("{}*", family.trim_end_matches('-'))));
    let all = [&families[..], &[format!("{toolkit}-config-common")]].concat();
    let mut stanzas = vec![
        stanza(&all, INSTALLED, ABOVE_PREFERRED),
        stanza(&[toolkit], &format!("version {}-*", hold.update), PREFERRED),
    ];
    let exact = hold
        .packages
        .iter()
        .filter_map(|package| Some((package.name.clone(), package.version.clone()?)));
    stanzas.push(preferring(&Vec::from_iter(exact)));
    stanzas.join("\n")
}

pub fn preferring_host(packages: &[&String], host: &str) -> String {
    let names: Vec<String> = packages.iter().copied().cloned().collect();
    stanza(&names, &format!("origin {host}"), PREFERRED)
}

/// What NVIDIA's pinning package will put in place.
pub fn of_pinning_package(driver: &DriverPackages, branch: u32) -> String {
    stanza(&cheaper(&driver.deb), &format!("version {branch}.*"), 1000)
}

/// Prefers one version of each pattern for one transaction.
pub fn preferring(versions: &[(String, String)]) -> String {
    let stanzas = versions.iter().map(|(pattern, version)| {
        stanza(
            std::slice::from_ref(pattern),
            &format!("version {version}"),
            PREFERRED,
        )
    });
    stanzas.collect::<Vec<_>>().join("\n")
}

/// By name, so that it also counts where `cuda-keyring` has raised the whole repository.
fn dkms(priority: i32) -> String {
    stanza(&["dkms".into()], NVIDIA, priority)
}

/// Whether a driver's pin file is one that `offering_nvidias_driver` made in favour of the distribution.
pub fn favours_distribution(text: &str) -> bool {
    stanzas(text).first().is_some_and(|first| {
        let field = |name| first.value(name).unwrap_or_default();
        field("package").contains("cuda-drivers")
            && field("pin") == NVIDIA
            && field("pin-priority") == LAST_RESORT.to_string()
    })
}

fn cheaper(patterns: &[String]) -> Vec<String> {
    without_repeats(patterns.iter().flat_map(|pattern| {
        match CHEAPER.iter().find(|(costly, _)| costly == pattern) {
            Some((_, spellings)) => spellings.iter().map(ToString::to_string).collect(),
            None => vec![pattern.clone()],
        }
    }))
}

fn stanza(patterns: &[String], pin: &str, priority: i32) -> String {
    // Without `:any`, the 32-bit libraries would slip through.
    let patterns: Vec<String> = patterns
        .iter()
        .map(|pattern| format!("{pattern}:any"))
        .collect();
    format!(
        "Package: {}\nPin: {pin}\nPin-Priority: {priority}\n",
        patterns.join(" ")
    )
}
