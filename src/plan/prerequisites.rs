//! What DKMS needs to build a module: kernel headers, the kernel's compiler, and on RHEL two more repositories.

use super::{Action, Package, Planner, Scope, Transaction};
use crate::base::error::{Error, Result};
use crate::base::shell::KERNEL;
use crate::catalog::Manager;
use crate::machine::Arch;

impl Planner<'_> {
    pub(super) fn kernel_release(&self) -> &str {
        self.machine.kernel.as_ref().map_or(KERNEL, |kernel| &kernel.release)
    }

    pub(super) fn kernel_flavour(&self) -> Option<&str> {
        let usual = match (self.repository.family, self.machine.system.arch) {
            (crate::catalog::Family::Ubuntu, _) => "generic",
            (_, Arch::Aarch64) => "arm64",
            _ => "amd64",
        };
        self.machine.kernel.as_ref().map_or(Some(usual), |kernel| kernel.flavour.as_deref())
    }

    pub(super) fn build_tools(&self) -> Result<Vec<Package>> {
        let release = self.kernel_release();
        let kernel_gcc =
            self.machine.kernel.as_ref().and_then(|kernel| kernel.gcc).filter(|gcc| *gcc > self.repository.gcc);
        let has_headers = self.machine.kernel.as_ref().is_some_and(|kernel| kernel.has_headers);
        let next = self.machine.kernel.as_ref().and_then(|kernel| kernel.next_release.as_deref());
        let (headers, is_available, mut others) = match self.manager {
            Manager::Apt => {
                let name = format!("linux-headers-{release}");

                let following =
                    self.kernel_flavour().into_iter().chain(next).map(|suffix| format!("linux-headers-{suffix}"));
                let others =
                    following.chain(kernel_gcc.map(|gcc| format!("gcc-{gcc}"))).filter(|name| self.is_in_index(name));
                (vec![Package::named(&name)], self.is_in_index(&name), self.missing(others))
            }
            Manager::Dnf => {
                let is_uek = release.contains("uek");
                let name = if is_uek {
                    "kernel-uek-devel"
                } else if release.ends_with("+64k") {
                    "kernel-64k-devel"
                } else {
                    "kernel-devel"
                };
                let version = release.trim_end_matches("+64k");
                let is_listed = |version: &str| {
                    version == KERNEL
                        || self.index.is_none_or(|index| {
                            index.has_version(name, |listed| version.starts_with(&format!("{listed}.")))
                        })
                };
                // After an upgrade, the kernel that boots next is the newest on offer.
                let next = next.map(|next| next.trim_end_matches("+64k")).filter(|next| is_listed(next));
                let for_next = |name: String| {
                    if self.request.upgrade_system {
                        Some(Package::named(name))
                    } else {
                        next.map(|next| Package::at(name, next))
                    }
                };
                // The `-matched` package is what brings headers along with every later kernel.
                let matched = Some(format!("{name}-matched"))
                    .filter(|matched| self.repository.matched_headers && !is_uek && !self.machine.has(matched));
                let matched = matched.and_then(|matched| {
                    for_next(matched.clone()).or(is_listed(version).then(|| Package::at(matched, version)))
                });
                let toolset = kernel_gcc.filter(|_| is_uek).map(|gcc| format!("gcc-toolset-{gcc}"));
                let tools = self.missing(["kernel-headers".into(), "gcc-c++".into()].into_iter().chain(toolset));
                (
                    vec![Package::at(name, version)],
                    is_listed(version),
                    for_next(name.into()).into_iter().chain(matched).chain(tools).collect(),
                )
            }
        };
        if !has_headers {
            if !is_available && release != KERNEL {
                let upgrade = if self.manager == Manager::Apt {
                    "sudo apt-get update && sudo apt-get dist-upgrade"
                } else {
                    "sudo dnf upgrade"
                };
                return Err(Error::refused(format!("the headers for the running kernel, {release}, are not in the repositories, so no driver can be built for it"))
                    .hint(format!("update the kernel with `{upgrade}`, reboot, then run this again")));
            }
            others.splice(..0, headers);
        }
        Ok(others)
    }

    pub(super) fn extra_repositories(&mut self, scope: Scope, needed_for: &str) {
        let is_planned = self
            .plan
            .steps
            .iter()
            .any(|step| step.title.ends_with("EPEL") || matches!(step.action, Action::SwitchRepository { .. }));
        if self.manager != Manager::Dnf || is_planned {
            return;
        }
        let (machine, major) = (self.machine, self.repository.release.major());
        let known = &machine.setup.repositories;
        let is_builder = |id: &str| {
            let id = id.to_lowercase();
            ["crb", "powertools"].contains(&id.as_str())
                || (id.contains("codeready")
                    && !["debug", "source", "eus", "beta"].iter().any(|other| id.contains(other)))
        };
        let usual = match machine.system.id.as_str() {
            "rhel" => Some(format!("codeready-builder-for-rhel-{major}-{}-rpms", machine.system.arch.uname())),
            "ol" => None,
            _ => self.repository.builder_repository.clone(),
        };
        let builder = known.keys().find(|id| is_builder(id)).cloned().or(usual.filter(|_| machine.kernel.is_none()));
        let builder = builder.filter(|_| !known.iter().any(|(id, is_enabled)| *is_enabled && is_builder(id)));
        let epel = known
            .iter()
            .filter(|(id, _)| id.to_lowercase().ends_with("epel"))
            .max_by_key(|(_, is_enabled)| **is_enabled);
        let to_enable: Vec<String> =
            builder.into_iter().chain(epel.filter(|(_, is_enabled)| !**is_enabled).map(|(id, _)| id.clone())).collect();
        let by_subscription = |id: &str| id.starts_with("codeready-builder-for-rhel") && !id.contains("rhui");

        let release = match machine.system.id.as_str() {
            "rhel" | "ol" => format!("https://dl.fedoraproject.org/pub/epel/epel-release-latest-{major}.noarch.rpm"),
            _ => "epel-release".into(),
        };
        let plugin = to_enable.iter().any(|id| !by_subscription(id)).then(|| "dnf-plugins-core".to_owned());
        let packages = self.missing(epel.is_none().then_some(release).into_iter().chain(plugin));
        self.install_packages(scope, "Add EPEL", &format!("{needed_for} comes from there."), Transaction::of(packages));
        for id in to_enable {
            let action =
                Action::SwitchRepository { by_subscription: by_subscription(&id), id: id.clone(), enable: true };
            self.plan.push(scope, format!("Enable {id}"), format!("{needed_for} depends on it."), action);
        }
    }
}
