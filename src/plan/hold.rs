//! Keeping upgrades from displacing the driver or moving it to another branch.
//! Merely adding NVIDIA's repository changes what the next upgrade does.

use super::{HEADER, Planner};
use crate::base::paths;
use crate::catalog::{Manager, Modules};
use crate::machine::{Origin, Selection};
use crate::packages::apt::pins::Pins;
use crate::steps::{Action, Scope, Transaction};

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
    /// What has to be in place once the plan has run.
    fn guard(&self, selection: &Selection) -> Guard {
        match selection.driver.new_branch() {
            Some(_) if selection.driver.from_ubuntu => Guard::HideNvidias,
            Some(branch) => Guard::HoldBranch(branch),
            None => self.guard_for_what_is_installed(),
        }
    }

    fn guard_for_what_is_installed(&self) -> Guard {
        let driver = &self.machine.driver;
        let has_packages = self
            .machine
            .driver_packages(self.catalog)
            .iter()
            .any(|(name, _)| !name.contains("pinning"));
        let has_own_driver = driver.is_installed() && driver.origin != Origin::Host;
        match driver.version {
            Some(version) if driver.origin == Origin::Nvidia => Guard::HoldBranch(version.major()),
            _ if has_packages || has_own_driver || self.machine.system.id == "pop" => {
                Guard::HideNvidias
            }
            _ => Guard::None,
        }
    }

    fn guard_scope(selection: &Selection) -> Scope {
        if selection.driver.new_branch().is_some() {
            Scope::Driver
        } else {
            Scope::Guard
        }
    }

    pub(super) fn pins(&self) -> Pins<'_> {
        Pins {
            driver: &self.catalog.driver_packages,
            repository: self.repository,
        }
    }

    /// apt's pins can be in place before the source is. Packages that are to be replaced keep theirs until they are.
    pub(super) fn guard_before_source(&mut self, selection: &Selection, adds_source: bool) {
        if self.manager != Manager::Apt {
            return;
        }
        let is_switching =
            selection.driver.new_branch().is_some() && !self.old_driver_packages().is_empty();
        let guard = if is_switching {
            self.guard_for_what_is_installed()
        } else {
            self.guard(selection)
        };
        if !adds_source && (is_switching || guard == Guard::None) {
            return;
        }
        if selection.driver.new_branch().is_some() && !is_switching {
            return self.guard_new_driver(selection);
        }
        let has_pinning_package = self
            .machine
            .packages
            .keys()
            .any(|name| name.starts_with("nvidia-driver-pinning"));
        self.write_pin(Scope::Guard, guard, has_pinning_package);
    }

    pub(super) fn freeze_driver(&mut self) {
        let contents = format!("{HEADER}\n{}", self.pins().freezing_the_driver());
        let reason = "If the switch is cut off, no upgrade then mixes the two drivers.";
        self.write_file(
            Scope::Driver,
            "Freeze the driver's packages",
            reason,
            paths::DRIVER_PIN,
            contents,
        );
    }

    pub(super) fn guard_new_driver(&mut self, selection: &Selection) {
        let has_pinning_package = selection
            .driver
            .new_branch()
            .and_then(|branch| self.pinning_package(branch))
            .is_some();
        self.write_pin(Scope::Driver, self.guard(selection), has_pinning_package);
    }

    fn write_pin(&mut self, scope: Scope, guard: Guard, has_pinning_package: bool) {
        let (title, reason, stanzas) = match guard {
            Guard::None => (
                "Rank NVIDIA's repository below the others".into(),
                "Otherwise an upgrade would replace packages that both of them have.",
                self.pins()
                    .offering_nvidias_driver(self.machine.has("dkms")),
            ),
            Guard::HideNvidias => (
                HIDE_TITLE.into(),
                HIDE_REASON,
                self.pins().hiding_nvidias_driver(),
            ),
            Guard::HoldBranch(branch) => (
                format!("Keep the driver on NVIDIA's branch {branch}"),
                HOLD_REASON,
                self.pins()
                    .holding_nvidias_driver((!has_pinning_package).then_some(branch)),
            ),
        };
        self.write_file(
            scope,
            &title,
            reason,
            paths::DRIVER_PIN,
            format!("{HEADER}\n{stanzas}"),
        );
    }

    pub(super) fn pinning_package(&self, branch: u32) -> Option<String> {
        let has_one = self.manager == Manager::Apt
            && self
                .catalog
                .branch(branch)
                .is_some_and(|branch| branch.pinning);
        Some(format!("nvidia-driver-pinning-{branch}"))
            .filter(|name| has_one && self.is_in_index(name))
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
        self.manager == Manager::Dnf
            && !self.repository.module_streams
            && self.guard(selection) == Guard::HideNvidias
    }

    pub(super) fn driver_patterns(&self) -> String {
        format!(
            "{} dnf-plugin-nvidia",
            self.catalog.driver_packages.rpm.join(" ")
        )
    }

    fn select_stream(&mut self, guard: Guard, selection: &Selection) {
        let current = self.machine.setup.module_stream.as_deref();
        let is_new = selection.driver.new_branch().is_some();
        let (title, reason, stream) = match guard {
            Guard::HoldBranch(branch)
                if is_new
                    || !current.is_some_and(|current| {
                        current == "disabled" || current.starts_with(&branch.to_string())
                    }) =>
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
                if self
                    .index
                    .is_none_or(|index| index.streams.contains(&stream))
                {
                    (
                        format!("Keep the driver on branch {branch}"),
                        HOLD_REASON,
                        Some(stream),
                    )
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
                Action::SelectStream {
                    stream,
                    resets,
                    options: Vec::new(),
                },
            );
        }
    }

    fn lock_branch(&mut self, branch: u32, selection: &Selection) {
        let is_of_driver = |line: &&String| {
            let patterns = &self.catalog.driver_packages.rpm;
            line.starts_with("*nvidia*")
                || patterns
                    .iter()
                    .any(|pattern| line.starts_with(pattern.trim_end_matches('*')))
        };
        let present = self.machine.setup.version_locks.iter().filter(is_of_driver);
        // A switch that was cut off leaves our locks on the wrong branch. Any others are the owner's choice.
        let is_left_by_a_switch = |line: &String| {
            line.ends_with(".*-*.*")
                && !line.contains(&format!("-{branch}."))
                && !line.contains('?')
        };
        let is_locked =
            present.clone().next().is_some() && !present.clone().any(is_left_by_a_switch);
        if selection.driver.new_branch().is_none() && is_locked {
            return;
        }
        let has_own_version = self
            .catalog
            .branch(branch)
            .is_some_and(|branch| branch.fabric_manager.own_version);
        let patterns = self
            .catalog
            .driver_packages
            .rpm
            .iter()
            .filter(|pattern| !(has_own_version && pattern.contains("fabric")));
        let mut locks: Vec<String> = patterns
            .map(|pattern| format!("{pattern}-{branch}.*-*.*"))
            .collect();
        // Helpers such as nvidia-driver-selinux have small version numbers of their own, and must stay in sight.
        locks.push("nvidia-driver*-?.*-*.*".into());
        let stale = present
            .filter(|line| !locks.contains(line))
            .cloned()
            .collect();
        let scope = Self::guard_scope(selection);
        self.install_packages(
            scope,
            "Install dnf's version lock plugin",
            "",
            Transaction::of(self.version_lock_plugin()),
        );
        self.set_locks(
            scope,
            &format!("Keep the driver on branch {branch}"),
            HOLD_REASON,
            locks,
            stale,
        );
    }
}
