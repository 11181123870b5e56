//! What is known about NVIDIA's releases: `assets/catalog/` and the GPU tables, typed.

mod component;
mod distribution;
mod framework;
mod goal;
pub mod gpus;
mod known_error;
mod placeholders;
mod reference;
mod release;
mod repository;
mod validate;
mod version;

use std::collections::{BTreeMap, BTreeSet};

pub use component::{Component, Condition, OwnSource, Role};
pub use distribution::{
    Distribution, KnownSystem, Manager, OtherSystem, PackageFormat, SignedDriver,
};
pub use framework::{Build, Framework};
pub use goal::{Goal, Part};
pub use known_error::KnownError;
pub use placeholders::{DriverEdition, Placeholders};
pub use reference::{FirstRelease, Jetson, Reference, TestedSystem};
pub use release::{
    ArchiveComponents, Branch, CudaMajor, Generation, Modules, Recommendation, ReleaseSeries,
    Toolkit,
};
pub use repository::{DriverPackages, Repository};
use serde::Deserialize;
pub use version::{Capability, Cuda, Span, Version};

use crate::base::error::{Exit, Result};
use crate::base::format::Format;
use crate::base::openpgp::Pin;

/// One TOML document, so the files with keys outside any table come first.
const BUILT_IN: &str = concat!(
    include_str!("../../assets/catalog/toolkits.toml"),
    "\n",
    include_str!("../../assets/catalog/gpus.toml"),
    "\n",
    include_str!("../../assets/catalog/drivers.toml"),
    "\n",
    include_str!("../../assets/catalog/archives.toml"),
    "\n",
    include_str!("../../assets/catalog/cudnn.toml"),
    "\n",
    include_str!("../../assets/catalog/keys.toml"),
    "\n",
    include_str!("../../assets/catalog/repositories.toml"),
    "\n",
    include_str!("../../assets/catalog/distributions.toml"),
    "\n",
    include_str!("../../assets/catalog/components.toml"),
    "\n",
    include_str!("../../assets/catalog/jetson.toml"),
    "\n",
    include_str!("../../assets/catalog/reference.toml"),
    "\n",
    include_str!("../../assets/catalog/systems.toml"),
    "\n",
    include_str!("../../assets/catalog/parts.toml"),
    "\n",
    include_str!("../../assets/catalog/goals.toml"),
    "\n",
    include_str!("../../assets/catalog/frameworks.toml")
);
/// Only `explain` and its like need these, so no other command spends time on reading them.
const BUILT_IN_ERRORS: &str = include_str!("../../assets/catalog/errors.toml");
const NAME: &str = "the catalog";
const FORMAT: Format = Format {
    key: "format",
    newest: 1,
    exit: Exit::Usage,
    remedy: "start from the output of `cuda-wizard catalog`, or leave out `--catalog`",
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalog {
    #[serde(rename = "format")]
    _format: u32,
    pub server: String,
    pub recommendations: Vec<Recommendation>,
    pub cuda_majors: Vec<CudaMajor>,
    pub toolkits: Vec<Toolkit>,
    pub runtime_compilation_from: Cuda,
    pub static_from_gcc: u32,
    pub generations: Vec<Generation>,
    pub branches: Vec<Branch>,
    pub driver_packages: DriverPackages,
    pub archive_components: ArchiveComponents,
    pub cudnn: Vec<ReleaseSeries>,
    pub keys: BTreeMap<String, Pin>,
    /// SHA-256 of archive manifests, by file such as `cuda/redistrib_12.6.3.json`.
    #[serde(default)]
    pub manifests: BTreeMap<String, String>,
    pub repositories: Vec<Repository>,
    #[serde(default)]
    pub distributions: Vec<Distribution>,
    #[serde(default)]
    pub components: Vec<Component>,
    pub jetson: Jetson,
    pub reference: Reference,
    pub frameworks: Vec<Framework>,
    #[serde(default)]
    pub goals: Vec<Goal>,
    #[serde(default)]
    pub parts: Vec<Part>,
    #[serde(default)]
    other_systems: Vec<OtherSystem>,
    /// Stands in on one of `other_systems`. It offers nothing.
    #[serde(skip)]
    pub no_repository: Repository,
    #[serde(default)]
    errors: Vec<KnownError>,
    /// The user's own catalog as it was read, to hand on to the privileged process.
    #[serde(skip)]
    pub custom_text: Option<String>,
}

impl Catalog {
    /// The user's catalog if there is one, else the built-in one.
    pub fn load(custom_text: Option<String>) -> Result<Self> {
        let broken = |cause: String| FORMAT.invalid(NAME, cause);
        let text = custom_text.as_deref().unwrap_or(BUILT_IN);
        // A syntax error is left to the typed reading below, which names its line.
        if let Some(Ok(table)) = custom_text.as_deref().map(str::parse::<toml::Table>) {
            let number = table.get(FORMAT.key).and_then(toml::Value::as_integer);
            FORMAT.accept(NAME, number.and_then(|number| number.try_into().ok()))?;
        }
        let mut catalog: Self = toml::from_str(text).map_err(|error| {
            let line = error.span().map_or(1, |span| {
                1 + text
                    .bytes()
                    .take(span.start)
                    .filter(|byte| *byte == b'\n')
                    .count()
            });
            broken(format!("line {line}: {}", error.message()))
        })?;
        if custom_text.is_some() {
            catalog.complete_from_built_in()?;
        }
        catalog.link_repositories().map_err(broken)?;
        // The tests check the built-in one, by giving it back as a user's.
        if custom_text.is_some() {
            validate::check(&catalog).map_err(broken)?;
        }
        catalog.toolkits.sort_by_key(|toolkit| toolkit.version);
        catalog.branches.sort_by_key(|branch| branch.number);
        let of_libraries = catalog
            .components
            .iter_mut()
            .map(|library| &mut library.releases);
        for releases in of_libraries.chain([&mut catalog.cudnn]) {
            releases
                .iter_mut()
                .for_each(|series| series.versions.sort());
            releases.sort_by_key(|series| series.versions.first().copied());
        }
        catalog.custom_text = custom_text;
        Ok(catalog)
    }

    /// A catalog that an earlier release printed lacks the subjects that were added since.
    fn complete_from_built_in(&mut self) -> Result<()> {
        let built_in = Self::load(None)?;
        fill_if_empty(&mut self.distributions, built_in.distributions);
        fill_if_empty(&mut self.parts, built_in.parts);
        fill_if_empty(&mut self.other_systems, built_in.other_systems);
        if !self.goals.is_empty() && !self.components.is_empty() {
            return Ok(());
        }

        fill_if_empty(&mut self.goals, built_in.goals);
        for component in built_in.components {
            if let Some(source) = &component.source
                && let Some(pin) = built_in.keys.get(&source.key)
            {
                self.keys.entry(source.key.clone()).or_insert(pin.clone());
            }
            match self
                .components
                .iter_mut()
                .find(|own| own.name == component.name)
            {
                Some(own) => own.optional |= component.optional && own.role().is_some(),
                None => self.components.push(component),
            }
        }
        Ok(())
    }

    fn link_repositories(&mut self) -> Result<(), String> {
        for repository in &mut self.repositories {
            let family = &repository.family;
            let distribution = self
                .distributions
                .iter()
                .find(|distribution| distribution.family == *family);
            repository.distribution = distribution
                .cloned()
                .ok_or_else(|| format!("`distributions` has no family `{family}`"))?;
        }
        Ok(())
    }

    pub fn format_of(&self, manager: Manager) -> PackageFormat {
        let user = self
            .distributions
            .iter()
            .find(|distribution| distribution.manager == manager);
        user.map(|distribution| distribution.format)
            .unwrap_or_default()
    }

    /// Every package manager that any entry names.
    pub fn managers(&self) -> impl Iterator<Item = Manager> {
        let of_components = self
            .components
            .iter()
            .flat_map(|component| &component.packages);
        let of_goals = self.goals.iter().flat_map(|goal| &goal.packages);
        let of_packages = of_components
            .chain(of_goals)
            .filter_map(|template| template.with);
        self.distributions
            .iter()
            .map(|distribution| distribution.manager)
            .chain(of_packages)
    }

    pub fn known_system(&self, id: &str) -> Option<&KnownSystem> {
        self.distributions
            .iter()
            .flat_map(|distribution| &distribution.systems)
            .find(|system| system.id == id)
    }

    pub fn repository_of(
        &self,
        distribution: &Distribution,
        release: Version,
    ) -> Option<&Repository> {
        self.repositories.iter().find(|repository| {
            repository.family == distribution.family && repository.release.agrees_with(release)
        })
    }

    pub fn component(&self, role: Role) -> &Component {
        self.components
            .iter()
            .find(|component| component.role() == Some(role))
            .unwrap_or(&component::EMPTY)
    }

    pub fn text(&self) -> String {
        self.custom_text
            .clone()
            .unwrap_or_else(|| format!("{BUILT_IN}\n{BUILT_IN_ERRORS}"))
    }

    /// A catalog with none of its own has the built-in ones.
    pub fn known_errors(&self) -> Vec<KnownError> {
        if !self.errors.is_empty() {
            return self.errors.clone();
        }
        toml::from_str(BUILT_IN_ERRORS)
            .map_or(Vec::new(), |known: known_error::KnownErrors| known.errors)
    }

    /// The key of EPEL for a major release of RHEL. A catalog from before these were pinned gets the built-in one.
    pub fn epel_pin(&self, major: u32) -> Option<Pin> {
        let name = format!("EPEL-{major}");
        self.keys
            .get(&name)
            .cloned()
            .or_else(|| Self::load(None).ok()?.keys.remove(&name))
    }

    pub fn framework(&self, name: &str) -> Option<&Framework> {
        self.frameworks
            .iter()
            .find(|framework| framework.name == name)
    }

    pub fn goal(&self, name: &str) -> Option<&Goal> {
        self.goals.iter().find(|goal| goal.name == name)
    }

    pub fn other_system(&self, id: &str, release: Option<Version>) -> Option<&OtherSystem> {
        self.other_systems
            .iter()
            .find(|system| system.ids.iter().any(|listed| listed == id) && release >= system.from)
    }

    pub fn optional_components(&self) -> impl Iterator<Item = &Component> + Clone {
        self.components
            .iter()
            .filter(|component| component.optional)
    }

    /// The components that are only data: the planner has no rules of their own for them.
    pub fn libraries(&self) -> impl Iterator<Item = &Component> {
        self.components
            .iter()
            .filter(|component| component.role().is_none())
    }

    /// Those that `status` lists and `verify` checks by name: all but the toolkit and what is part of cuDNN.
    pub fn additions(&self) -> impl Iterator<Item = &Component> {
        self.components
            .iter()
            .filter(|component| component.optional || component.role().is_none())
    }

    /// The named parts with all that they need, in the catalog's order.
    pub fn parts_with_needs(&self, names: &[String]) -> Vec<&Part> {
        let mut wanted: BTreeSet<&String> = names.iter().collect();
        loop {
            let parts: Vec<&Part> = self
                .parts
                .iter()
                .filter(|part| wanted.contains(&part.name))
                .collect();
            let before = wanted.len();
            wanted.extend(parts.iter().flat_map(|part| &part.needs));
            if wanted.len() == before {
                return parts;
            }
        }
    }

    pub fn toolkit(&self, cuda: Cuda) -> Option<&Toolkit> {
        self.toolkits.iter().find(|toolkit| toolkit.version == cuda)
    }

    pub fn cuda_major(&self, cuda: Cuda) -> Option<&CudaMajor> {
        self.cuda_majors
            .iter()
            .find(|entry| entry.major == cuda.major)
    }

    pub fn generation(&self, capability: Capability) -> Option<&Generation> {
        self.generations
            .iter()
            .find(|generation| generation.capabilities.contains(&capability))
    }

    pub fn branch(&self, number: u32) -> Option<&Branch> {
        self.branches.iter().find(|branch| branch.number == number)
    }

    pub fn repository(&self, directory: &str) -> Option<&Repository> {
        self.repositories
            .iter()
            .find(|repository| repository.directory == directory)
    }

    /// Every cuDNN release, oldest first.
    pub fn cudnn_versions(&self) -> impl DoubleEndedIterator<Item = Version> {
        self.cudnn
            .iter()
            .flat_map(|series| series.versions.iter().copied())
    }

    /// Oldest first. cuDNN's have a key of their own, since toolkits and frameworks refer to them.
    pub fn releases_of<'a>(&'a self, library: &'a Component) -> &'a [ReleaseSeries] {
        match library.role() {
            Some(Role::Cudnn) => &self.cudnn,
            _ => &library.releases,
        }
    }

    /// The limits of any release of a library, including an installed one that is not listed.
    pub fn series_of<'a>(
        &'a self,
        library: &'a Component,
        version: Version,
    ) -> Option<&'a ReleaseSeries> {
        let starts_by =
            |first: &Version| first.truncated(2) <= version && first.major() == version.major();
        self.releases_of(library)
            .iter()
            .rfind(|series| series.versions.first().is_some_and(starts_by))
    }

    pub fn cudnn_series(&self, version: Version) -> Option<&ReleaseSeries> {
        self.series_of(self.component(Role::Cudnn), version)
    }
}

fn fill_if_empty<T>(own: &mut Vec<T>, built_in: Vec<T>) {
    if own.is_empty() {
        *own = built_in;
    }
}
