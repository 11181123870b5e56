//! Whether one pairing fits, and why. Every command that judges a pairing asks here.

use crate::base::text;
use crate::catalog::{Catalog, Cuda, CudnnSeries, Generation, Toolkit, Version, gpus};
use crate::machine::{Gpu, Machine, Pairing, Platform, Profile, Request};

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub problems: Vec<Problem>,
    pub caveats: Vec<String>,
}

impl Verdict {
    pub fn fits(&self) -> bool {
        self.problems.is_empty()
    }

    pub fn reject(&mut self, reason: String, hint: Option<&'static str>) {
        if self.problems.iter().all(|problem| problem.reason != reason) {
            self.problems.push(Problem { reason, hint });
        }
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub reason: String,
    pub hint: Option<&'static str>,
}

/// The facts that pairings are judged against.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub catalog: &'a Catalog,
    pub machine: &'a Machine,
    pub request: &'a Request,
    /// The driver that the pairing must live with: a full version, or only a branch.
    pub driver: Option<Version>,
}

impl Judge<'_> {
    pub fn verdict(&self, pairing: Pairing) -> Verdict {
        let mut verdict = Verdict::default();
        let Some(toolkit) = self.catalog.toolkit(pairing.cuda) else {
            verdict.reject(format!("CUDA {} is not in the catalog", pairing.cuda), None);
            return verdict;
        };
        let cudnn = pairing
            .cudnn
            .and_then(|version| Some((version, self.catalog.cudnn_series(version)?)));
        for gpu in &self.machine.gpus {
            self.judge_gpu(gpu, toolkit, cudnn, &mut verdict);
        }
        match (cudnn, pairing.cudnn) {
            (Some((version, series)), _) => {
                self.judge_build(toolkit, version, series, &mut verdict)
            }
            (None, Some(version)) => {
                verdict.reject(format!("cuDNN {version} is not in the catalog"), None)
            }
            (None, None) => {}
        }
        self.judge_system(toolkit, cudnn, &mut verdict);
        self.judge_driver(toolkit, &mut verdict);
        verdict
    }

    pub fn fits(&self, pairing: Pairing) -> bool {
        self.verdict(pairing).fits()
    }

    pub fn generations(&self) -> impl Iterator<Item = &Generation> {
        self.machine
            .capabilities()
            .into_iter()
            .filter_map(|capability| self.catalog.generation(capability))
    }

    /// WSL reports the Windows driver, which is numbered differently.
    pub fn uses_windows_driver(&self) -> bool {
        self.machine.system.is_windows || self.machine.platform == Platform::Wsl2
    }

    /// The oldest driver that runs this CUDA on these GPUs and this system, and what asks for it.
    pub fn minimum_driver(&self, cuda: Cuda, on_windows: bool) -> Option<(Version, String)> {
        let major = self.catalog.cuda_major(cuda)?;
        let for_gpus = self.generations().filter_map(|generation| {
            Some((
                generation
                    .min_windows_driver
                    .filter(|_| on_windows)
                    .or(generation.min_driver)?,
                generation.name.clone(),
            ))
        });
        let release = self
            .machine
            .system
            .version
            .filter(|version| version.parts() > 1)
            .map(|version| version.truncated(2));
        let for_system = self
            .machine
            .known_repository(self.catalog)
            .zip(release.filter(|_| !on_windows))
            .and_then(|(repository, release)| repository.min_driver.get(&release));
        let for_cuda = (
            if on_windows {
                major.windows_driver
            } else {
                major.driver
            },
            format!("CUDA {}", cuda.major),
        );
        for_gpus
            .chain(for_system.map(|driver| (*driver, self.machine.system.name.clone())))
            .chain([for_cuda])
            .max_by_key(|(driver, _)| *driver)
    }

    fn judge_gpu(
        &self,
        gpu: &Gpu,
        toolkit: &Toolkit,
        cudnn: Option<(Version, &CudnnSeries)>,
        verdict: &mut Verdict,
    ) {
        let Some((capability, generation)) = gpu
            .compute_capability
            .and_then(|capability| Some((capability, self.catalog.generation(capability)?)))
        else {
            let (reason, hint) = match gpu.compute_capability {
                Some(capability) => (
                    format!("no known CUDA release supports compute capability {capability}"),
                    "a newer cuda-wizard or `--catalog` may know it",
                ),
                None => (
                    format!("the compute capability of {} is not known", gpu.name),
                    "name its compute capability with --gpu; NVIDIA lists it at developer.nvidia.com/cuda-gpus",
                ),
            };
            return verdict.reject(reason, Some(hint));
        };
        let (name, cuda) = (
            format!("{} ({capability})", generation.name),
            toolkit.version,
        );
        let first_toolkit = self
            .catalog
            .toolkits
            .iter()
            .find(|toolkit| toolkit.capabilities.contains(capability))
            .map(|toolkit| toolkit.version);
        match generation.min_cuda.or(first_toolkit) {
            None => verdict.reject(
                format!("{name} is too old for CUDA 11 or later"),
                Some("this GPU needs a CUDA that NVIDIA's repositories no longer carry"),
            ),
            Some(first) if cuda < first => {
                verdict.reject(format!("{name} needs CUDA {first} or later"), None)
            }
            _ if capability < toolkit.capabilities.0 => {
                verdict.reject(format!("CUDA {} dropped {name}", cuda.major), None)
            }
            _ => {}
        }
        if self.machine.platform == Platform::Wsl2 && !generation.runs_in_wsl {
            verdict.reject(
                format!("WSL does not support {name}"),
                Some("use Linux or Windows directly for this GPU"),
            );
        }
        let Some((version, series)) = cudnn else {
            return;
        };
        if capability < series.min_capability {
            let last = self
                .catalog
                .cudnn
                .iter()
                .rfind(|series| series.min_capability <= capability)
                .and_then(|series| series.versions.last());
            let limit = last
                .map(|last| format!("; the last for it is {}", last.truncated(3)))
                .unwrap_or_default();
            verdict.reject(
                format!(
                    "cuDNN {} has no code for {name}{limit}",
                    version.truncated(2)
                ),
                None,
            );
        } else if let Some(first) = generation.min_cudnn.filter(|first| version < *first) {
            verdict.reject(format!("{name} needs cuDNN {first} or later"), None);
        }
    }

    fn judge_build(
        &self,
        toolkit: &Toolkit,
        version: Version,
        series: &CudnnSeries,
        verdict: &mut Verdict,
    ) {
        let cuda = toolkit.version;
        if !series.cuda.contains(&cuda.major) {
            return verdict.reject(
                format!(
                    "cuDNN {} is built for CUDA {}, not {}",
                    version.truncated(3),
                    text::list(&series.cuda, "and"),
                    cuda.major
                ),
                None,
            );
        }
        // The toolkits with a cuDNN of their own are those that the later builds link with only dynamically.
        if toolkit.default_cudnn.is_some() {
            let needed = self
                .catalog
                .toolkits
                .iter()
                .find(|later| later.version > cuda && later.default_cudnn.is_none());
            let limit = format!(
                "static cuDNN for CUDA {}.x needs CUDA {}",
                cuda.major,
                needed.map_or(cuda, |later| later.version)
            );
            match self.request.with_static {
                true => verdict.reject(limit, None),
                false => verdict
                    .caveats
                    .push(format!("Dynamic linking only: {limit}.")),
            }
        }
        if let Some(gcc) = self
            .machine
            .system
            .gcc
            .filter(|gcc| self.request.with_static && *gcc < self.catalog.static_from_gcc)
        {
            verdict.reject(
                format!(
                    "static linking needs GCC {} or later, and the default is {gcc}",
                    self.catalog.static_from_gcc
                ),
                None,
            );
        }
        if cuda < self.catalog.runtime_compilation_from {
            verdict.caveats.push(format!(
                "cuDNN's run-time compilation (fusion engines, RNNs) needs CUDA {} or later.",
                self.catalog.runtime_compilation_from
            ));
        }
        if let Some(built) = series
            .built_with
            .iter()
            .find(|built| built.major == cuda.major && **built < cuda)
        {
            verdict.caveats.push(format!(
                "cuDNN {} lists CUDA up to {built}; later {}.x relies on minor-version compatibility.",
                version.truncated(3),
                cuda.major
            ));
        }
        if !series.packaged {
            verdict.caveats.push(format!(
                "cuDNN {} has not been seen as an apt or dnf package.",
                version.truncated(3)
            ));
        }
    }

    fn judge_system(
        &self,
        toolkit: &Toolkit,
        cudnn: Option<(Version, &CudnnSeries)>,
        verdict: &mut Verdict,
    ) {
        let (machine, cuda) = (self.machine, toolkit.version);
        if self.request.prefix.is_some() {
            if toolkit.archives.is_none() {
                verdict.reject(
                    format!("the catalog lists no archives of CUDA {cuda}"),
                    None,
                );
            }
        } else if let Some(repository) = machine
            .known_repository(self.catalog)
            .filter(|_| !machine.platform.is_jetson())
        {
            if !repository.toolkits.contains(cuda) && machine.toolkit(cuda).is_none() {
                let (first, last) = (repository.toolkits.0, repository.toolkits.1);
                verdict.reject(
                    format!(
                        "NVIDIA's repository for {} has CUDA {first} to {last}, not {cuda}",
                        repository.system()
                    ),
                    None,
                );
            }
            // A repository with no cuDNN at all takes any release from the archives.
            if let Some(((version, series), span)) = cudnn.zip(repository.cudnn)
                && series.packaged
                && !span.contains(version)
                && !machine
                    .cudnn
                    .iter()
                    .any(|installed| installed.version == version)
            {
                verdict.reject(
                    format!(
                        "NVIDIA's repository for {} has no cuDNN {}",
                        repository.system(),
                        version.truncated(3)
                    ),
                    None,
                );
            }
        }
        if let Some((glibc, limit)) = machine.system.glibc.zip(toolkit.glibc_below)
            && glibc >= limit
            && self.request.profile != Profile::Runtime
        {
            verdict.reject(
                format!("the headers of CUDA {cuda} clash with glibc {glibc}"),
                Some("that toolkit can still compile in a container of an older system"),
            );
        }
    }

    fn judge_driver(&self, toolkit: &Toolkit, verdict: &mut Verdict) {
        // Its driver is numbered apart from all others.
        if let Platform::Jetson { l4t } = self.machine.platform {
            let jetpack = l4t.and_then(|l4t| self.catalog.jetson.jetpack(l4t));
            let has = jetpack.map(|jetpack| {
                format!(
                    ": {}",
                    Pairing {
                        cuda: jetpack.cuda,
                        cudnn: jetpack.cudnn
                    }
                )
            });
            return verdict.caveats.push(format!(
                "On Jetson only what JetPack holds is installed{}.",
                has.unwrap_or_default()
            ));
        }
        let Some((driver, (minimum, asker))) = self
            .driver
            .zip(self.minimum_driver(toolkit.version, self.uses_windows_driver()))
        else {
            return;
        };
        if driver < minimum && !driver.agrees_with(minimum) {
            let hint = self.machine.platform.driver_supplier();
            verdict.reject(
                format!("{asker} needs driver {minimum} or later, not {driver}"),
                hint,
            );
        } else if driver.major() < toolkit.driver.major() {
            verdict.caveats.push(format!(
                "Driver {driver} runs CUDA {} by minor-version compatibility: it cannot compile that toolkit's PTX, so build for the GPU's own architecture.",
                toolkit.version
            ));
        }
        for gpu in self
            .machine
            .gpus
            .chunk_by(|a, b| a.pci_id == b.pci_id)
            .map(|alike| &alike[0])
        {
            let id = gpu
                .pci_id
                .as_deref()
                .and_then(|id| id.strip_prefix("10de:"))
                .filter(|_| !self.uses_windows_driver());
            verdict
                .caveats
                .extend(id.and_then(|id| gpus::first_listed_after(id, driver)).map(
                |first| {
                    format!(
                        "Driver {driver} may not know the {}: NVIDIA lists it from {first}.",
                        gpu.name
                    )
                },
            ));
        }
    }
}
