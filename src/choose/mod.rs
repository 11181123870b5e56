//! From a machine and a request to a selection. Pure: nothing here reads the machine or the network.

mod answer;
mod candidates;
mod driver;
mod frameworks;
mod refusal;
mod verdict;
mod way_out;

pub use answer::Answer;
pub use candidates::without_repeats;
pub use refusal::{SEE_MATRIX, check_versions_exist};
pub use verdict::{Judge, Verdict};
pub use way_out::{WayOut, Works, fitting_pairing, own_toolkit_advice, way_out};

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{Catalog, Cuda, Version};
use crate::machine::{DriverWish, Index, Machine, Pairing, Platform, Request, Selection};

impl<'a> Judge<'a> {
    pub fn new(catalog: &'a Catalog, machine: &'a Machine, request: &'a Request) -> Self {
        Self {
            catalog,
            machine,
            request,
            driver: driver::fixed_driver(machine, request),
        }
    }
}

/// With an `index`, the choice is also held against what the live repositories have.
pub fn choose(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
    index: Option<&Index>,
) -> Result<Selection> {
    check_versions_exist(catalog, request)?;
    if request.prefix.is_none() || machine.system.is_windows {
        machine.supported_repository(catalog)?;
    }
    if let Platform::Jetson { l4t } = machine.platform {
        return jetpack(catalog, request, l4t);
    }
    // A prefix stands alone, so what the system has installed does not count.
    let bare = request.prefix.as_ref().map(|_| Machine {
        toolkits: Vec::new(),
        cudnn: Vec::new(),
        ..machine.clone()
    });
    let judge = Judge::new(catalog, bare.as_ref().unwrap_or(machine), request);
    if !matches!(
        request.driver,
        Some(DriverWish::Upgrade | DriverWish::Branch(_))
    ) {
        refusal::unless_fits(&judge.installed_driver_verdict())?;
    }

    let mut selection = match request.frameworks.is_empty() {
        true if request.only_driver => (
            Selection {
                reason: "as bundled".into(),
                ..Selection::default()
            },
            None,
        ),
        true => by_table(&judge)?,
        false => by_frameworks(&judge)?,
    };
    if let Some(index) = index {
        settle_with_index(&judge, index, &mut selection.0)?;
    }
    let (mut selection, newest_cuda) = selection;
    let mut driver_notes = Vec::new();
    selection.driver = judge.choose_driver(newest_cuda, index, &mut driver_notes)?;
    if let Some(pairing) = selection.pairing() {
        let new_driver = selection
            .driver
            .new_branch()
            .and_then(|branch| branch.to_string().parse().ok());
        selection.notes.extend(
            Judge {
                driver: new_driver.or(judge.driver),
                ..judge
            }
            .verdict(pairing)
            .caveats,
        );
    }
    selection.notes.extend(driver_notes);
    if machine.gpus.is_empty() {
        selection.notes.insert(
            0,
            "No NVIDIA GPU was found or named, so no GPU's limits were checked. `--gpu NAME` plans for one.".into(),
        );
    }
    Ok(selection)
}

/// The selection, and the newest CUDA that the driver will have to run.
fn by_table(judge: &Judge) -> Result<(Selection, Option<Cuda>)> {
    let request = judge.request;
    let pairing = judge
        .candidates()
        .into_iter()
        .find(|pairing| judge.fits(*pairing))
        .ok_or_else(|| refusal::nothing_fits(judge))?;
    if !request.names_versions() {
        refusal::if_it_disturbs_the_install(judge, pairing)?;
    }
    let is_installed = judge
        .machine
        .current_toolkit()
        .is_some_and(|toolkit| toolkit.version == pairing.cuda)
        || judge
            .installed_cudnn(pairing.cuda)
            .any(|cudnn| Some(cudnn) == pairing.cudnn);
    let row = judge.rows().find(|row| judge.pairing_of(row) == pairing);
    let mut notes = Vec::new();
    let reason = match row {
        _ if request.latest => "the newest that fits",
        _ if request.names_versions() => "as asked",
        _ if is_installed => "what is installed fits, so it stays",
        row => {
            let passed_over = judge
                .rows()
                .filter(|row| row.tuned)
                .map(|row| judge.pairing_of(row))
                .take_while(|tuned| *tuned != pairing);
            notes.extend(passed_over.filter_map(|tuned| {
                Some(format!(
                    "{tuned} was passed over: {}.",
                    judge.verdict(tuned).problems.first()?.reason
                ))
            }));
            row.map_or("the newest that fits", |row| &row.reason)
        }
    };
    Ok((
        Selection {
            cuda: Some(pairing.cuda),
            cudnn: pairing.cudnn,
            reason: reason.into(),
            notes,
            ..Selection::default()
        },
        Some(pairing.cuda),
    ))
}

