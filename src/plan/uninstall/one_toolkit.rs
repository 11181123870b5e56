//! `uninstall X.Y`: one toolkit goes, with whatever only it had a use for.

use std::collections::BTreeSet;

use super::{Removal, Uninstall, by_scope, files, packages, staying};
use crate::base::error::{Error, Result};
use crate::base::{paths, text};
use crate::catalog::{Cuda, Version};
use crate::machine::{InstalledCudnn, InstalledToolkit};
use crate::plan::switch_to;
use crate::steps::{Plan, Scope};
use crate::stored::journal::Journal;

pub fn plan(uninstall: Uninstall, left: &mut Journal, typed: Version) -> Result<Plan> {
    let Some(cuda) = named_toolkit(uninstall, typed)? else {
        return Ok(Plan::of_note(format!("CUDA {typed} is not installed.")));
    };
    let machine = uninstall.machine;
    let others: Vec<&InstalledToolkit> = machine
        .toolkits
        .iter()
        .filter(|toolkit| toolkit.home != cuda.home())
        .collect();
    let Some(successor) = successor(uninstall, &others) else {
        return Ok(remove_the_last(uninstall, left));
    };

    let mut plan = Plan::default();
    if machine
        .active_toolkit()
        .is_none_or(|active| active.home == cuda.home())
    {
        plan.append(switch_to(
            uninstall.catalog,
            machine,
            successor.version.into(),
        )?);
    }
    let cudnns = cudnns_of_only(uninstall, cuda, &others);
    let is_of_its_cudnn = |name: &str| is_of_any(&cudnns, name);
    let has_archive = cudnns.iter().any(|cudnn| !cudnn.is_packaged);

    let locks = packages::remove_locks(uninstall, left, |entry| {
        is_of_its_cudnn(&entry.line) || entry.line.contains(&cuda.package(""))
    });
    let names = packages_that_go(uninstall, cuda, &cudnns);
    plan.append(packages::remove(uninstall, left, &names, locks));
    plan.append(files::remove_folders(uninstall, left, &plan, |folder| {
        folder == cuda.home() || (has_archive && folder == paths::CUDNN_ARCHIVE)
    }));
    plan.append(files::undo(uninstall, left, |path, _| {
        is_of_its_cudnn(path)
            || is_file_of(cuda, path)
            || (has_archive && path == paths::LOADER_CONFIG)
    }));
    plan.append(uninstall.owed_follow_ups(&plan));
    Ok(plan)
}

/// Components outlast it, and with them the repository.
fn remove_the_last(uninstall: Uninstall, left: &mut Journal) -> Plan {
    let uninstall = Uninstall {
        removal: Removal::AllButTheDriver,
        ..uninstall
    };
    let going = if uninstall.journal.has_scope(Scope::Component) {
        vec![Scope::Toolkit]
    } else {
        staying::scopes_that_go(uninstall)
    };
    by_scope::plan(uninstall, left, &going)
}

fn packages_that_go(
    uninstall: Uninstall,
    cuda: Cuda,
    cudnns: &[&InstalledCudnn],
) -> BTreeSet<String> {
    let mut names = packages::of_toolkit(uninstall, cuda);
    let ours = uninstall.journal.packages.keys();
    names.extend(ours.filter(|name| is_of_any(cudnns, name)).cloned());
    names.extend(profilers_of_only(uninstall, &names));
    names
}

/// `name` is that of a package, a lock or a file.
fn is_of_any(cudnns: &[&InstalledCudnn], name: &str) -> bool {
    cudnns
        .iter()
        .any(|cudnn| name.contains(&format!("cudnn{}", cudnn.version.major())))
}

fn is_file_of(cuda: Cuda, path: &str) -> bool {
    let is_its_hold = path.ends_with(&cuda.package("/cuda-wizard-cuda"));
    is_its_hold || path == paths::toolkit_loader_config(cuda)
}

/// Those that the wizard added for this toolkit's major, unless one of `others` is of that major too.
fn cudnns_of_only<'a>(
    uninstall: Uninstall<'a>,
    cuda: Cuda,
    others: &[&InstalledToolkit],
) -> Vec<&'a InstalledCudnn> {
    if others.iter().any(|other| other.version.major == cuda.major) {
        return Vec::new();
    }
    let is_ours = |source: &String| {
        uninstall.journal.packages.contains_key(source)
            || uninstall.present.folders.contains(source)
    };
    uninstall
        .machine
        .cudnn
        .iter()
        .filter(|cudnn| cudnn.cuda_major == Some(cuda.major) && is_ours(&cudnn.source))
        .collect()
}

/// `None` if the machine has no such toolkit, not even a part of one.
fn named_toolkit(uninstall: Uninstall, typed: Version) -> Result<Option<Cuda>> {
    let known = uninstall
        .catalog
        .toolkits
        .iter()
        .map(|toolkit| toolkit.version);
    let installed = uninstall
        .machine
        .toolkits
        .iter()
        .map(|toolkit| toolkit.version);
    let named: BTreeSet<Cuda> = known
        .chain(installed)
        .filter(|cuda| cuda.agrees_with(typed))
        .collect();
    let ours: Vec<Cuda> = named
        .into_iter()
        .filter(|cuda| {
            !packages::of_toolkit(uninstall, *cuda).is_empty()
                || uninstall.journal.folders.contains(&cuda.home())
        })
        .collect();
    let is_installed = uninstall
        .machine
        .toolkits
        .iter()
        .any(|toolkit| toolkit.version.agrees_with(typed));
    match ours[..] {
        [cuda] => Ok(Some(cuda)),
        [] if is_installed => Err(Error::refused(format!(
            "cuda-wizard did not install CUDA {typed}, so it does not remove it"
        ))
        .hint("`cuda-wizard doctor` lists every CUDA install, and how to remove each")),
        [] => Ok(None),
        _ => Err(Error::usage(format!(
            "CUDA {typed} could mean {}",
            text::list(&ours, "or")
        ))
        .hint(format!(
            "name one, as in `cuda-wizard uninstall {}`",
            ours[0]
        ))),
    }
}

/// Nsight's packages carry a year in place of the toolkit's number.
fn profilers_of_only(uninstall: Uninstall, going: &BTreeSet<String>) -> Vec<String> {
    let is_needed_by = |name: &String, is_going: bool| {
        let mut packages = uninstall
            .present
            .packages
            .iter()
            .filter(|package| going.contains(&package.name) == is_going);
        packages.any(|package| package.needs.iter().flatten().any(|need| need == name))
    };
    let profilers = uninstall
        .journal
        .packages
        .keys()
        .filter(|name| name.starts_with("nsight"));
    profilers
        .filter(|name| is_needed_by(name, true) && !is_needed_by(name, false))
        .cloned()
        .collect()
}

/// The toolkit that is active once this one has gone.
fn successor<'t>(
    uninstall: Uninstall,
    others: &[&'t InstalledToolkit],
) -> Option<&'t InstalledToolkit> {
    let was_active = |toolkit: &InstalledToolkit| {
        uninstall
            .journal
            .active_before
            .as_ref()
            .is_some_and(|(home, _)| *home == toolkit.home)
    };
    others
        .iter()
        .copied()
        .max_by_key(|toolkit| (toolkit.is_active, was_active(toolkit), toolkit.version))
}
