//! What a machine has of NVIDIA's, product by product, and what differs between two such readings.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ArchiveContents, Holder, InstalledToolkit, Machine, Origin, Product, Setup, Wishes};
use crate::base::text;
use crate::catalog::{Modules, Version};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    /// In the order of their products.
    pub installs: Vec<Install>,
    pub active: Option<InstalledToolkit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Install {
    pub product: Product,
    /// Such as `CUDA` or `NCCL`.
    pub title: String,
    /// Such as `12.6.1` or `9.5.0 for CUDA 12`. A mode that is only switched on has none.
    pub version: String,
    pub form: Form,
    /// With their versions.
    pub packages: BTreeMap<String, String>,
    /// What an upgrade of the system would really leave alone.
    pub hold: Option<Hold>,
    pub own_hold: OwnHold,
    /// The packages that the owner has marked as held, or their lines of the lock list. An install may release those.
    pub marks_of_owner: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Driver {
        origin: Origin,
        modules: Option<Modules>,
    },
    Packages,
    /// Unpacked by the wizard.
    Archives(ArchiveContents),
    /// From a runfile, or copied there.
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub keeps: Keeps,
    pub holder: Holder,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keeps {
    Release,
    Branch(u32),
    /// A library's builds for one CUDA.
    Build,
    /// Only these parts of a toolkit.
    Packages(Vec<String>),
}

/// The wizard's own share of a hold, as it has to be written to bring it back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnHold {
    /// The version that was asked for by all its numbers.
    pub exact: Option<Version>,
    /// The text of apt's preferences.
    pub pin: Option<String>,
    pub locks: Vec<String>,
}

/// One product before and after. `None` is not installed.
pub struct Difference<'a> {
    pub product: &'a Product,
    pub from: Option<&'a Install>,
    pub to: Option<&'a Install>,
}

impl Inventory {
    pub fn get(&self, product: &Product) -> Option<&Install> {
        let mut installs = self.installs.iter();
        installs.find(|install| install.product == *product)
    }

    /// The product's installed packages, with their versions.
    pub fn packages_of(
        &self,
        product: &Product,
    ) -> impl Iterator<Item = (&String, &String)> + Clone + use<'_> {
        self.get(product)
            .into_iter()
            .flat_map(|install| &install.packages)
    }

    pub fn active_home(&self) -> Option<&str> {
        self.active.as_ref().map(|toolkit| toolkit.home.as_str())
    }

    /// For after a removal: what is gone is no longer wished for. A goal stays until it is forgotten by name.
    pub fn remaining(&self, mut wishes: Wishes) -> Wishes {
        let has = |product: Product| self.get(&product).is_some();
        wishes
            .components
            .retain(|name| has(Product::Component(name.clone())));
        wishes.cuda = wishes.cuda.filter(|cuda| has(Product::Toolkit(*cuda)));
        wishes.cudnn = wishes
            .cudnn
            .filter(|cudnn| has(Product::Cudnn(cudnn.major())));
        wishes.driver_branch = wishes.driver_branch.filter(|_| has(Product::Driver));
        wishes.extent = wishes
            .extent
            .filter(|extent| has(Product::Toolkit(extent.cuda)));
        wishes.only_for_goals.retain(|product| has(product.clone()));
        wishes
    }

    pub fn differences_to<'a>(&'a self, later: &'a Self) -> Vec<Difference<'a>> {
        let installs = self.installs.iter().chain(&later.installs);
        let products: BTreeSet<&Product> = installs.map(|install| &install.product).collect();
        let changes = products.into_iter().map(|product| Difference {
            product,
            from: self.get(product),
            to: later.get(product),
        });
        changes
            .filter(|change| change.moves_files() || change.moves_hold())
            .collect()
    }
}

