//! A machine as a value: all that choosing and planning may know. `detect --json` writes it.

mod containers;
mod describe;
mod desired;
mod driver;
mod facts;
mod gpu;
mod index;
mod installed;
mod inventory;
mod journal_status;
mod library_file;
pub mod names;
mod offline;
mod package;
mod package_change;
mod package_version;
mod product;
mod profile;
mod project;
pub mod request;
mod rollback;
mod rules;
mod selection;
mod signed_rpms;
mod source;
mod system;
mod wanted;
mod wishes;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use containers::{Containers, DaemonSettings, Docker, DockerKind, Restart};
pub use describe::Description;
pub use desired::{Desired, Earlier, Spec, Want};
pub use driver::{Ban, Driver, DriverState, Origin};
pub use gpu::{Gpu, IdleGpu, IdleReason, Switch, names_of};
pub use index::{Index, Needs};
pub use installed::{
    ArchiveContents, ArchivedLibrary, ForwardCompat, InstalledCudnn, InstalledToolkit, Reboot,
    Setup, Unpacked, UnpackedToolkit,
};
pub use inventory::{Difference, Form, Hold, Install, Inventory, Keeps, OwnHold};
pub use journal_status::JournalStatus;
pub use library_file::LibraryFile;
pub use names::{is_kernel, is_signing_key};
pub use offline::{BundledArchives, Offline};
pub use package::{InstalledPackage, Versions, still_needed, versions_of};
pub use package_change::{FollowUp, Move, PackageChange, Progress, Reason};
pub use package_version::PackageVersion;
pub use product::{Product, Products, TOOLKIT_FAMILIES, toolkit_named_by};
pub use profile::Profile;
pub use project::{Carrier, CudaLimit, Evidence, Installer, OwnCuda, Place, Processor, Project};
pub use request::{Aim, DriverWish, ExportSource, Request};
pub use rollback::Rollback;
pub use rules::{Holder, Rule, Selects, Upgrade, rule_against};
pub use selection::{DriverAction, DriverChoice, DriverSource, Pairing, Selection};
use serde::{Deserialize, Serialize};
pub use source::{SharedStanza, Source};
pub use system::{Arch, Kernel, Platform, SecureBoot, System};
pub use wanted::WantedGoal;
pub use wishes::{GrantedGoal, ToolkitExtent, Wishes};

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{
    Capability, Catalog, Cuda, Distribution, KnownSystem, Manager, OtherSystem, Repository, Version,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    /// NVIDIA's directory for this system.
    pub repository: Option<String>,
    pub gpus: Vec<Gpu>,
    /// False where `gpus` were only named, as in an image build.
    pub has_gpu: bool,
    /// The cards that were found, where `gpus` were named in their place.
    #[serde(skip)]
    pub real_gpus: Vec<Gpu>,
    /// A GPU is split into MIG instances, or set to be.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_mig: bool,
    /// Cards on the bus that are not among `gpus`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub idle_gpus: Vec<IdleGpu>,
    pub switch: Option<Switch>,
    pub system: System,
    pub platform: Platform,
    /// `None` for a machine that was only described.
    pub kernel: Option<Kernel>,
    pub has_desktop: bool,
    pub secure_boot: SecureBoot,
    pub driver: Driver,
    pub toolkits: Vec<InstalledToolkit>,
    pub cudnn: Vec<InstalledCudnn>,
    /// Every installed package, with its version. Shared, because a copy of thousands would slow a dry run.
    pub packages: Arc<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Containers::is_empty")]
    pub containers: Containers,
    pub sources: Vec<Source>,
    pub setup: Setup,
    pub free_bytes: BTreeMap<String, u64>,
    /// Where each fact came from.
    pub evidence: BTreeMap<String, String>,
    pub unreadable: Vec<String>,
    /// Plans for it can be shown but not run here.
    #[serde(skip)]
    pub is_another_machine: bool,
}

impl Machine {
    pub fn has(&self, package: &str) -> bool {
        self.packages.contains_key(package)
    }

    /// A fresh reading by root, with the facts that only the user's own session shows.
    pub fn as_seen_by(mut self, user: &Self) -> Self {
        if user.gpus_are_named() {
            self.name_gpus(user.gpus.clone());
        }
        (self.gpus, self.has_gpu) = (user.gpus.clone(), user.has_gpu);
        self.has_desktop |= user.has_desktop;
        self.system.gcc = user.system.gcc;
        self.containers.has_rootless_docker = user.containers.has_rootless_docker;
        if self.platform != user.platform || self.platform == Platform::Container {
            (self.platform, self.driver) = (user.platform, user.driver.clone());
        }
        self
    }

