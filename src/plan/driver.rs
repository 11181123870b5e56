//! Installing the driver, confirming its module, and getting it onto the GPU.

use super::{HEADER, Planner};
use crate::base::error::Result;
use crate::base::paths;
use crate::catalog::{Family, Manager, Modules};
use crate::machine::{DriverAction, DriverChoice, DriverState, FollowUp, SecureBoot, Selection};
use crate::steps::{Action, Package, Scope, Transaction};
use crate::words;

impl Planner<'_> {
    pub(super) fn driver(&mut self, selection: &Selection) -> Result<()> {
        let choice = selection.driver;
        let Some(branch) = choice.new_branch() else {
            return Ok(());
        };
        let is_switching = !self.old_driver_packages().is_empty();
        let pinning = self.pinning_packages(branch, choice);
        let mut transaction = Transaction {
            driver_branch: Some(branch),
            ..Transaction::default()
        };
        if !choice.from_ubuntu {
            self.extra_repositories(Scope::Driver, "DKMS");
        }
        let tools = if choice.from_ubuntu {
            Vec::new()
        } else {
            self.build_tools(&self.kernels())?
        };
        // A pinning package has no effect on its own transaction, but a switch brings a pin of its own for that.
        let mut preparation = if is_switching {
            transaction = Transaction {
                driver_branch: Some(branch),
                ..pinning
            };
            Transaction::default()
        } else {
            pinning
        };
        preparation.install.splice(..0, tools);
        self.announce_kernel_with_headers(&mut preparation);
        let reason = "Headers and a compiler to build its module, for this kernel and later ones.";
        self.install_packages(
            Scope::Driver,
            "Install what the driver needs",
            reason,
            preparation,
        );
        if !choice.from_ubuntu {
            self.point_dkms_at_the_kernels_compiler(Scope::Driver);
        }

        let packages = if choice.from_ubuntu {
            self.ubuntu_packages(branch, choice)
        } else {
            self.nvidia_packages(branch, choice)
        };
        transaction.install.splice(..0, packages);
        transaction
            .install
            .extend(self.fabric_manager(branch, choice.from_ubuntu, None));
        self.clear_old_driver(branch, choice, &mut transaction);
        let reason = match (choice.from_ubuntu, self.machine.has_desktop) {
            (true, _) => "Ubuntu's own, whose modules are signed for Secure Boot.",
            (_, true) => "The full driver, because this machine has a desktop.",
            _ => "The compute-only set, because there is no desktop.",
        };
        transaction.may_add_kernel = choice.from_ubuntu;
        let moves_pin = is_switching && self.manager == Manager::Apt;
        if moves_pin {
            self.freeze_driver();
        }
        self.install_packages(
            Scope::Driver,
            &format!("Install {choice}"),
            reason,
            transaction,
        );
        if moves_pin {
            self.guard_new_driver(selection);
        }
        self.ensure_module(branch, choice);

        self.plan.needs_console = self.machine.secure_boot == SecureBoot::On && !choice.from_ubuntu;
        if self.plan.needs_console {
            let steps = self.machine.enrolment_steps(self.catalog);
            self.plan.notes.push(format!("Secure Boot is on, so the driver loads only once its key is enrolled. After the install, {steps}. SSH cannot reach that console."));
        }
        if self.machine.driver.rival.is_some() {
            self.evict_rival();
        } else if self.machine.driver.loaded.is_some() {
            self.plan
                .notes
                .push("The loaded driver stays in use until the next reboot.".into());
        } else if self.machine.has_gpu && !self.plan.needs_console {
            self.load_module();
        }
        self.start_fabric_manager(Scope::Driver);
        Ok(())
    }

    /// Adds the branch's pinning package, and removes any other, whose pin would outrank ours.
    fn pinning_packages(&self, branch: u32, choice: DriverChoice) -> Transaction {
        let wanted = if choice.from_ubuntu {
            None
        } else {
            self.pinning_package(branch)
        };
        let installed = self
            .machine
            .packages
            .keys()
            .filter(|name| name.starts_with("nvidia-driver-pinning"));
        let remove = installed
            .filter(|name| Some(*name) != wanted.as_ref())
            .cloned()
            .collect();
        Transaction {
            remove,
            ..Transaction::of(self.missing(wanted))
        }
    }

    fn nvidia_packages(&self, branch: u32, choice: DriverChoice) -> Vec<Package> {
        let is_open = choice.modules == Some(Modules::Open);
        let open = if is_open { "-open" } else { "" };
        let listed = self.catalog.branch(branch);
        let suffix = if listed.is_some_and(|branch| branch.named) {
            format!("-{branch}")
        } else {
            String::new()
        };
        let names = match (self.repository.family, self.machine.has_desktop, is_open) {
            (Family::Rhel, true, true) => words!["nvidia-open"],
            (Family::Rhel, true, false) => words![
                "kmod-nvidia-latest-dkms",
                "nvidia-driver",
                "nvidia-driver-cuda"
            ],
            (Family::Rhel, false, _) => {
                words![
                    "nvidia-driver-cuda",
                    if is_open {
                        "kmod-nvidia-open-dkms"
                    } else {
                        "kmod-nvidia-latest-dkms"
                    }
                ]
            }
            (_, true, true) => words![format!("nvidia-open{suffix}")],
            (_, true, false) => words![format!("cuda-drivers{suffix}")],
            (Family::Debian, false, _) => {
                words!["nvidia-driver-cuda", format!("nvidia-kernel{open}-dkms")]
            }
            (Family::Ubuntu, false, _)
                if listed.is_none_or(|branch| !branch.named || branch.utils_conflict) =>
            {
                words![
                    format!("libnvidia-compute{suffix}"),
                    format!("nvidia-dkms{suffix}{open}")
                ]
            }
            (Family::Ubuntu, false, _) => words![
                format!("libnvidia-compute{suffix}"),
                format!("nvidia-dkms{suffix}{open}"),
                format!("nvidia-utils{suffix}")
            ],
        };
        names.into_iter().map(Package::named).collect()
    }

    /// Naming the signed modules beside the driver is what keeps DKMS out.
    fn ubuntu_packages(&self, branch: u32, choice: DriverChoice) -> Vec<Package> {
        let open = if choice.modules == Some(Modules::Open) {
            "-open"
        } else {
            ""
        };
        let mut names = match self.machine.has_desktop {
            true => words![format!(
                "nvidia-driver-{branch}{}{open}",
                self.ubuntu_edition()
            )],
            false => words![
                format!("nvidia-headless-no-dkms-{branch}-server{open}"),
                format!("nvidia-utils-{branch}-server")
            ],
        };
        let flavour = self.kernel_flavour();
        names.push(self.signed_modules(branch, choice, flavour.unwrap_or(self.kernel_release())));
        // The modules follow the newest kernel and pull in only its image; this brings the rest of it.
        names.extend(
            flavour
                .map(|flavour| format!("linux-image-{flavour}"))
                .filter(|name| self.machine.has(name)),
        );
        names.into_iter().map(Package::named).collect()
    }

    fn signed_modules(&self, branch: u32, choice: DriverChoice, kernel: &str) -> String {
        let open = if choice.modules == Some(Modules::Open) {
            "-open"
        } else {
            ""
        };
        format!(
            "linux-modules-nvidia-{branch}{}{open}-{kernel}",
            self.ubuntu_edition()
        )
    }

    /// Ubuntu's Fabric Manager goes only with its server driver.
    pub(super) fn ubuntu_edition(&self) -> &'static str {
        if self.machine.has_desktop && self.machine.switch.is_none() {
            ""
        } else {
            "-server"
        }
    }

    fn ensure_module(&mut self, branch: u32, choice: DriverChoice) {
        if !choice.from_ubuntu {
            self.confirm_module(Scope::Driver, branch, self.kernel_release());
            if let Some(next) = self
                .machine
                .kernel
                .as_ref()
                .and_then(|kernel| kernel.next_release.as_ref())
            {
                self.build_module(Scope::Driver, next, "That kernel boots next.");
                self.confirm_module(Scope::Driver, branch, next);
            }
            return;
        }
        self.plan
            .notes
            .push("This may also install a newer kernel, because Ubuntu's signed modules follow its newest.".into());
        let package = Package::named(self.signed_modules(branch, choice, self.kernel_release()));
        let transaction = Transaction {
            is_optional: true,
            may_add_kernel: true,
            driver_branch: Some(branch),
            ..Transaction::of(vec![package])
        };
        let reason =
            "If no signed module matches the running kernel, the driver loads after a reboot.";
        self.install_packages(
            Scope::Driver,
            "Install the signed modules for the running kernel",
            reason,
            transaction,
        );
    }

    /// A failed build is reported by `confirm_module`, with its cause.
    pub(super) fn build_module(&mut self, scope: Scope, kernel: &str, reason: &str) {
        let action = Action::Run {
            command: words!["dkms", "autoinstall", "-k", kernel],
            may_fail: true,
        };
        self.plan.push(
            scope,
            format!("Build the module for {kernel}"),
            reason,
            action,
        );
    }

    pub(super) fn confirm_module(&mut self, scope: Scope, branch: u32, kernel: &str) {
        let is_running = kernel == self.kernel_release();
        let title = if is_running {
            "Confirm that the kernel module exists".into()
        } else {
            format!("Confirm the module for {kernel}")
        };
        let reason = "A package can install well although its module did not build.";
        self.plan.push(
            scope,
            title,
            reason,
            Action::ConfirmModule {
                branch,
                kernel: kernel.into(),
            },
        );
    }

    /// What an interrupted run, or a guide, left undone around a driver that stays.
    pub(super) fn finish_kept_driver(&mut self, selection: &Selection) {
        let driver = &self.machine.driver;
        if selection.driver.action != DriverAction::Keep
            || self.request.driver == Some(crate::machine::DriverWish::None)
        {
            return;
        }
        if driver.state == DriverState::NotLoaded && driver.module_on_disk.is_some() {
            // Other steps left mean that an earlier run may have been stopped before its initramfs was done.
            let is_unfinished = !self.plan.steps.is_empty();
            if driver.rival.is_some()
                && (!driver.rival_is_blacklisted || driver.initramfs_is_stale || is_unfinished)
            {
                self.evict_rival();
            } else if driver.rival.is_none() && self.machine.has_gpu && is_unfinished {
                self.load_module();
            }
        }
        self.add_fabric_manager(Scope::Driver);
    }

    pub(super) fn evict_rival(&mut self) {
        let rival = self.machine.driver.rival.as_deref().unwrap_or("nouveau");
        let contents = format!(
            "{HEADER}\nblacklist nouveau\nblacklist nova_core\noptions nouveau modeset=0\n"
        );
        let reason = format!(
            "{rival} holds the GPU, and is not unloaded while it may be drawing the screen."
        );
        self.write_file(
            Scope::Driver,
            "Blacklist nouveau and nova",
            &reason,
            paths::BLACKLIST,
            contents,
        );
        self.plan.push_follow_up(
            Scope::Driver,
            FollowUp::RebuildInitramfs,
            "Or the blacklist would come too late in the boot.",
        );
        self.plan.notes.push(format!(
            "A reboot is needed afterwards, because {rival} holds the GPU."
        ));
    }

    pub(super) fn load_module(&mut self) {
        if self.machine.has_desktop {
            let note = "The driver loads at the next reboot. Loading it now could take the screen away from the desktop.";
            return self.plan.notes.push(note.into());
        }
        let action = Action::Run {
            command: words!["modprobe", "nvidia"],
            may_fail: true,
        };
        self.plan.push(
            Scope::Driver,
            "Load the driver",
            "Nothing else holds the GPU. If this fails, a reboot does it.",
            action,
        );
    }
}