fn by_frameworks(judge: &Judge) -> Result<(Selection, Option<Cuda>)> {
    let fitting: Vec<Pairing> = judge
        .candidates()
        .into_iter()
        .filter(|pairing| judge.fits(*pairing))
        .collect();
    let names_toolkit = judge.request.cuda.is_some() || judge.request.cudnn.is_some();
    if fitting.is_empty()
        && (names_toolkit
            || judge.generations().count() < judge.machine.capabilities().len()
            || judge
                .machine
                .gpus
                .iter()
                .any(|gpu| gpu.compute_capability.is_none()))
    {
        return Err(refusal::nothing_fits(judge));
    }
    let (picks, pairing) = judge.choose_frameworks(&fitting)?;
    let cuda = pairing.map(|pairing| pairing.cuda);
    let needs_cudnn =
        judge.request.cudnn.is_some() || picks.iter().any(|pick| !pick.build.brings_cuda());
    let selection = Selection {
        cuda,
        cudnn: pairing
            .and_then(|pairing| pairing.cudnn)
            .filter(|_| needs_cudnn),
        reason: format!(
            "for {}",
            text::list(picks.iter().map(|pick| pick.title()), "and")
        ),
        pip: picks.iter().map(|pick| judge.pip_line(pick)).collect(),
        notes: picks
            .iter()
            .flat_map(|pick| judge.framework_notes(pick, cuda))
            .collect(),
        ..Selection::default()
    };
    Ok((
        selection,
        picks.iter().map(|pick| pick.build.cuda.0).chain(cuda).max(),
    ))
}

