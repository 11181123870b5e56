//! cuDNN's packages, each at one exact version, and the pin that keeps them there.

use super::{Action, HEADER, Package, Planner, Scope, Transaction};
use crate::base::paths;
use crate::catalog::{Cuda, Manager, Version};
use crate::packages::apt::pins;
use crate::words;

const PIN_REASON: &str = "Or the next upgrade would replace it, perhaps with one that cannot run this GPU.";

impl Planner<'_> {
    /// Every package of the chosen cuDNN that should end up installed; none where it is not packaged.
    pub(super) fn cudnn_packages(&self, cuda: Cuda, cudnn: Version) -> Vec<Package> {
        let installed = self.machine.cudnn.iter().find(|installed| {
            installed.version == cudnn && installed.cuda_major.is_none_or(|major| major == cuda.major)
        });
        let is_packaged = installed.map_or(
            self.repository.cudnn.is_some() || self.index.is_some_and(|index| index.has_cudnn(cudnn, cuda)),
            |installed| installed.is_packaged,
        );
        let Some(series) = self.catalog.cudnn_series(cudnn).filter(|_| is_packaged) else { return Vec::new() };
        let built_with = series.built_with.iter().find(|built| built.major == cuda.major);
        let (flavour, version) = match (built_with, self.manager) {
            (Some(built), Manager::Apt) => (String::new(), format!("{cudnn}-1+cuda{built}")),
            (Some(built), Manager::Dnf) => (String::new(), format!("{cudnn}-1.cuda{built}")),
            (None, _) => (format!("-cuda-{}", cuda.major), format!("{cudnn}-1")),
        };
        let version =
            installed.and_then(|installed| self.machine.packages.get(&installed.source)).cloned().unwrap_or(version);
        let library = format!("libcudnn{}", cudnn.major());
        let name = |part: &str| format!("{library}-{part}{flavour}");
        // A part that is there already moves with the rest, whatever the profile.
        let has = |part: &str| self.machine.packages.keys().any(|name| name.starts_with(&format!("{library}-{part}")));
        let with_static = (self.request.with_static || has("static")) && built_with.is_none();
        let with_headers = self.request.profile.has_compiler() || self.request.with_static || with_static || has("dev");
        let is_split = self
            .index
            .map_or(series.headers_package, |index| index.has_version(&name("headers"), |listed| listed == version));
        let parts = [
            (true, format!("{library}{flavour}")),
            (with_headers, name(self.manager.develop())),
            (with_headers && is_split, name("headers")),
            (with_static, name("static")),
            (self.request.with_samples, format!("{library}-samples")),
        ];
        parts.into_iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, name)| Package::at(name, &version)).collect()
    }

    /// Adds what differs to `transaction`.
    pub(super) fn change_cudnn(&mut self, cudnn: Version, wanted: &[Package], transaction: &mut Transaction) {
        let differs = |package: &&Package| self.machine.packages.get(&package.name) != package.version.as_ref();
        transaction.install.extend(wanted.iter().filter(differs).cloned());
        if !wanted.first().is_some_and(|runtime| differs(&runtime)) {
            return;
        }
        let is_of_major = |name: &str| is_part_of(cudnn, name);
        let old: Vec<&String> =
            self.machine.packages.keys().filter(|name| is_of_major(name) && !name.ends_with("samples")).collect();
        transaction.may_downgrade = !old.is_empty();
        transaction.remove.extend(
            old.iter().filter(|name| wanted.iter().all(|package| package.name != ***name)).map(|name| name.to_string()),
        );

        if !self.held_cudnn(cudnn).is_empty() && self.request.names_versions() {
            transaction.options.push("--allow-change-held-packages".into());
        }
    }

    fn held_cudnn(&self, cudnn: Version) -> Vec<String> {
        self.machine.setup.held_packages.iter().filter(|name| is_part_of(cudnn, name)).cloned().collect()
    }

    /// Until the transaction has run, both the old cuDNN and the new one are allowed, and no other.
    pub(super) fn hold_cudnn_before(&mut self, cudnn: Version, packages: &[Package], transaction: &Transaction) {
        if packages.is_empty() {
            return;
        }
        let (major, title) = (cudnn.major(), format!("Pin cuDNN {}", cudnn.truncated(3)));
        let undo = match self.manager {
            Manager::Apt => {
                let contents = format!("{HEADER}\n{}", pins::holding_cudnn(cudnn));
                self.write_file(Scope::Toolkit, &title, PIN_REASON, &paths::cudnn_pin(major), contents);
                format!("sudo rm {}", paths::cudnn_pin(major))
            }
            Manager::Dnf => {
                let locks = self.cudnn_locks(cudnn, packages, transaction);
                self.set_locks(Scope::Toolkit, &title, PIN_REASON, locks, Vec::new());
                "sudo dnf versionlock delete '*cudnn*'".into()
            }
        };
        self.plan.advice.push(format!("cuDNN is pinned, so upgrades keep it. To unpin it: `{undo}`"));
    }

    pub(super) fn hold_cudnn_after(&mut self, cudnn: Version, packages: &[Package], transaction: &Transaction) {
        if transaction.options.iter().any(|option| option == "--allow-change-held-packages") {
            let action = Action::run([words!["apt-mark", "unhold"], self.held_cudnn(cudnn)].concat());
            self.plan.push(Scope::Repair, "Release the hold on the old cuDNN", "You asked for another.", action);
        }
        if self.manager != Manager::Dnf || packages.is_empty() {
            return;
        }
        let locks = self.cudnn_locks(cudnn, packages, transaction);
        let is_for_the_new_one = |line: &String| {
            line.contains(&cudnn.to_string())
                && !transaction.remove.iter().any(|name| line.starts_with(&format!("{name}-0:")))
        };
        let is_stale = |line: &&String| is_part_of(cudnn, line) && !is_for_the_new_one(line) && !locks.contains(line);
        let stale = self.machine.setup.version_locks.iter().filter(is_stale).cloned().collect();
        self.set_locks(Scope::Toolkit, "Release the lock on the old cuDNN", "", Vec::new(), stale);
    }

    fn cudnn_locks(&self, cudnn: Version, packages: &[Package], transaction: &Transaction) -> Vec<String> {
        // A meta package that was left free would want to move, and fail every upgrade.
        let stays =
            |name: &str| packages.iter().all(|package| package.name != name) && !transaction.announces_removal_of(name);
        let others = self.machine.packages.iter().filter(|(name, _)| is_part_of(cudnn, name) && stays(name));
        let wanted = packages.iter().filter_map(|package| Some((&package.name, package.version.as_ref()?)));
        wanted.chain(others).map(|(name, version)| format!("{name}-0:{version}.*")).collect()
    }
}

/// Of this cuDNN's major, NVIDIA's meta packages included. `name` may go on, as in a version lock.
fn is_part_of(cudnn: Version, name: &str) -> bool {
    name == "cudnn"
        || name.starts_with("cudnn-0:")
        || name.trim_start_matches("lib").starts_with(&format!("cudnn{}", cudnn.major()))
}
