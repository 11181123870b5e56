//! `rollback`: what the runs since then changed comes back first, and then what they added goes.

use super::repository::Need;
use super::uninstall::wishes_step;
use super::{activate, archives, diff, groundwork, target, toolkit, tools};
use crate::base::error::Result;
use crate::base::text;
use crate::catalog::Catalog;
use crate::choose::desired;
use crate::machine::{Form, Index, Install, Machine, Product, Request, Rollback, Selection};
use crate::steps::{Action, Plan, Scope, Target, Transaction};

/// `removal` is the plan for `Removal::Rollback`, which only the journal can make.
pub fn plan(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
    rollback: &Rollback,
    mut removal: Plan,
    index: Option<&Index>,
) -> Result<(Selection, Plan)> {
    let mut target = target(catalog, machine, request, index)?;
    target.desired = desired::for_rollback(catalog, machine, &target.inventory, rollback);
    let target = &target;
    let driver = diff::driver_choice(target)?;
    let mut work = diff::changes(target, driver)?;
    work.append(owners_holds_again(target, rollback));
    work.notes.extend(note_on_what_goes(target, &removal));
    let need = Need::of(&work);
    work.append(tools::install(target));
    work.append(activation(target, rollback, &removal));

    for step in &mut removal.steps {
        if let Action::Transact(transaction) = &mut step.action {
            transaction.is_late = work.has_transactions();
        }
    }
    // A removal needs no repairs, and must not bring a source back to life.
    let mut plan = if work.has_transactions() {
        groundwork::with_groundwork(target, driver, work, need)?
    } else {
        groundwork::finish(target, work)?
    };
    if activates(&removal) {
        plan.steps
            .retain(|step| !matches!(step.action, Action::Activate { .. }));
    }
    plan.append(removal);
    plan.append(wishes_step(machine, rollback.wishes.clone()));
    archives::require_trusted_manifests(&plan)?;
    Ok((
        Selection {
            driver,
            ..Selection::default()
        },
        plan,
    ))
}

fn note_on_what_goes(target: &Target, removal: &Plan) -> Option<String> {
    let changes = removal.changes.iter();
    let going: Vec<&Install> = changes
        .filter_map(|change| target.inventory.get(&change.product))
        .collect();
    let has_driver = going.first()?.product == Product::Driver;
    let consequence = if has_driver {
        " The machine then has no driver, and no new program can use the GPU."
    } else {
        ""
    };
    Some(format!(
        "This removes {}.{consequence}",
        text::list(going, "and")
    ))
}

fn owners_holds_again(target: &Target, rollback: &Rollback) -> Plan {
    let installs = &target.inventory.installs;
    let mut marks = rollback.released_marks.clone();
    marks.retain(|mark| {
        installs
            .iter()
            .all(|install| !install.marks_of_owner.contains(mark))
    });
    if marks.is_empty() {
        return Plan::default();
    }
    Plan::of_step(
        Scope::Repair,
        "Put your own holds back",
        "",
        super::syntax(target).mark_again(marks),
    )
}

/// Nothing where `removal` makes the earlier toolkit the active one itself.
fn activation(target: &Target, rollback: &Rollback, removal: &Plan) -> Plan {
    let Some(earlier) = &target.desired.active else {
        return Plan::default();
    };
    let is_back = target.machine.toolkit(earlier.version).is_none();
    let compiler =
        toolkit::compiler(target, earlier.version).filter(|_| is_back && earlier.has_nvcc);
    let title = "Install a compiler that nvcc accepts";
    let mut plan = target.install(
        Scope::Toolkit,
        title,
        "",
        Transaction::of(target.missing(compiler)),
    );
    let is_active = target.inventory.active_home() == Some(&earlier.home);
    let will_be_there = !is_back
        || rollback.present.iter().any(|install| {
            install.product == Product::Toolkit(earlier.version) && install.form != Form::Other
        });
    if !is_active && !activates(removal) && will_be_there {
        plan.append(activate::unconditionally(target, earlier));
    }
    plan
}

fn activates(plan: &Plan) -> bool {
    let mut steps = plan.steps.iter();
    steps.any(|step| matches!(step.action, Action::Activate { .. }))
}