    /// Whether any of its files are here, even if it is only half installed.
    pub fn has_files_of(&self, package: &str) -> bool {
        self.has(package) || self.setup.unfinished_packages.contains_key(package)
    }

    pub fn active_toolkit(&self) -> Option<&InstalledToolkit> {
        self.toolkits.iter().find(|toolkit| toolkit.is_active)
    }

    /// The active toolkit, or else the newest.
    pub fn current_toolkit(&self) -> Option<&InstalledToolkit> {
        self.active_toolkit().or(self.toolkits.last())
    }

    pub fn toolkit(&self, cuda: Cuda) -> Option<&InstalledToolkit> {
        self.toolkits
            .iter()
            .filter(|toolkit| toolkit.version == cuda)
            .max_by_key(|toolkit| toolkit.is_active)
    }

    pub fn cudnn_for(&self, cuda: Cuda, release: Version) -> Option<&InstalledCudnn> {
        self.cudnn.iter().find(|installed| {
            installed.version == release
                && installed.cuda_major.is_none_or(|major| major == cuda.major)
        })
    }

    pub fn forward_compat(&self, cuda: Cuda) -> Option<&ForwardCompat> {
        let mut installed = self.setup.forward_compat.iter();
        installed.find(|compat| compat.cuda == cuda)
    }

    /// Whether this toolkit has a cuda-compat that is newer than the driver, and runs on it.
    pub fn uses_forward_compat(&self, cuda: Cuda) -> bool {
        let branch = self.driver.version.map(Version::major);
        self.forward_compat(cuda)
            .zip(branch)
            .is_some_and(|(compat, branch)| {
                compat.runs_on(branch) && !compat.is_outdated_by(branch)
            })
    }

    pub fn has_cudnn_archive(&self) -> bool {
        self.cudnn
            .iter()
            .any(|cudnn| cudnn.source == crate::base::paths::CUDNN_ARCHIVE)
    }

    pub fn capabilities(&self) -> Vec<Capability> {
        let mut capabilities: Vec<Capability> = self
            .gpus
            .iter()
            .filter_map(|gpu| gpu.compute_capability)
            .collect();
        capabilities.sort();
        capabilities.dedup();
        capabilities
    }

    pub fn new_cards(&self) -> Vec<u16> {
        self.gpus.iter().filter_map(Gpu::id_if_new).collect()
    }

    pub fn gpu_names(&self) -> String {
        names_of(&self.gpus)
    }

    /// Such as `H100 on Ubuntu 24.04`.
    pub fn title(&self) -> String {
        if self.gpus.is_empty() {
            self.system.name.clone()
        } else {
            format!("{} on {}", self.gpu_names(), self.system.name)
        }
    }

