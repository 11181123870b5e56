//! One release of a library, such as cuDNN: each of its packages at one exact version, and held there.

use wildmatch::WildMatch;

use super::{components, syntax};
use crate::catalog::{Component, Condition, Cuda, Placeholders, Version};
use crate::machine::{Machine, Product, names};
use crate::steps::{HoldSteps, Package, Target, Transaction, VersionHold};

/// Adds what differs from `release` to `transaction`, and returns the steps that hold it.
pub fn add(
    target: &Target,
    library: &Component,
    cuda: Cuda,
    release: Version,
    transaction: &mut Transaction,
) -> HoldSteps {
    let hold = PackagedRelease::of(target, library, cuda, release).hold();
    add_differences(transaction, target.machine, &hold);
    syntax(target).hold_version(target, &hold, transaction)
}

/// A release as it is packaged for one CUDA.
struct PackagedRelease<'a> {
    target: &'a Target<'a>,
    library: &'a Component,
    cuda: Cuda,
    release: Version,
    /// The CUDA that its packages' version names. Without one, their names end in it.
    built_with: Option<Cuda>,
    has_headers_package: bool,
}

impl<'a> PackagedRelease<'a> {
    fn of(target: &'a Target, library: &'a Component, cuda: Cuda, release: Version) -> Self {
        let series = target.catalog.series_of(library, release);
        let mut toolkits = series.iter().flat_map(|series| &series.built_with);
        Self {
            target,
            library,
            cuda,
            release,
            built_with: toolkits.find(|built| built.major == cuda.major).copied(),
            has_headers_package: series.is_some_and(|series| series.headers_package),
        }
    }

    fn hold(&self) -> VersionHold<'a> {
        let version = self.version();
        let templates =
            components::templates(self.target, self.library, &self.conditions(&version));
        VersionHold {
            library: self.library,
            version: self.release,
            patterns: self
                .library
                .hold
                .iter()
                .map(|template| self.name(template))
                .collect(),
            packages: templates
                .into_iter()
                .map(|template| Package::at(self.name(template), &version))
                .collect(),
        }
    }

    fn name(&self, template: &str) -> String {
        let flavour = match self.built_with {
            Some(_) => String::new(),
            None => names::flavour(self.cuda),
        };
        self.placeholders(&flavour).fill(template)
    }

    fn placeholders(&self, flavour: &str) -> Placeholders {
        components::placeholders(self.target, self.cuda).and_release(self.release.major(), flavour)
    }

    /// An installed copy keeps its own revision.
    fn version(&self) -> String {
        let (release, major) = (self.release, self.cuda.major);
        let templates = components::templates(self.target, self.library, &[]);
        let installed = templates.first().and_then(|template| {
            let (name, version) = self
                .target
                .machine
                .packages
                .get_key_value(&self.name(template))?;
            let is_for_this_cuda =
                names::built_for_major(name, version).is_none_or(|built| built == major);
            (is_for_this_cuda && Version::leading(version) == Some(release)).then_some(version)
        });
        match (installed, self.built_with) {
            (Some(version), _) => version.clone(),
            (None, Some(built)) => format!(
                "{release}-1{}{built}",
                syntax(self.target).conventions().built_with
            ),
            (None, None) => format!("{release}-1"),
        }
    }

    /// A part that is there already moves with the rest, whatever the profile.
    fn conditions(&self, version: &str) -> Vec<Condition> {
        let request = self.target.request;
        // Where the names have no flavour, as with cuDNN 8, the static libraries come with the headers.
        let with_static =
            (request.with_static || self.has_part(Condition::Static)) && self.built_with.is_none();
        let with_headers = request.profile.has_compiler()
            || request.with_static
            || with_static
            || self.has_part(Condition::Headers);
        let is_split = self.target.index.map_or(self.has_headers_package, |index| {
            let mut templates = self.library.packages_for(Condition::SplitHeaders);
            templates
                .any(|template| index.has_version(&self.name(template), |listed| listed == version))
        });
        let all = [
            (with_headers, Condition::Headers),
            (with_headers && is_split, Condition::SplitHeaders),
            (with_static, Condition::Static),
            (request.with_samples, Condition::Samples),
        ];
        all.into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, condition)| condition)
            .collect()
    }

    /// Whether the machine has a package that `condition` brings, for any CUDA.
    fn has_part(&self, condition: Condition) -> bool {
        let product = Product::of_release(self.library, self.release);
        self.library.packages_for(condition).any(|template| {
            let pattern = WildMatch::new(&self.placeholders("*").fill(template));
            self.target
                .inventory
                .packages_of(&product)
                .any(|(name, _)| pattern.matches(name))
        })
    }
}

/// The parts of another release that have no successor are removed.
fn add_differences(transaction: &mut Transaction, machine: &Machine, hold: &VersionHold) {
    let differs =
        |package: &&Package| machine.packages.get(&package.name) != package.version.as_ref();
    transaction
        .install
        .extend(hold.packages.iter().filter(differs).cloned());
    if !hold
        .packages
        .first()
        .is_some_and(|library| differs(&library))
    {
        return;
    }
    let is_covered = hold.matcher();
    for old in machine
        .packages
        .keys()
        .filter(|name| is_covered(name) && !name.ends_with("samples"))
    {
        transaction.may_downgrade = true;
        if hold.packages.iter().all(|package| package.name != *old) {
            transaction.remove.push(old.clone());
        }
    }
}
