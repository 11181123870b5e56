//! The order of a plan's phases.

use super::groundwork::{finish, with_groundwork};
use super::repository::Need;
use super::{
    components, containers, driver, driver_release, missing_files, model, owners_holds,
    persistence, toolkit, tools,
};
use crate::base::error::Result;
use crate::machine::Selection;
use crate::steps::{Plan, Target};

pub fn plan(target: &Target, selection: &Selection) -> Result<Plan> {
    let mut work = Plan::default();
    if target.machine.platform.is_jetson() {
        work.append(toolkit::from_jetpack(target, selection)?);
    } else if target.machine.repository.is_none() {
        return without_packages(target, selection);
    } else {
        work.append(driver::install(target, selection)?);
        work.append(model::distributions_driver(target));
        work.append(driver_release::as_asked(target, selection.driver));
        work.append(model::other_toolkits(target, selection));
        work.append(missing_files::of_selection(target, selection));
        work.append(toolkit::install(target, selection, &work)?);
        work.append(components::install_libraries(target, selection.cuda)?);
        work.append(driver::finish_kept(target, selection, &work));
        work.append(persistence::install(target, selection.driver)?);
        work.append(containers::install(target)?);
    }
    owners_holds::require_no_file_against(target, &work)?;
    // The tools are the distribution's, so they alone are no reason to add NVIDIA's repository.
    let need = if work.has_transactions() {
        Need::Packages
    } else {
        Need::RepairsOnly
    };
    work.append(tools::install(target));
    let mut plan = with_groundwork(target, selection, work, need)?;
    let notes = owners_holds::notes_on_released_locks(target, &plan);
    plan.notes.extend(notes);
    Ok(plan)
}

/// For a system that NVIDIA's repositories do not serve.
fn without_packages(target: &Target, selection: &Selection) -> Result<Plan> {
    let request = target.request;
    if !request.components.is_empty()
        || request.upgrade_system
        || request.offline.is_some()
        || request.needs_packages
    {
        target.machine.supported_repository(target.catalog)?;
    }
    let mut plan = toolkit::install(target, selection, &Plan::default())?;
    plan.notes.extend(tools::note(target.catalog, request));
    finish(target, plan)
}
