//! A transaction that was cut off or has failed: completing it, or taking it back.

use std::collections::BTreeMap;

use super::Planner;
use crate::base::text;
use crate::catalog::{Manager, Version};
use crate::machine::{Index, Machine, PackageChange, Selection};
use crate::packages::installed::is_kernel;
use crate::steps::{Action, Goal, Package, Plan, Scope, Transaction};
use crate::words;

impl<'a> Planner<'a> {
    /// What has to come before the package manager can even refresh its lists.
    pub(super) fn unblock_package_manager(&mut self, selection: &Selection) {
        if !self.machine.setup.dpkg_is_interrupted {
            return;
        }
        if selection.driver.new_branch().is_some() && self.change_to_complete(selection).is_none() {
            // Its module may be the very thing that does not build.
            let parts = self
                .machine
                .driver_packages(self.catalog)
                .into_iter()
                .map(|(name, _)| name);
            let unfinished: Vec<String> = parts
                .filter(|name| !self.machine.has(name))
                .cloned()
                .collect();
            if !unfinished.is_empty() {
                let command = [
                    words!["dpkg", "--remove"],
                    FORCE_REMOVAL.map(String::from).into(),
                    unfinished,
                ]
                .concat();
                let reason = "Another one is about to be installed.";
                self.plan.push(
                    Scope::Repair,
                    "Remove the half-installed driver",
                    reason,
                    Action::run(command),
                );
            }
        }
        // It fails on a half-unpacked package, which apt then reinstalls.
        let action = Action::Run {
            command: words!["dpkg", "--configure", "-a"],
            may_fail: true,
        };
        let reason = "apt refuses to work until this is done.";
        self.plan.push(
            Scope::Repair,
            "Finish the interrupted dpkg run",
            reason,
            action,
        );
    }

    pub(super) fn complete_interrupted_transaction(&mut self, selection: &Selection) {
        let change = self.change_to_complete(selection);
        if change.is_none() && !self.machine.setup.dpkg_is_interrupted {
            return;
        }
        let mut transaction = Transaction {
            goal: Goal::FixBroken,
            may_add_kernel: true,
            ..Transaction::default()
        };
        if let Some(change) = change {
            push_removal_of_doubles(&mut self.plan, Scope::Repair, change);
            transaction.install = change
                .later_versions()
                .map(|(name, version)| Package::at(name, version))
                .collect();
            transaction.remove = change
                .removed()
                .filter(|name| self.machine.has_files_of(name))
                .cloned()
                .collect();
            allow_any_move(&mut transaction, self.manager);
        }
        let reason = "The interrupted run left them without their dependencies.";
        self.plan.push(
            Scope::Repair,
            "Complete half-installed packages",
            reason,
            Action::Transact(transaction),
        );
        if let Some(change) = change.filter(|_| self.manager == Manager::Dnf) {
            self.rerun_rpm_scripts(change);
        }
    }

    /// Not one that installs another driver than the one now asked for.
    fn change_to_complete(&self, selection: &Selection) -> Option<&'a PackageChange> {
        let change = self.machine.setup.unfinished_change.as_ref()?;
        let branches = change.driver_branch.zip(selection.driver.new_branch());
        branches
            .is_none_or(|(begun, wanted)| begun == wanted)
            .then_some(change)
    }

    /// rpm leaves some of every package's scripts for the end of the transaction.
    fn rerun_rpm_scripts(&mut self, change: &PackageChange) {
        let arrived = change
            .later_versions()
            .filter(|(name, version)| self.machine.packages.get(*name) == Some(version));
        let names: Vec<String> = arrived.map(|(name, _)| name.clone()).collect();
        if !names.is_empty() {
            let action = Action::Run {
                command: [words!["dnf", "reinstall", "-y"], names].concat(),
                may_fail: true,
            };
            self.plan.push(
                Scope::Repair,
                "Reinstall the packages that had arrived",
                "Their last scripts never ran.",
                action,
            );
        }
    }
}

const FORCE_REMOVAL: [&str; 3] = [
    "--force-remove-reinstreq",
    "--force-depends",
    "--force-hold",
];

pub struct TakeBack<'a> {
    pub machine: &'a Machine,
    pub change: &'a PackageChange,
    /// Configuration files that differ from their package's, with that package.
    pub edited_configuration: &'a BTreeMap<String, String>,
    pub index: Option<&'a Index>,
}

