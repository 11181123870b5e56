//! The toolkit: its packages, a compiler that it accepts, and making it the active one.

use super::environment::{Environment, host_compiler};
use super::{HEADER, Planner, advice_to_run};
use crate::base::error::{Error, Result};
use crate::base::{paths, text};
use crate::catalog::{Catalog, Cuda, Manager, Version};
use crate::choose::Judge;
use crate::machine::{Machine, Pairing, Platform, Profile, Request, Selection};
use crate::packages::apt::pins;
use crate::steps::{Action, Plan, Scope, Transaction};
use crate::words;

impl Planner<'_> {
    pub(super) fn toolkit(&mut self, selection: &Selection) {
        let Some(pairing @ Pairing { cuda, cudnn }) = selection.pairing() else {
            return;
        };
        let toolkit = self.missing(self.toolkit_packages(cuda));
        let adds_toolkit = !toolkit.is_empty();
        let mut transaction = Transaction {
            is_main: true,
            ..Transaction::of(toolkit)
        };
        self.match_held_packages(cuda, &mut transaction);
        let cudnn_packages = cudnn
            .map(|cudnn| self.cudnn_packages(cuda, cudnn))
            .unwrap_or_default();
        if let Some(cudnn) = cudnn {
            self.change_cudnn(cudnn, &cudnn_packages, &mut transaction);
        }
        transaction
            .install
            .extend(self.missing(self.compiler_package(cuda)));
        let cccl_locks = self.cccl_locks(cuda, adds_toolkit);
        let has_plugin = self.plan.transactions().any(|earlier| {
            earlier
                .install
                .iter()
                .any(|package| package.name.ends_with("versionlock"))
        });
        if !has_plugin && (!cudnn_packages.is_empty() || !cccl_locks.is_empty()) {
            transaction.install.extend(self.version_lock_plugin());
        }
        let title = format!(
            "Install {}",
            if cudnn_packages.is_empty() {
                Pairing { cuda, cudnn: None }
            } else {
                pairing
            }
        );
        if let Some(cudnn) = cudnn {
            self.hold_cudnn_before(cudnn, &cudnn_packages, &transaction);
        }
        self.install_packages(
            Scope::Toolkit,
            &title,
            "Named by version: the shorter names follow the newest release, or bring a driver.",
            transaction.clone(),
        );

        let reason = "A later toolkit's package claims to replace them, which would make `dnf upgrade` fail.";
        self.set_locks(
            Scope::Toolkit,
            "Keep the toolkit's CCCL headers",
            reason,
            cccl_locks,
            Vec::new(),
        );
        let mut has_archive = self.machine.has_cudnn_archive();
        if let Some(cudnn) = cudnn {
            self.hold_cudnn_after(cudnn, &cudnn_packages, &transaction);
            has_archive |= cudnn_packages.is_empty() && self.cudnn_archive(cuda, cudnn);
        }
        if self.request.with_samples {
            self.sample_packages();
        }
        let has_nvcc = self.request.profile.has_compiler()
            || self
                .machine
                .toolkit(cuda)
                .is_some_and(|toolkit| toolkit.has_nvcc);
        self.activate(
            Scope::Toolkit,
            cuda,
            adds_toolkit,
            has_nvcc.then_some(has_archive),
        );
    }

    fn toolkit_packages(&self, cuda: Cuda) -> Vec<String> {
        let is_on_offer = self
            .index
            .map_or(self.repository.toolkits.contains(cuda), |index| {
                index.has_toolkit(cuda)
            });
        // One from a runfile shares its folder with the packages, which must not be unpacked over it.
        if self.machine.toolkit(cuda).is_some_and(|toolkit| {
            !(is_on_offer && (toolkit.is_packaged || self.machine.setup.is_interrupted()))
        }) {
            return Vec::new();
        }
        let develop = self.manager.develop();
        let names = match self.request.profile {
            Profile::Full => words!["cuda-toolkit"],
            Profile::Develop => words![
                "cuda-libraries",
                "cuda-minimal-build",
                format!("cuda-libraries-{develop}"),
                "cuda-command-line-tools",
                format!("cuda-nvml-{develop}")
            ],
            Profile::Runtime => words!["cuda-libraries"],
        };
        if self.machine.has(&cuda.package("cuda-toolkit")) {
            Vec::new()
        } else {
            names.iter().map(|name| cuda.package(name)).collect()
        }
    }

    /// NVIDIA's images hold cuBLAS, which the newest update of their toolkit would have to replace.
    fn match_held_packages(&self, cuda: Cuda, transaction: &mut Transaction) {
        let suffix = cuda.package("");
        let setup = &self.machine.setup;
        let is_held = |name: &String| {
            setup.held_packages.contains(name)
                || setup
                    .version_locks
                    .iter()
                    .any(|lock| lock.starts_with(&format!("{name}-")))
        };
        let held: Vec<(&String, &String)> = self
            .machine
            .packages
            .iter()
            .filter(|(name, _)| name.ends_with(&suffix) && is_held(name))
            .collect();
        if held.is_empty() || transaction.install.is_empty() {
            return;
        }
        let update = self.machine.packages.get(&cuda.package("cuda-libraries"));
        if self.manager == Manager::Dnf {
            let metas = transaction
                .install
                .iter_mut()
                .filter(|package| !package.name.contains("nvml"));
            return metas.for_each(|package| package.version = update.cloned());
        }
        let headers = held.iter().map(|(name, version)| {
            (
                name.replace(&suffix, &format!("-dev{suffix}")),
                version.to_string(),
            )
        });
        let metas = update
            .or(held.first().map(|(_, version)| *version))
            .map(|update| (format!("*{suffix}"), update.clone()));
        transaction.pin = Some(pins::preferring(&headers.chain(metas).collect::<Vec<_>>()));
    }

    fn compiler_package(&self, cuda: Cuda) -> Option<String> {
        match host_compiler(self.catalog, self.machine, cuda) {
            _ if !self.request.profile.has_compiler() => None,
            _ if self.manager == Manager::Dnf => Some("gcc-c++".into()),
            Some(compiler) => Some(compiler).filter(|name| self.is_in_index(name)),
            None => Some("g++".into()),
        }
    }

    /// Locking a package also hides whatever obsoletes it.
    fn cccl_locks(&self, cuda: Cuda, adds_toolkit: bool) -> Vec<String> {
        let incoming = (adds_toolkit && self.request.profile.has_compiler()).then_some(cuda);
        let is_at_risk = |toolkit: &Cuda| {
            let has_cccl =
                incoming == Some(*toolkit) || self.machine.has(&toolkit.package("cuda-cccl"));
            self.manager == Manager::Dnf
                && has_cccl
                && self
                    .catalog
                    .cuda_major(*toolkit)
                    .is_some_and(|major| major.cccl_is_obsoleted)
        };
        let toolkits = self.catalog.toolkits.iter().map(|toolkit| toolkit.version);
        toolkits
            .filter(is_at_risk)
            .map(|toolkit| format!("{}-0:{}.*-*.*", toolkit.package("cuda-cccl"), toolkit.major))
            .collect()
    }

    fn sample_packages(&mut self) {
        self.extra_repositories(Scope::Toolkit, "FreeImage");
        let names = match self.manager {
            Manager::Apt => words![
                "make",
                "libfreeimage-dev",
                "freeglut3-dev",
                "libx11-dev",
                "libxmu-dev",
                "libxi-dev",
                "libglu1-mesa",
                "libglu1-mesa-dev"
            ],
            Manager::Dnf => words!["make", "freeimage-devel"],
        };
        self.install_packages(
            Scope::Toolkit,
            "Install what the samples need",
            "",
            Transaction::of(self.missing(names)),
        );
    }

    /// `profile` is set where there is an nvcc to put on PATH, and says whether cuDNN is from an archive.
    pub(super) fn activate(
        &mut self,
        scope: Scope,
        cuda: Cuda,
        is_new: bool,
        profile: Option<bool>,
    ) {
        let installed = self.machine.toolkit(cuda);
        let home = installed.map_or(cuda.home(), |toolkit| toolkit.home.clone());
        let is_fixed = self
            .machine
            .active_toolkit()
            .is_some_and(|active| active.home == paths::ACTIVE_TOOLKIT);
        let position = self.plan.steps.len();
        let changes_profile = profile.is_some_and(|has_archive| {
            let environment = Environment::of_system(
                self.catalog,
                self.machine,
                cuda,
                if is_fixed { &home } else { paths::ACTIVE_TOOLKIT },
                has_archive,
            );
            let reason =
                "No package does. LD_LIBRARY_PATH is left alone: it would hide the libraries that pip installs.";
            self.write_file(
                scope,
                "Put nvcc on PATH",
                reason,
                paths::PROFILE,
                format!("{HEADER}\n{}", environment.for_sh()),
            )
        });
        if changes_profile {
            self.plan.advice.insert(
                0,
                "Log in again to get `nvcc` on PATH, or run: `eval \"$(cuda-wizard env)\"`".into(),
            );
        }
        if !is_fixed
            && (is_new || changes_profile || !installed.is_some_and(|toolkit| toolkit.is_active))
        {
            let action = Action::Activate {
                is_registered: installed.map_or(is_new, |toolkit| toolkit.is_registered || is_new),
                home,
            };
            self.plan.push(
                scope,
                format!("Make CUDA {cuda} the active toolkit"),
                "Otherwise the newest installed one would be.",
                action,
            );
            self.plan.steps[position..].rotate_right(1);
        }
    }

    pub(super) fn jetpack(&mut self, selection: &Selection) -> Result<()> {
        if !self.machine.setup.has_jetpack_source {
            return Err(Error::refused(
                "this Jetson has no JetPack repository, and the one for Arm servers would ruin its system image",
            )
            .hint("restore /etc/apt/sources.list.d/nvidia-l4t-apt-source.list for this board's L4T release"));
        }
        let Platform::Jetson { l4t } = self.machine.platform else {
            return Ok(());
        };
        let cudnn = l4t
            .and_then(|l4t| self.catalog.jetson.jetpack(l4t)?.cudnn_package.clone())
            .unwrap_or("nvidia-cudnn-dev".into());
        let names = ["nvidia-cuda-dev".to_owned()]
            .into_iter()
            .chain((!self.request.without_cudnn).then_some(cudnn));
        let transaction = Transaction {
            is_main: true,
            ..Transaction::of(self.missing(names))
        };
        self.install_packages(
            Scope::Toolkit,
            "Install CUDA and cuDNN from JetPack",
            "They are built for this board's driver.",
            transaction,
        );
        if let Some(cuda) = selection
            .cuda
            .or(self.machine.active_toolkit().map(|toolkit| toolkit.version))
        {
            self.activate(
                Scope::Toolkit,
                cuda,
                self.machine.toolkit(cuda).is_none(),
                Some(false),
            );
        }
        Ok(())
    }
}