/// Refuses a toolkit that is not there, and swaps a missing cuDNN for the nearest that the request allows.
fn settle_with_index(judge: &Judge, index: &Index, selection: &mut Selection) -> Result<()> {
    let Some(Pairing { cuda, cudnn }) = selection.pairing() else {
        return Ok(());
    };
    if !index.has_toolkit(cuda) && judge.machine.toolkit(cuda).is_none() {
        let present = judge
            .catalog
            .toolkits
            .iter()
            .map(|toolkit| toolkit.version)
            .filter(|cuda| {
                index.has_toolkit(*cuda)
                    && judge.fits(Pairing {
                        cuda: *cuda,
                        cudnn: None,
                    })
            });
        return Err(not_in_index(
            &format!("CUDA {cuda}"),
            present.collect(),
            "`--cuda`",
        ));
    }
    let Some(wanted) = cudnn.filter(|cudnn| {
        !index.has_cudnn(*cudnn, cuda)
            && judge
                .installed_cudnn(cuda)
                .all(|installed| installed != *cudnn)
    }) else {
        return Ok(());
    };
    let from_archive = judge
        .machine
        .known_repository(judge.catalog)
        .is_some_and(|repository| repository.cudnn.is_none());
    if from_archive && !index.lacks_cudnn_archive && judge.request.offline.is_none() {
        return Ok(());
    }
    let releases: Vec<Version> = judge.catalog.cudnn_versions().collect();
    let present: Vec<Version> = releases
        .iter()
        .copied()
        .filter(|cudnn| {
            index.has_cudnn(*cudnn, cuda)
                && judge.fits(Pairing {
                    cuda,
                    cudnn: Some(*cudnn),
                })
        })
        .collect();
    // A framework's floor or an installed release must not be undercut by the swap.
    let is_allowed = |cudnn: &&Version| {
        cudnn.major() == wanted.major()
            && judge
                .request
                .cudnn
                .is_none_or(|named| named.agrees_with(**cudnn))
            && (**cudnn > wanted
                || (judge.request.frameworks.is_empty()
                    && judge
                        .installed_cudnn(cuda)
                        .all(|installed| installed <= **cudnn)))
    };
    let distance = |cudnn: &&Version| {
        (
            releases
                .partition_point(|release| release < *cudnn)
                .abs_diff(releases.partition_point(|release| *release < wanted)),
            **cudnn < wanted,
        )
    };
    selection.cudnn = present
        .iter()
        .filter(is_allowed)
        .min_by_key(distance)
        .copied();
    match selection.cudnn {
        Some(nearest) => selection.notes.push(format!(
            "The repository has no cuDNN {wanted} for CUDA {}, so the nearest that fits, {nearest}, takes its place.",
            cuda.major
        )),
        None if judge.request.cudnn.is_some() || !judge.request.frameworks.is_empty() => {
            return Err(not_in_index(&format!("cuDNN {wanted} for CUDA {}", cuda.major), present, "`--cudnn`"));
        }
        None => selection.notes.push(format!(
            "The server has no cuDNN for CUDA {cuda} on this system, so the toolkit is installed alone."
        )),
    }
    Ok(())
}

fn not_in_index(what: &str, present: Vec<impl ToString>, flag: &str) -> Error {
    let refusal = Error::refused(format!("the repository does not have {what}"));
    match present.is_empty() {
        true => refusal.hint(
            "it has no release that would do; if you named a mirror, check that it is complete",
        ),
        false => refusal.hint(format!(
            "it has {}; name one with {flag}",
            text::list(present, "and")
        )),
    }
}

/// A Jetson board runs only what its JetPack ships.
fn jetpack(catalog: &Catalog, request: &Request, l4t: Option<Version>) -> Result<Selection> {
    if let Some(l4t) = l4t.filter(|l4t| l4t.major() < 35) {
        return Err(Error::refused(format!("L4T {l4t} is older than JetPack 5"))
            .hint("install that board's own JetPack with `sudo apt-get install nvidia-jetpack`"));
    }
    let jetpack = l4t.and_then(|l4t| catalog.jetson.jetpack(l4t));
    let (cuda, cudnn) = (
        jetpack.map(|jetpack| jetpack.cuda),
        jetpack.and_then(|jetpack| jetpack.cudnn),
    );
    let is_other = request
        .cuda
        .is_some_and(|named| cuda.is_none_or(|cuda| !cuda.agrees_with(named)))
        || request
            .cudnn
            .is_some_and(|named| cudnn.is_none_or(|cudnn| !named.agrees_with(cudnn)));
    if is_other
        || request.prefix.is_some()
        || !request.frameworks.is_empty()
        || matches!(
            request.driver,
            Some(DriverWish::Upgrade | DriverWish::Branch(_))
        )
    {
        let has = cuda
            .map(|cuda| format!(", which has {}", Pairing { cuda, cudnn }))
            .unwrap_or_default();
        return Err(Error::refused(format!(
            "on Jetson the driver, CUDA and cuDNN come from the board's JetPack{has}"
        ))
        .hint("leave out the options that name versions, or flash another JetPack"));
    }
    Ok(Selection {
        cuda,
        cudnn: cudnn.filter(|_| !request.without_cudnn),
        reason: "what this board's JetPack holds".into(),
        notes: Platform::Jetson { l4t }
            .driver_supplier()
            .map(|reason| format!("{}: {reason}.", driver::NO_DRIVER))
            .into_iter()
            .collect(),
        ..Selection::default()
    })
}