impl TakeBack<'_> {
    /// Adds the steps that remove what the change brought, and put back those of the earlier packages that are `wanted`.
    pub fn push_steps(&self, plan: &mut Plan, wanted: impl Fn(&str) -> bool) {
        let is_running = |name: &str| {
            is_kernel(name)
                && self
                    .machine
                    .kernel
                    .as_ref()
                    .is_some_and(|kernel| name.ends_with(&kernel.release))
        };
        let added = self
            .change
            .added()
            .filter(|name| self.machine.has_files_of(name) && !is_running(name));
        let earlier = self
            .change
            .earlier_versions()
            .filter(|(name, _)| wanted(name));
        let mut transaction = Transaction {
            install: earlier
                .map(|(name, version)| self.nearest_on_offer(name, version))
                .collect(),
            remove: added.cloned().collect(),
            may_add_kernel: true,
            ..Transaction::default()
        };
        push_removal_of_doubles(plan, Scope::Undo, self.change);
        if plan.manager == Manager::Apt {
            push_forced_removal(
                plan,
                std::mem::take(&mut transaction.remove),
                self.edited_configuration,
            );
            transaction.goal = Goal::FixBroken;
        }
        if !transaction.install.is_empty() || !transaction.remove.is_empty() {
            allow_any_move(&mut transaction, plan.manager);
            plan.push(
                Scope::Undo,
                "Put the packages back as they were",
                "",
                Action::Transact(transaction),
            );
        }
    }

    /// A distribution drops a version once it has an update of it.
    fn nearest_on_offer(&self, name: &str, version: &str) -> Package {
        let is_offered = |wanted: &dyn Fn(&str) -> bool| {
            self.index
                .is_none_or(|index| index.has_version(name, wanted))
        };
        let is_installed = self
            .machine
            .packages
            .get(name)
            .is_some_and(|installed| installed == version);
        let series = Version::leading(version).map(|version| format!("{}.", version.major()));
        if is_installed || is_offered(&|offered| offered == version) {
            return Package::at(name, version);
        }
        match series.filter(|series| is_offered(&|offered| offered.starts_with(series))) {
            Some(series) => Package::at(name, format!("{series}*")),
            None => Package::named(name),
        }
    }
}

/// apt would first try to finish installing them, so dpkg is told directly.
pub fn push_forced_removal(
    plan: &mut Plan,
    names: Vec<String>,
    edited_configuration: &BTreeMap<String, String>,
) {
    let title = format!("Remove {}", text::count(names.len(), "package"));
    let (edited, unedited): (Vec<String>, Vec<String>) = names
        .into_iter()
        .partition(|name| edited_configuration.values().any(|package| package == name));
    if edited.is_empty() && unedited.is_empty() {
        // Any run of dpkg merges the notes of the one that was cut off, which apt insists on.
        let action = Action::Run {
            command: words!["dpkg", "--triggers-only", "--pending"],
            may_fail: true,
        };
        return plan.push(Scope::Undo, "Tidy dpkg's database", "", action);
    }
    for (verb, names) in [("--remove", edited), ("--purge", unedited)] {
        if !names.is_empty() {
            let command = [
                words!["dpkg", verb],
                FORCE_REMOVAL.map(String::from).into(),
                names,
            ]
            .concat();
            plan.push(
                Scope::Undo,
                &title,
                "Without finishing their install.",
                Action::run(command),
            );
        }
    }
}

/// An upgrade that rpm did not finish leaves both versions in its database.
fn push_removal_of_doubles(plan: &mut Plan, scope: Scope, change: &PackageChange) {
    let upgrades = change
        .moves
        .values()
        .any(|versions| versions.before.is_some() && versions.after.is_some());
    if plan.manager == Manager::Dnf && upgrades {
        let action = Action::Run {
            command: words!["dnf", "remove", "-y", "--duplicates"],
            may_fail: true,
        };
        plan.push(
            scope,
            "Drop the older of any package that is there twice",
            "",
            action,
        );
    }
}

fn allow_any_move(transaction: &mut Transaction, manager: Manager) {
    transaction.may_downgrade = true;
    if manager == Manager::Apt {
        transaction.options = words![
            "--allow-change-held-packages",
            "-o",
            "Dpkg::Options::=--force-overwrite"
        ];
    }
}
