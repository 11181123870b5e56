//! What DKMS needs to build a module: each kernel's headers, those of later kernels, and the kernel's compiler.

use super::{HEADER, Planner};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::base::shell::KERNEL;
use crate::catalog::{Family, Manager};
use crate::machine::Arch;
use crate::steps::{Package, Scope, Transaction};

impl<'a> Planner<'a> {
    pub(super) fn kernel_release(&self) -> &'a str {
        self.machine
            .kernel
            .as_ref()
            .map_or(KERNEL, |kernel| &kernel.release)
    }

    fn next_kernel(&self) -> Option<&'a str> {
        self.machine.kernel.as_ref()?.next_release.as_deref()
    }

    /// The running one, and the one that boots next.
    pub(super) fn kernels(&self) -> Vec<&'a str> {
        [self.kernel_release()]
            .into_iter()
            .chain(self.next_kernel())
            .collect()
    }

    pub(super) fn kernel_flavour(&self) -> Option<&str> {
        let usual = match (self.repository.family, self.machine.system.arch) {
            (Family::Ubuntu, _) => "generic",
            (_, Arch::Aarch64) => "arm64",
            _ => "amd64",
        };
        self.machine
            .kernel
            .as_ref()
            .map_or(Some(usual), |kernel| kernel.flavour.as_deref())
    }

    pub(super) fn build_tools(&self, kernels: &[&str]) -> Result<Vec<Package>> {
        let mut packages = Vec::new();
        for release in kernels.iter().filter(|release| !self.has_headers(release)) {
            // The upgrade brings a kernel that boots in place of this one.
            let is_superseded = self.request.upgrade_system && *release != self.kernel_release();
            match self.headers_for(release) {
                _ if is_superseded => {}
                Some(headers) => packages.push(headers),
                None => return Err(self.no_headers(release)),
            }
        }
        packages.extend(match self.manager {
            Manager::Apt => self.following_debs(),
            Manager::Dnf => self.following_rpms(),
        });
        Ok(packages)
    }

    /// Debian's headers depend on their kernel.
    pub(super) fn announce_kernel_with_headers(&mut self, tools: &mut Transaction) {
        let meta_package = self
            .kernel_flavour()
            .map(|flavour| format!("linux-headers-{flavour}"));
        let adds_it = tools
            .install
            .iter()
            .any(|package| Some(&package.name) == meta_package.as_ref());
        if adds_it && self.repository.family == Family::Debian {
            tools.may_add_kernel = true;
            self.plan.notes.push(
                "This may also install a newer kernel, because Debian's headers follow its newest."
                    .into(),
            );
        }
    }

    fn has_headers(&self, release: &str) -> bool {
        let Some(kernel) = &self.machine.kernel else {
            return false;
        };
        if release == kernel.release {
            kernel.has_headers
        } else {
            kernel.next_has_headers
        }
    }

    /// `None` if the repositories do not have them.
    fn headers_for(&self, release: &str) -> Option<Package> {
        if self.manager == Manager::Dnf {
            return self.rpm_for_kernel(rpm_headers_name(release).into(), release);
        }
        let prefixes: &[&str] = if is_proxmox(release) {
            &["proxmox", "pve"]
        } else {
            &["linux"]
        };
        let mut names = prefixes
            .iter()
            .map(|prefix| format!("{prefix}-headers-{release}"));
        names
            .find(|name| release == KERNEL || self.is_in_index(name))
            .map(Package::named)
    }

    fn rpm_for_kernel(&self, name: String, release: &str) -> Option<Package> {
        let version = release.trim_end_matches("+64k");
        let is_it = |listed: &str| version.starts_with(&format!("{listed}."));
        let is_listed = release == KERNEL
            || self
                .index
                .is_none_or(|index| index.has_version(&name, is_it));
        is_listed.then(|| Package::at(name, version))
    }

    /// The meta packages that bring headers along with every later kernel, and the kernel's compiler.
    fn following_debs(&self) -> Vec<Package> {
        let newest = self.next_kernel().unwrap_or(self.kernel_release());
        let mut names = Vec::new();
        if is_proxmox(newest) {
            let series = newest.split('.').take(2).collect::<Vec<_>>().join(".");
            names.extend([
                "proxmox-default-headers".into(),
                format!("proxmox-headers-{series}"),
            ]);
        } else {
            names.extend(
                self.kernel_flavour()
                    .map(|flavour| format!("linux-headers-{flavour}")),
            );
        }
        names.extend(self.kernel_gcc().map(|gcc| format!("gcc-{gcc}")));
        names.retain(|name| self.is_in_index(name));
        names
            .into_iter()
            .filter_map(|name| self.following_deb(name))
            .collect()
    }

    /// apt takes a package from backports only when its version is named.
    fn following_deb(&self, name: String) -> Option<Package> {
        let installed = self.machine.packages.get(&name);
        let image = self
            .machine
            .packages
            .get(&name.replace("linux-headers-", "linux-image-"));
        let is_offered = |version: &str| {
            self.index
                .is_none_or(|index| index.has_version(&name, |found| found == version))
        };
        match image.filter(|version| version.contains("bpo") && is_offered(version)) {
            Some(version) => (installed != Some(version)).then(|| Package::at(name, version)),
            None => installed.is_none().then(|| Package::named(name)),
        }
    }

    fn following_rpms(&self) -> Vec<Package> {
        let newest = self.next_kernel().unwrap_or(self.kernel_release());
        let headers = rpm_headers_name(newest);
        let mut packages = Vec::new();
        if self.request.upgrade_system {
            packages.push(Package::named(headers));
        }
        // It is what brings headers along with every later kernel.
        let matched = format!("{headers}-matched");
        if self.repository.matched_headers && !is_uek(newest) && !self.machine.has(&matched) {
            let package = if self.request.upgrade_system {
                Some(Package::named(matched))
            } else {
                self.rpm_for_kernel(matched, newest)
            };
            packages.extend(package);
        }
        packages.extend(
            self.missing(
                ["kernel-headers".into(), "gcc-c++".into()]
                    .into_iter()
                    .chain(self.gcc_toolset()),
            ),
        );
        packages
    }

    /// The compiler that built the kernel, where that is newer than the default.
    fn kernel_gcc(&self) -> Option<u32> {
        self.machine
            .kernel
            .as_ref()?
            .gcc
            .filter(|gcc| *gcc > self.repository.gcc)
    }

    fn gcc_toolset(&self) -> Option<String> {
        let gcc = self.kernel_gcc()?;
        is_uek(self.kernel_release()).then(|| format!("gcc-toolset-{gcc}"))
    }

    pub(super) fn point_dkms_at_the_kernels_compiler(&mut self, scope: Scope) {
        let Some(toolset) = self.gcc_toolset() else {
            return;
        };
        let contents = format!("{HEADER}\nbuild_environment=\"/opt/rh/{toolset}/enable\"\n");
        let reason = "Oracle built this kernel with it, and the default compiler is too old.";
        self.write_file(
            scope,
            &format!("Tell DKMS to use {toolset}"),
            reason,
            paths::DKMS_SETTINGS,
            contents,
        );
    }

    fn no_headers(&self, release: &str) -> Error {
        let is_running = release == self.kernel_release();
        let which = if is_running {
            "the running kernel"
        } else {
            "the kernel that boots next"
        };
        let others = self
            .machine
            .kernel
            .iter()
            .flat_map(|kernel| &kernel.other_releases);
        let with_headers = others.rev().find(|other| self.headers_for(other).is_some());
        let upgrade = match self.manager {
            Manager::Apt => "sudo apt-get update && sudo apt-get dist-upgrade",
            Manager::Dnf => "sudo dnf upgrade",
        };
        let hint = match (&self.machine.driver.other_kernel_with_module, with_headers) {
            _ if !is_running => {
                "install its headers from where that kernel came, or remove that kernel".into()
            }
            (Some(other), _) => format!("reboot into {other}, which has the driver's module"),
            (None, Some(other)) => {
                format!("reboot into {other}, whose headers are there, then run this again")
            }
            (None, None) => format!(
                "update the kernel with `{upgrade}`, reboot, then run this again. A mainline or self-built kernel needs headers from where it came"
            ),
        };
        let message = format!(
            "the headers for {which}, {release}, are not in the repositories, so no driver can be built for it"
        );
        Error::refused(message).hint(hint)
    }
}

fn is_proxmox(release: &str) -> bool {
    release.ends_with("-pve")
}

fn is_uek(release: &str) -> bool {
    release.contains("uek")
}

fn rpm_headers_name(release: &str) -> &'static str {
    if is_uek(release) {
        "kernel-uek-devel"
    } else if release.ends_with("+64k") {
        "kernel-64k-devel"
    } else {
        "kernel-devel"
    }
}
