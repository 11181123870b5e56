//! Keeping upgrades from displacing the driver or moving it to another branch.
//! Merely adding NVIDIA's repository changes what the next upgrade does.

use super::{Action, HEADER, Planner, Scope, Transaction};
use crate::base::paths;
use crate::catalog::{Manager, Modules};
use crate::choose::{DriverAction, Selection};
use crate::machine::Origin;

const NVIDIA_RELEASE: &str = "release l=NVIDIA CUDA";
const HIDE_TITLE: &str = "Hide NVIDIA's driver packages";
const HIDE_REASON: &str = "The driver comes from elsewhere, and an upgrade must not mix the two.";
const HOLD_REASON: &str = "Upgrades then bring this branch's fixes, and never another branch.";

#[derive(Clone, Copy, PartialEq)]
enum Guard {
    None,
    HideNvidias,
    HoldBranch(u32),
}

impl Planner<'_> {
    fn guard(&self, selection: &Selection) -> Guard {
        let choice = selection.driver;
        match (choice.action, self.machine.driver.origin, choice.branch) {
            (DriverAction::None, ..) | (_, Origin::Host, _) => Guard::None,
            (DriverAction::Keep, Origin::Nvidia, Some(branch)) => Guard::HoldBranch(branch),
            (DriverAction::Install | DriverAction::Replace, _, Some(branch)) if !choice.from_ubuntu => {
                Guard::HoldBranch(branch)
            }
            _ => Guard::HideNvidias,
        }
    }

    fn guard_scope(selection: &Selection) -> Scope {
        if selection.driver.new_branch().is_some() { Scope::Driver } else { Scope::Guard }
    }

    /// apt's pins can be in place before the source is.
    pub(super) fn guard_before_source(&mut self, selection: &Selection) {
        let patterns = &self.catalog.driver_packages;
        // Without `:any`, the 32-bit libraries would slip through.
        let stanza = |patterns: &[String], pin: &str, priority: i32| {
            format!(
                "Package: {}\nPin: {pin}\nPin-Priority: {priority}\n",
                patterns.iter().map(|pattern| format!("{pattern}:any")).collect::<Vec<_>>().join(" ")
            )
        };
        let (title, reason, stanzas) = match self.guard(selection) {
            _ if self.manager != Manager::Apt => return,
            Guard::None => return,
            Guard::HideNvidias => (
                HIDE_TITLE.into(),
                HIDE_REASON,
                vec![stanza(&patterns.deb_except, NVIDIA_RELEASE, 600), stanza(&patterns.deb, NVIDIA_RELEASE, -1)],
            ),
            Guard::HoldBranch(branch) => {
                let has_pinning_package = match selection.driver.new_branch() {
                    Some(_) => self.pinning_package(branch).is_some(),
                    None => self.machine.packages.keys().any(|name| name.starts_with("nvidia-driver-pinning")),
                };
                let below_nvidias =
                    stanza(&patterns.deb, &format!("release o={}", self.repository.family.title()), 100);
                let on_branch =
                    (!has_pinning_package).then(|| stanza(&patterns.deb, &format!("version {branch}.*"), 990));
                (
                    format!("Keep the driver on NVIDIA's branch {branch}"),
                    HOLD_REASON,
                    [below_nvidias].into_iter().chain(on_branch).collect(),
                )
            }
        };
        self.write_file(
            Self::guard_scope(selection),
            &title,
            reason,
            paths::DRIVER_PIN,
            format!("{HEADER}\n{}", stanzas.join("\n")),
        );
    }

    pub(super) fn pinning_package(&self, branch: u32) -> Option<String> {
        let has_one = self.manager == Manager::Apt && self.catalog.branch(branch).is_some_and(|branch| branch.pinning);
        Some(format!("nvidia-driver-pinning-{branch}")).filter(|name| has_one && self.is_in_index(name))
    }

    /// dnf has to see the module before it can select a stream of it.
    pub(super) fn guard_after_source(&mut self, selection: &Selection) {
        match self.guard(selection) {
            _ if self.manager != Manager::Dnf => {}
            Guard::None => {}
            guard if self.repository.module_streams => self.select_stream(guard, selection),
            Guard::HoldBranch(branch) => self.lock_branch(branch, selection),
            Guard::HideNvidias => {}
        }
    }

    /// Where there are no module streams to hide them with.
    pub(super) fn hides_by_exclusion(&self, selection: &Selection) -> bool {
        self.manager == Manager::Dnf && !self.repository.module_streams && self.guard(selection) == Guard::HideNvidias
    }

    pub(super) fn driver_patterns(&self) -> String {
        format!("{} dnf-plugin-nvidia", self.catalog.driver_packages.rpm.join(" "))
    }

    fn select_stream(&mut self, guard: Guard, selection: &Selection) {
        let current = self.machine.setup.module_stream.as_deref();
        let is_new = selection.driver.new_branch().is_some();
        let (title, reason, stream) = match guard {
            Guard::HoldBranch(branch)
                if is_new
                    || !current
                        .is_some_and(|current| current == "disabled" || current.starts_with(&branch.to_string())) =>
            {
                let is_precompiled = !is_new
                    && !self
                        .machine
                        .packages
                        .keys()
                        .any(|name| name.starts_with("kmod-nvidia") && name.ends_with("dkms"));
                let stream = match selection.driver.modules {
                    Some(Modules::Open) => format!("{branch}-open"),
                    _ if is_precompiled => branch.to_string(),
                    _ => format!("{branch}-dkms"),
                };
                if self.index.is_none_or(|index| index.streams.contains(&stream)) {
                    (format!("Keep the driver on branch {branch}"), HOLD_REASON, Some(stream))
                } else if is_new {
                    return self.lock_branch(branch, selection);
                } else {
                    (
                        HIDE_TITLE.into(),
                        "The repository has no stream for the installed branch, and an upgrade must not leave it.",
                        None,
                    )
                }
            }
            Guard::HideNvidias => (HIDE_TITLE.into(), HIDE_REASON, None),
            _ => return,
        };
        if current != Some(stream.as_deref().unwrap_or("disabled")) {
            let resets = stream.is_some() && current.is_some_and(|current| current != "disabled");
            self.plan.push(
                Self::guard_scope(selection),
                title,
                reason,
                Action::SelectStream { stream, resets, options: Vec::new() },
            );
        }
    }

    fn lock_branch(&mut self, branch: u32, selection: &Selection) {
        let is_of_driver = |line: &&String| {
            self.catalog.driver_packages.rpm.iter().any(|pattern| line.starts_with(pattern.trim_end_matches('*')))
        };
        let present = self.machine.setup.version_locks.iter().filter(is_of_driver);
        if selection.driver.new_branch().is_none() && present.clone().next().is_some() {
            return;
        }
        let has_own_version = self.catalog.branch(branch).is_some_and(|branch| branch.fabric_manager.own_version);
        let patterns =
            self.catalog.driver_packages.rpm.iter().filter(|pattern| !(has_own_version && pattern.contains("fabric")));
        let locks: Vec<String> = patterns.map(|pattern| format!("{pattern}-{branch}.*-*.*")).collect();
        let stale = present.filter(|line| !locks.contains(line)).cloned().collect();
        let scope = Self::guard_scope(selection);
        self.install_packages(
            scope,
            "Install dnf's version lock plugin",
            "",
            Transaction::of(self.version_lock_plugin()),
        );
        self.set_locks(scope, &format!("Keep the driver on branch {branch}"), HOLD_REASON, locks, stale);
    }
}