/// The plan of `use X.Y`.
pub fn switch_to(catalog: &Catalog, machine: &Machine, typed: Version) -> Result<Plan> {
    let toolkit = machine
        .toolkits
        .iter()
        .rfind(|toolkit| toolkit.version.agrees_with(typed))
        .ok_or_else(|| {
            let installed = text::list(
                machine.toolkits.iter().map(|toolkit| toolkit.version),
                "and",
            );
            let others = if installed.is_empty() {
                installed
            } else {
                format!("this machine has {installed}; ")
            };
            let request = Request {
                cuda: Some(typed),
                ..Request::default()
            };
            let install = advice_to_run(catalog, machine, &request, &format!("--cuda {typed}"));
            Error::refused(format!("CUDA {typed} is not installed"))
                .hint(format!("{others}to install it, {install}"))
        })?;
    let (cuda, request) = (toolkit.version, Request::default());
    let mut planner = Planner::new(catalog, machine, &request, None)?;
    let has_archive = machine.has_cudnn_archive();
    planner.activate(
        Scope::Toolkit,
        cuda,
        false,
        toolkit.has_nvcc.then_some(has_archive),
    );

    let judge = Judge::new(catalog, machine, &request);
    let mut notes: Vec<String> = judge
        .verdict(Pairing { cuda, cudnn: None })
        .problems
        .iter()
        .map(|problem| text::sentence(&problem.to_string()))
        .collect();
    if let Some(cudnn) = machine
        .cudnn
        .first()
        .filter(|_| judge.installed_cudnn(cuda).next().is_none())
    {
        let built_for = cudnn
            .cuda_major
            .map_or("another toolkit".into(), |major| format!("CUDA {major}"));
        let request = Request {
            cuda: Some(cuda.into()),
            ..Request::default()
        };
        let swap = advice_to_run(catalog, machine, &request, &format!("--cuda {cuda}"));
        notes.push(format!(
            "The installed cuDNN {} is built for {built_for} and does not suit CUDA {cuda}. To swap it, {swap}.",
            cudnn.version
        ));
    }
    let plan = planner.finish()?;
    Ok(Plan {
        notes: [notes, plan.notes.clone()].concat(),
        ..plan
    })
}
