//! NVIDIA's products, and the one rule that says which of them a package is part of.

use serde::{Deserialize, Serialize};

use crate::base::patterns::Patterns;
use crate::catalog::{Catalog, Component, Condition, Cuda, Manager, Placeholders, Role, Version};

/// What the names of a toolkit's packages start with.
pub const TOOLKIT_FAMILIES: [&str; 7] = [
    "cuda-",
    "cccl",
    "gds-tools",
    "libcu",
    "libnpp",
    "libnv",
    "nvidia-gds",
];
/// These packages share a toolkit's start and ending, but follow the versions of cuDNN or of the driver.
const NOT_OF_A_TOOLKIT: [&str; 3] = ["cuda-compat", "libcudnn", "libnvidia"];
const FABRIC_MANAGER: [&str; 2] = ["nvidia-fabric*", "libnvidia-nscq*"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Product {
    Driver,
    Toolkit(Cuda),
    /// By its major, since two of those can be installed side by side.
    Cudnn(u32),
    /// By its name in the catalog.
    Component(String),
}

impl Product {
    pub fn of(component: &Component) -> Self {
        Self::Component(component.name.clone())
    }

    pub fn of_release(library: &Component, release: Version) -> Self {
        match library.role() {
            Some(Role::Cudnn) => Self::Cudnn(release.major()),
            _ => Self::of(library),
        }
    }

    /// The product's name in JSON.
    pub fn id(&self) -> &str {
        match self {
            Self::Driver => "driver",
            Self::Toolkit(_) => "cuda",
            Self::Cudnn(_) => "cudnn",
            Self::Component(name) => name,
        }
    }

    pub fn role(&self, catalog: &Catalog) -> Option<Role> {
        self.component(catalog)?.role()
    }

    /// The catalog's entry for a component.
    pub fn component<'c>(&self, catalog: &'c Catalog) -> Option<&'c Component> {
        let Self::Component(name) = self else {
            return None;
        };
        catalog
            .additions()
            .find(|component| component.name == *name)
    }
}

/// The toolkit that a name such as `libcublas-dev-12-6` or `cuda-toolkit-12-6-config-common` is of.
pub fn toolkit_named_by(package: &str) -> Option<Cuda> {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| package.starts_with(start));
    if !starts_with_any(&TOOLKIT_FAMILIES) || starts_with_any(&NOT_OF_A_TOOLKIT) {
        return None;
    }
    let mut parts = package.trim_end_matches("-config-common").rsplit('-');
    let minor = parts.next()?.parse().ok()?;
    let major = parts.next()?.parse().ok()?;
    Some(Cuda { major, minor })
}

/// The major in a name such as `libcudnn9-dev-cuda-12`. NVIDIA's meta package `cudnn` has it only in its version.
fn cudnn_named_by(package: &str, version: &str) -> Option<u32> {
    let rest = package.trim_start_matches("lib").strip_prefix("cudnn")?;
    let number = if rest.is_empty() { version } else { rest };
    Version::leading(number).map(Version::major)
}

/// Sorts packages into products. It is made once, for thousands of names.
pub struct Products<'a> {
    is_of_driver: Box<dyn Fn(&str) -> bool + 'a>,
    components: Vec<(Product, Patterns)>,
    lookalikes: &'a [String],
}

impl<'a> Products<'a> {
    /// `develop` is the manager's word for a package of headers. `lookalikes` are part of nothing.
    pub fn new(
        catalog: &'a Catalog,
        manager: Manager,
        develop: &str,
        lookalikes: &'a [String],
    ) -> Self {
        let any_toolkit = Placeholders::of_any_toolkit(develop).and_release("*", "*");
        let patterns_of = |component: &Component| match component.role() {
            Some(Role::FabricManager) => Patterns::new(&FABRIC_MANAGER),
            // The mode is on or off, and its package is the driver's.
            Some(Role::Persistence) => Patterns::new(&[""; 0]),
            _ => {
                let names = component.packages(manager, &Condition::OF_PROFILES);
                let names = names.into_iter().chain(&component.hold);
                Patterns::new(&Vec::from_iter(names.map(|name| any_toolkit.fill(name))))
            }
        };
        let components = catalog.additions();
        Self {
            is_of_driver: Box::new(catalog.driver_packages.matcher(catalog.format_of(manager))),
            components: components
                .map(|component| (Product::of(component), patterns_of(component)))
                .collect(),
            lookalikes,
        }
    }

    pub fn part_of(&self, package: &str, version: &str) -> Option<Product> {
        let mut components = self.components.iter();
        if let Some((product, _)) = components.find(|(_, patterns)| patterns.matches(package)) {
            return Some(product.clone());
        }
        if let Some(cuda) = toolkit_named_by(package) {
            let is_lookalike = self.lookalikes.iter().any(|name| name == package);
            return (!is_lookalike).then_some(Product::Toolkit(cuda));
        }
        let cudnn = cudnn_named_by(package, version).map(Product::Cudnn);
        cudnn.or_else(|| (self.is_of_driver)(package).then_some(Product::Driver))
    }
}