impl Install {
    /// Such as `driver on branch 580`.
    pub fn describe_hold(&self) -> Option<String> {
        let Hold { keeps, holder } = self.hold.as_ref()?;
        let title = &self.title;
        let kept = match keeps {
            Keeps::Release => {
                let release = self.version.split(' ').next().unwrap_or_default();
                format!("{title} at {release}")
            }
            Keeps::Branch(branch) => format!("{title} on branch {branch}"),
            Keeps::Build => format!("{title} on its CUDA"),
            Keeps::Packages(names) => text::list(names, "and"),
        };
        Some(match holder {
            Holder::Owner(place) => format!("{kept} (by {place})"),
            Holder::Wizard | Holder::PinningPackage => kept,
        })
    }

    /// The folder that it was unpacked into, if that has lost files.
    pub fn damaged_folder<'m>(&self, machine: &'m Machine) -> Option<&'m String> {
        match self.product {
            Product::Toolkit(cuda) => {
                let toolkit = machine.toolkit(cuda)?;
                toolkit
                    .unpacked
                    .as_ref()?
                    .needs_repair
                    .then_some(&toolkit.home)
            }
            Product::Cudnn(major) => {
                let mut found = machine.cudnn.iter();
                let cudnn = found.find(|cudnn| cudnn.version.major() == major)?;
                cudnn.unpacked?.needs_repair.then_some(&cudnn.source)
            }
            _ => None,
        }
    }

    /// One of its packages' files that is gone.
    pub fn missing_file<'s>(&self, setup: &'s Setup) -> Option<&'s String> {
        self.packages
            .keys()
            .find_map(|name| setup.missing_files.get(name))
    }

    /// A toolkit without its meta packages is known only as 12.6, and not as 12.6.3.
    fn is_same_release(&self, other: &Self) -> bool {
        let goes_on =
            |long: &Self, short: &Self| long.version.starts_with(&format!("{}.", short.version));
        self.version == other.version || goes_on(self, other) || goes_on(other, self)
    }

    fn origin(&self) -> Option<Origin> {
        match self.form {
            Form::Driver { origin, .. } => Some(origin),
            _ => None,
        }
    }

    fn contents(&self) -> Option<&ArchiveContents> {
        match &self.form {
            Form::Archives(contents) => Some(contents),
            _ => None,
        }
    }
}

impl fmt::Display for Install {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.title, self.version).trim_end())
    }
}

impl Difference<'_> {
    pub fn moves_files(&self) -> bool {
        let Some((from, to)) = self.from.zip(self.to) else {
            return self.from.or(self.to).is_some();
        };
        from.version != to.version
            || from.packages != to.packages
            || from.contents() != to.contents()
    }

    /// The text of the driver's pin changes with the sources, and matters only for what it holds.
    fn moves_hold(&self) -> bool {
        self.from.zip(self.to).is_some_and(|(from, to)| {
            from.hold != to.hold || (from.own_hold != to.own_hold && to.product != Product::Driver)
        })
    }

    pub fn released_marks(&self) -> impl Iterator<Item = &String> {
        let earlier = self.from.into_iter().flat_map(|from| &from.marks_of_owner);
        earlier.filter(|mark| self.to.is_none_or(|to| !to.marks_of_owner.contains(mark)))
    }
}

impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.from, self.to) {
            (None, None) => Ok(()),
            (None, Some(to)) => write!(f, "installed {to}"),
            (Some(from), None) => write!(f, "removed {from}"),
            (Some(from), Some(to)) => match from.origin().zip(to.origin()) {
                Some((old, new)) if old != new => {
                    write!(
                        f,
                        "replaced {from} from {old} with {} from {new}",
                        to.version
                    )
                }
                _ if !from.is_same_release(to) => {
                    write!(
                        f,
                        "moved {} from {} to {}",
                        to.title, from.version, to.version
                    )
                }
                _ if from
                    .packages
                    .iter()
                    .any(|(name, old)| to.packages.get(name).is_some_and(|new| new != old)) =>
                {
                    write!(f, "changed the versions of the parts of {to}")
                }
                _ if self.moves_files() => write!(f, "changed the parts of {to}"),
                _ => match to.describe_hold() {
                    Some(hold) => write!(f, "held {hold}"),
                    None => write!(f, "released the hold on {to}"),
                },
            },
        }
    }
}
