//! Each product now and after the plan.

use super::sizes::{Size, download_of};
use crate::app::Proposal;
use crate::base::text;
use crate::catalog::{Catalog, Part, Version};
use crate::machine::{DriverChoice, Product, Profile, Spec, Want, names};
use crate::steps::Change;

const NONE: &str = "none";

pub struct ProductRow {
    pub title: String,
    pub now: String,
    /// `None` if it stays as it is.
    pub after: Option<String>,
    pub size: Option<Size>,
}

/// The products that change, under a driver that stays. Empty if none changes.
pub fn products(catalog: &Catalog, proposal: &Proposal) -> Vec<ProductRow> {
    let mut changes = [proposal.job.plan.changes.clone(), in_prefix(proposal)].concat();
    changes.sort_by(|one, other| one.product.cmp(&other.product));
    let mut rows: Vec<ProductRow> = changes
        .iter()
        .map(|change| row(catalog, proposal, change))
        .collect();
    if changes
        .first()
        .is_some_and(|first| first.product != Product::Driver)
        && let Some(version) = proposal.job.machine.driver.installed_version()
    {
        let title = title(catalog, &Product::Driver);
        rows.insert(
            0,
            ProductRow {
                title,
                now: version.to_string(),
                after: None,
                size: None,
            },
        );
    }
    rows
}

/// A prefix is no part of the machine's inventory, so its plan lists no change.
fn in_prefix(proposal: &Proposal) -> Vec<Change> {
    let job = &proposal.job;
    let Some(cuda) = job
        .selection
        .cuda
        .filter(|_| job.request.prefix.is_some() && proposal.has_steps())
    else {
        return Vec::new();
    };
    let held = job.in_prefix.as_ref().map(|held| &held.contents);
    let toolkit = Change {
        product: Product::Toolkit(cuda),
        from: held.and_then(|held| held.toolkit).map(String::from),
        to: Want::Present(Spec::Toolkit(cuda)),
    };
    let cudnn = job.selection.cudnn.map(|release| Change {
        product: Product::Cudnn(release.major()),
        from: held
            .and_then(|held| held.cudnn)
            .map(|cudnn| cudnn.truncated(3).into()),
        to: Want::Present(Spec::Library {
            cuda,
            release: Some(release),
        }),
    });
    [toolkit].into_iter().chain(cudnn).collect()
}

fn row(catalog: &Catalog, proposal: &Proposal, change: &Change) -> ProductRow {
    let other_driver = proposal.job.machine.driver.conflicting_driver.clone();
    let now = change
        .from
        .as_deref()
        .map(short_version)
        .or(other_driver.filter(|_| change.product == Product::Driver));
    ProductRow {
        title: title(catalog, &change.product),
        after: after(catalog, proposal, change),
        now: now.unwrap_or(NONE.into()),
        size: download_of(catalog, proposal, &change.product),
    }
}

fn title(catalog: &Catalog, product: &Product) -> String {
    match product {
        Product::Driver => "Driver".into(),
        Product::Toolkit(_) => "CUDA".into(),
        Product::Cudnn(_) => "cuDNN".into(),
        Product::Component(name) => {
            let title = product
                .component(catalog)
                .map_or(name.as_str(), |component| component.title());
            text::capitalised(title.trim_start_matches("the "))
        }
    }
}

/// Without a package's revision, or the CUDA that a library is built for. A mode has no version.
fn short_version(version: &str) -> String {
    match version.split(['-', ' ']).next() {
        Some("") | None => "on".into(),
        Some(release) => release.into(),
    }
}

fn after(catalog: &Catalog, proposal: &Proposal, change: &Change) -> Option<String> {
    let found = resolved_version(catalog, proposal, &change.product).map(String::from);
    let installed = change.from.as_deref().map(short_version);
    Some(match &change.to {
        Want::Absent => "removed".into(),
        Want::AsBefore(earlier) => short_version(&earlier.install.version),
        Want::CopyOf(original) => short_version(&original.version),
        Want::NewestFix => found.unwrap_or("the newest fixes".into()),
        Want::Present(Spec::Driver(choice)) => new_driver(*choice, found)?,
        Want::Present(Spec::Toolkit(cuda)) => {
            let update = proposal.job.request.cuda_update().map(String::from);
            let version = found.or(update).or(installed).unwrap_or(cuda.to_string());
            format!("{version}, {}", extent(proposal))
        }
        Want::Present(Spec::Library {
            release: Some(release),
            ..
        }) => release.truncated(3).into(),
        Want::Present(Spec::Library { cuda, .. }) => {
            found.unwrap_or(format!("the build for CUDA {cuda}"))
        }
        Want::Present(Spec::Addon) => found.or(installed).unwrap_or("installed".into()),
    })
}

fn new_driver(choice: DriverChoice, found: Option<String>) -> Option<String> {
    let version = found.or(choice.release.map(String::from));
    let version = version.or(choice.new_branch().map(|branch| branch.to_string()))?;
    Some(match choice.modules {
        Some(modules) => format!("{version}, {modules} modules"),
        None => version,
    })
}

fn extent(proposal: &Proposal) -> String {
    let parts = &proposal.job.selection.parts;
    match proposal.job.request.profile {
        _ if !parts.is_empty() => format!("{} only", Part::titles(parts)),
        Profile::Full => "full".into(),
        Profile::Develop => "no profilers".into(),
        Profile::Runtime => "libraries only, no nvcc".into(),
    }
}

/// The version that the repositories would give `product`.
fn resolved_version(catalog: &Catalog, proposal: &Proposal, product: &Product) -> Option<Version> {
    let machine = &proposal.job.machine;
    let products = crate::packages::products(catalog, machine);
    let format = catalog.format_of(machine.manager(catalog));
    let packages = proposal.resolved.as_ref()?.packages.iter();
    let mut own = packages
        .filter(|(name, version)| products.part_of(name, version).as_ref() == Some(product));
    let (_, version) = match product {
        Product::Driver => {
            return own.find_map(|(name, version)| {
                catalog.driver_packages.core_version(format, name, version)
            });
        }
        Product::Toolkit(cuda) => own.find(|(name, _)| names::meta_packages(*cuda).contains(name)),
        Product::Cudnn(_) | Product::Component(_) => own.min_by_key(|(name, _)| name.len()),
    }?;
    Some(Version::leading(version)?.truncated(3))
}
