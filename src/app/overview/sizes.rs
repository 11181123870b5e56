//! Downloads and disk space: from the repositories once they have been asked, and until then from the catalog.

use std::fmt;

use crate::app::{Context, Proposal};
use crate::base::lists::without_repeats;
use crate::base::text;
use crate::catalog::{Catalog, Cuda, Part, Version};
use crate::machine::{Product, Profile, names, toolkit_named_by};

const MEGABYTE: u64 = 1_000_000;
/// The compute packages of branch 580.
const DRIVER_MEGABYTES: u64 = 375;
/// cuda-toolkit-12-6 is 3,028 MB to download and 6,798 MB installed, and for a while both are on the disk.
const DISK_PER_DOWNLOAD: f64 = 3.25;
const USUAL_FOLDER: &str = "/usr/local";

#[derive(Clone, Copy)]
pub struct Size {
    pub bytes: u64,
    pub is_exact: bool,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let about = if self.is_exact { "" } else { "about " };
        write!(f, "{about}{}", text::bytes(self.bytes))
    }
}

/// The filesystem that the plan fills most.
pub struct Disk {
    pub folder: String,
    pub needed: Size,
    pub free: u64,
}

impl Disk {
    /// An estimate may be a tenth too low.
    pub fn is_tight(&self) -> bool {
        let margin = if self.needed.is_exact {
            0
        } else {
            self.needed.bytes / 10
        };
        self.needed.bytes + margin > self.free
    }
}

/// `None` where nothing is downloaded, or its size is not known.
pub fn download(catalog: &Catalog, proposal: &Proposal) -> Option<Size> {
    let size = match &proposal.resolved {
        Some(resolved) => Size {
            bytes: resolved.download_bytes,
            is_exact: resolved.unresolved.is_empty(),
        },
        None => Size {
            bytes: estimates(catalog, proposal).map(|(_, bytes)| bytes).sum(),
            is_exact: false,
        },
    };
    Some(size).filter(|size| size.bytes > 0)
}

pub(super) fn download_of(
    catalog: &Catalog,
    proposal: &Proposal,
    product: &Product,
) -> Option<Size> {
    let listed = proposal
        .resolved
        .as_ref()
        .map(|resolved| resolved.product_bytes.clone());
    let is_exact = listed.is_some();
    let sizes = listed.unwrap_or_else(|| estimates(catalog, proposal).collect());
    let own = sizes.iter().filter(|(other, _)| other == product);
    let bytes = own.map(|(_, bytes)| bytes).sum();
    (bytes > 0).then_some(Size { bytes, is_exact })
}

pub fn disk(catalog: &Catalog, proposal: &Proposal) -> Option<Disk> {
    if let Some(resolved) = &proposal.resolved {
        let needs = resolved.disk.iter().filter(|need| need.needed > 0);
        let fullest =
            needs.max_by_key(|need| need.needed.saturating_mul(1000) / need.free.max(1))?;
        return Some(Disk {
            folder: fullest.folders.first()?.clone(),
            needed: Size {
                bytes: fullest.needed,
                is_exact: true,
            },
            free: fullest.free,
        });
    }
    let bytes = (download(catalog, proposal)?.bytes as f64 * DISK_PER_DOWNLOAD) as u64;
    let free = proposal.job.machine.free_bytes.get(USUAL_FOLDER);
    Some(Disk {
        folder: USUAL_FOLDER.into(),
        needed: Size {
            bytes,
            is_exact: false,
        },
        free: *free.filter(|_| proposal.job.request.prefix.is_none())?,
    })
}

/// What leaving out the graphical profilers saves of the download. `None` unless the plan brings a whole toolkit.
pub fn profiler_bytes(catalog: &Catalog, proposal: &Proposal) -> Option<Size> {
    let job = &proposal.job;
    let is_whole = job.selection.parts.is_empty()
        && job.request.profile.has_compiler()
        && job.request.offline.is_none();
    let cuda = new_toolkit(proposal).filter(|_| is_whole && job.request.is_install())?;
    let resolved = proposal.resolved.as_ref();
    if let Some(bytes) = resolved.and_then(|resolved| resolved.profiler_bytes) {
        return Some(Size {
            bytes,
            is_exact: true,
        });
    }
    let megabytes = |profile| toolkit_megabytes(catalog, cuda, profile, &[]);
    let saved = megabytes(Profile::Full)?.checked_sub(megabytes(Profile::Develop)?)?;
    Some(Size {
        bytes: saved * MEGABYTE,
        is_exact: false,
    })
}