    pub fn known_repository<'a>(&self, catalog: &'a Catalog) -> Option<&'a Repository> {
        catalog.repository(self.repository.as_deref()?)
    }

    /// The repository that NVIDIA may have made for this system since the catalog was.
    pub fn repository_to_try(&self, catalog: &Catalog) -> Option<Repository> {
        let is_member = |system: &KnownSystem| system.id == self.system.id && !system.by_codename;
        let mut families = catalog.distributions.iter();
        let family = families.find(|family| family.systems.iter().any(is_member))?;
        catalog
            .repository_to_try(family, self.system.version?)
            .filter(|_| !self.system.is_image_based)
    }

    /// For a machine that was read by another process, which had found its repository.
    pub fn adopt_repository(&self, catalog: &Catalog) {
        let later = self.repository_to_try(catalog);
        if let Some(later) =
            later.filter(|later| Some(&later.directory) == self.repository.as_ref())
        {
            catalog.adopt(later);
        }
    }

    /// For a system that gets CUDA from NVIDIA's archives, since no repository serves it.
    pub fn other_system<'a>(&self, catalog: &'a Catalog) -> Option<&'a OtherSystem> {
        let is_served = self.repository.is_none()
            && !self.system.is_image_based
            && self.system.arch != Arch::Other
            && self.platform != Platform::Wsl1;
        catalog
            .other_system(&self.system.id, self.system.version)
            .filter(|_| is_served)
    }

    /// The repository that plans are made for. On one of the other systems, it offers nothing.
    pub fn repository_to_plan_for<'a>(&self, catalog: &'a Catalog) -> Result<&'a Repository> {
        match self.other_system(catalog) {
            Some(_) => Ok(&catalog.no_repository),
            None => self.supported_repository(catalog),
        }
    }

    /// Such as `ubuntu2404/x86_64`.
    pub fn repository_path(&self) -> String {
        format!(
            "{}/{}",
            self.repository.as_deref().unwrap_or_default(),
            self.system.arch.directory()
        )
    }

    pub fn manager(&self, catalog: &Catalog) -> Manager {
        self.known_repository(catalog)
            .map(Repository::manager)
            .or(self.system.package_manager)
            .unwrap_or_default()
    }

    /// This machine's repository, or a refusal that says what would work.
    pub fn supported_repository<'a>(&self, catalog: &'a Catalog) -> Result<&'a Repository> {
        let name = &self.system.name;
        if self.system.is_windows {
            return Err(Error::refused(format!("cuda-wizard does not install on {name}")).hint(
                "run it inside WSL 2, or use NVIDIA's Windows installers for CUDA and cuDNN; `cuda-wizard check` tells you which versions to take",
            ));
        }
        if self.platform == Platform::Wsl1 {
            return Err(Error::refused("WSL 1 has no access to the GPU")
                .hint("convert this distribution with `wsl --set-version NAME 2`"));
        }
        if self.system.arch == Arch::Other {
            return Err(Error::refused(format!(
                "NVIDIA has no current CUDA for the processor of {name}"
            ))
            .hint("x86_64 and 64-bit Arm are supported"));
        }
        self.known_repository(catalog).ok_or_else(|| {
            let releases = |distribution: &Distribution| {
                let releases = catalog
                    .repositories
                    .iter()
                    .filter(|repository| repository.family == distribution.family);
                format!(
                    "{} {}",
                    distribution.title,
                    text::list(releases.map(|repository| repository.release), "and")
                )
            };
            let supported = catalog
                .distributions
                .iter()
                .map(releases)
                .collect::<Vec<_>>()
                .join("; ");
            Error::refused(format!(
                "{name} is not a system that cuda-wizard can install packages on"
            ))
            .hint(format!(
                "it has packages for these and their derivatives: {supported}"
            ))
        })
    }

    pub fn driver_packages(&self, catalog: &Catalog) -> Vec<(&String, &String)> {
        let is_part = catalog
            .driver_packages
            .matcher(catalog.format_of(self.manager(catalog)));
        self.packages
            .iter()
            .chain(&self.setup.unfinished_packages)
            .filter(|(name, _)| is_part(name))
            .collect()
    }

    /// Names and versions. The name differs from branch to branch.
    pub fn fabric_managers(&self) -> impl Iterator<Item = (&String, &String)> {
        self.packages
            .iter()
            .filter(|(name, _)| names::is_fabric_manager(name))
    }

    pub fn has_fabric_manager(&self) -> bool {
        self.fabric_managers().next().is_some()
    }

    /// NVIDIA, AlmaLinux and RHEL package it for their drivers, and Ubuntu for its server driver alone.
    pub fn can_get_fabric_manager(&self) -> bool {
        let is_for_servers = |name: &String| names::is_server_driver(name);
        self.driver.origin == Origin::Nvidia
            || self.has_signed_rpms()
            || (self.driver.origin == Origin::Distribution
                && self.packages.keys().any(is_for_servers))
    }

    /// The key that DKMS or akmods signs modules with.
    pub fn module_signing_key<'a>(&self, catalog: &'a Catalog) -> &'a str {
        if self.driver.origin == Origin::RpmFusion {
            return "/etc/pki/akmods/certs/public_key.der";
        }
        let own = self
            .known_repository(catalog)
            .and_then(|repository| repository.distribution.module_signing_key.as_deref());
        own.unwrap_or("/var/lib/dkms/mok.pub")
    }

    /// The system has driver packages that conflict with NVIDIA's.
    pub fn has_own_driver_packages(&self, catalog: &Catalog) -> bool {
        catalog
            .known_system(&self.system.id)
            .is_some_and(|system| system.has_own_driver)
    }

    pub fn is_driver_down(&self) -> bool {
        self.has_gpu
            && matches!(
                self.driver.state,
                DriverState::NotLoaded | DriverState::Mismatched
            )
    }

    /// The driver and the kernel that a reboot would start, such as `580.95.05 on 6.8.0-49-generic`.
    pub fn next_boot(&self) -> String {
        let kernel = self.kernel.as_ref();
        let release = kernel.map(|kernel| kernel.next_release.as_ref().unwrap_or(&kernel.release));
        format!(
            "{} on {}",
            text::list(self.driver.version, ""),
            text::list(release, "")
        )
    }

    /// A reboot has been tried with this very driver and kernel.
    pub fn reboot_did_not_help(&self) -> bool {
        self.is_driver_down() && self.setup.reboot == Some(Reboot::Done)
    }

    pub fn is_reboot_due(&self) -> bool {
        self.is_driver_down() && self.driver.reboot_would_cure() && !self.reboot_did_not_help()
    }

    pub fn secure_boot_rejects_driver(&self) -> bool {
        self.secure_boot == SecureBoot::On
            && self.driver.state == DriverState::NotLoaded
            && !self.driver.is_signed_by_vendor
    }
}