pub fn removals(proposal: &Proposal) -> Vec<String> {
    if let Some(resolved) = &proposal.resolved
        && resolved.unresolved.is_empty()
    {
        return resolved.removals.clone();
    }
    without_repeats(proposal.job.plan.removed_packages().cloned())
}

/// This asks the package manager, so it is not for every frame.
pub fn freed_bytes(context: &Context, proposal: &Proposal) -> Option<u64> {
    let machine = &proposal.job.machine;
    let removals = removals(proposal);
    let installed: Vec<&str> = removals
        .iter()
        .map(String::as_str)
        .filter(|name| machine.has(name))
        .collect();
    if installed.is_empty() || proposal.selection.is_some() {
        return None;
    }
    let manager = crate::packages::manager(machine.manager(&context.catalog));
    manager
        .installed_bytes(&context.host, &installed)
        .filter(|bytes| *bytes > 0)
}

fn estimates(catalog: &Catalog, proposal: &Proposal) -> impl Iterator<Item = (Product, u64)> {
    let job = &proposal.job;
    let driver = job
        .plan
        .changes_driver()
        .then_some((Product::Driver, DRIVER_MEGABYTES));
    let toolkit = new_toolkit(proposal).and_then(|cuda| {
        let megabytes =
            toolkit_megabytes(catalog, cuda, job.request.profile, &job.selection.parts)?;
        Some((Product::Toolkit(cuda), megabytes))
    });
    let cudnn = new_cudnn(proposal).and_then(|cudnn| {
        let mut earlier = catalog
            .cudnn
            .iter()
            .filter(|series| series.versions.first() <= Some(&cudnn))
            .rev();
        let megabytes = earlier.find_map(|series| series.download_mb)?;
        let copies = if job.request.with_static { 2 } else { 1 };
        Some((Product::Cudnn(cudnn.major()), megabytes * copies))
    });
    let known = [driver, toolkit, cudnn].into_iter().flatten();
    known.map(|(product, megabytes)| (product, megabytes * MEGABYTE))
}

fn new_toolkit(proposal: &Proposal) -> Option<Cuda> {
    let cuda = proposal.job.selection.cuda?;
    let is_unpacked = proposal
        .job
        .plan
        .archives()
        .any(|archives| archives.contents.toolkit.is_some());
    (is_unpacked || installs(proposal, |name| toolkit_named_by(name) == Some(cuda))).then_some(cuda)
}

fn new_cudnn(proposal: &Proposal) -> Option<Version> {
    let cudnn = proposal.job.selection.cudnn?;
    let is_unpacked = proposal
        .job
        .plan
        .archives()
        .any(|archives| archives.contents.cudnn.is_some());
    (is_unpacked || installs(proposal, names::is_cudnn_library)).then_some(cudnn)
}

fn installs(proposal: &Proposal, is_meant: impl Fn(&str) -> bool) -> bool {
    let mut packages = proposal
        .job
        .plan
        .transactions()
        .flat_map(|transaction| &transaction.install);
    packages.any(|package| is_meant(&package.name))
}

/// A release that was not measured is taken to be like the nearest that was.
fn toolkit_megabytes(
    catalog: &Catalog,
    cuda: Cuda,
    profile: Profile,
    parts: &[String],
) -> Option<u64> {
    let measured = catalog
        .toolkits
        .iter()
        .filter_map(|toolkit| Some((toolkit.version, toolkit.download_mb?)));
    let (_, sizes) = measured.min_by_key(|(other, _)| {
        (
            other.major.abs_diff(cuda.major),
            other.minor.abs_diff(cuda.minor),
        )
    })?;
    if parts.is_empty() {
        return Some(if profile == Profile::Full {
            sizes.full
        } else {
            sizes.develop
        });
    }
    let of_parts: u64 = catalog
        .parts_with_needs(parts)
        .iter()
        .map(|part| part.download_mb)
        .sum();
    (of_parts * sizes.develop).checked_div(catalog.toolkit(Part::MEASURED_IN)?.download_mb?.develop)
}
