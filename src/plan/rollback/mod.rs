//! `rollback`: what the runs since then changed comes back first, and then what they added goes.

mod driver;
mod packages;
mod withdrawn;

use super::repository::Need;
use super::uninstall::{Parts, Removal, wishes_step};
use super::{
    activate, archives, containers, groundwork, owners_holds, persistence, toolkit, tools,
};
use crate::base::error::Result;
use crate::base::text;
use crate::catalog::{Catalog, Role};
use crate::machine::{
    Change, Desired, DriverChoice, Form, Index, Install, Inventory, Machine, Model, Product,
    Request, Selection,
};
use crate::steps::{Action, Plan, Scope, Target, Transaction};

/// The part of a rollback that only the journal can plan.
pub fn removal(catalog: &Catalog, machine: &Machine, desired: &Desired) -> Removal {
    let inventory = crate::packages::inventory(catalog, machine);
    let goals = |wishes: &Option<_>| tools::of_wishes(catalog, machine, wishes.as_ref());
    let mut tools = goals(&machine.setup.wishes);
    tools.retain(|tool| !goals(&desired.wishes).contains(tool));
    Removal::Parts(Box::new(Parts {
        products: desired.absent.iter().cloned().collect(),
        tools,
        spared: desired
            .present
            .iter()
            .filter(|earlier| comes_back(&inventory, desired, earlier))
            .map(|install| install.product.clone())
            .collect(),
        successor: desired.active.clone(),
        is_everything: desired.was_untouched,
    }))
}

/// `removal` is the plan for `self::removal`.
pub fn plan(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
    desired: &Desired,
    mut removal: Plan,
    index: Option<&Index>,
) -> Result<(Selection, Plan)> {
    let request = with_what_comes_back(catalog, machine, request, desired);
    let target = &super::target(catalog, machine, &request, index)?;
    let (choice, mut work) = match desired.present.iter().find(|earlier| {
        earlier.product == Product::Driver && comes_back(&target.inventory, desired, earlier)
    }) {
        Some(earlier) => driver::restore(target, desired, earlier)?,
        None => (DriverChoice::keeping(&machine.driver), Plan::default()),
    };
    for earlier in &desired.present {
        work.append(restore(target, desired, earlier)?);
    }
    work.append(persistence::install(target, choice)?);
    work.append(containers::install(target)?);
    owners_holds::require_none_against(target, &work, &desired.absent)?;
    work.append(owners_holds_again(target, desired));
    work.notes.extend(note_on_what_goes(target, desired));
    let need = if work.has_transactions() {
        Need::Packages
    } else {
        Need::RepairsOnly
    };
    work.append(tools::install(target));
    work.append(activation(target, desired, &removal));

    for step in &mut removal.steps {
        if let Action::Transact(transaction) = &mut step.action {
            transaction.is_late = work.has_transactions();
        }
    }
    let selection = Selection {
        driver: if desired.absent.contains(&Product::Driver) {
            DriverChoice::default()
        } else {
            choice
        },
        ..Selection::default()
    };
    // A removal needs no repairs, and must not bring a source back to life.
    let mut plan = if work.has_transactions() {
        groundwork::with_groundwork(target, &selection, work, need)?
    } else {
        groundwork::finish(target, work)?
    };
    if activates(&removal) {
        plan.steps
            .retain(|step| !matches!(step.action, Action::Activate { .. }));
    }
    plan.append(removal);
    plan.append(wishes_step(machine, desired.wishes.clone()));
    archives::require_trusted_manifests(&plan)?;
    Ok((selection, plan))
}

fn note_on_what_goes(target: &Target, desired: &Desired) -> Option<String> {
    let going: Vec<&Install> = desired
        .absent
        .iter()
        .filter_map(|product| target.inventory.get(product))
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

fn owners_holds_again(target: &Target, desired: &Desired) -> Plan {
    let installs = &target.inventory.installs;
    let mut marks = desired.released_marks.clone();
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

/// A driver that has only gained the hold that guards it from the wizard's source loses that with the source.
fn comes_back(inventory: &Inventory, desired: &Desired, earlier: &Install) -> bool {
    let change = Change {
        product: &earlier.product,
        from: inventory.get(&earlier.product),
        to: Some(earlier),
    };
    earlier.product != Product::Driver || !desired.was_untouched || change.moves_files()
}

/// Components with rules of their own, and the goals' tools, come back the way that an install brings them.
fn with_what_comes_back(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
    desired: &Desired,
) -> Request {
    let inventory = crate::packages::inventory(catalog, machine);
    let mut request = request.clone();
    for component in [Role::Persistence, Role::ContainerToolkit].map(|role| catalog.component(role))
    {
        let product = Product::of(component);
        let earlier = desired
            .present
            .iter()
            .find(|install| install.product == product);
        if let Some(earlier) = earlier.filter(|_| inventory.get(&product).is_none()) {
            request.components.push(component.name.clone());
            request.model.packages.extend(earlier.packages.clone());
        }
    }
    let now = tools::of_wishes(catalog, machine, machine.setup.wishes.as_ref());
    let mut tools = tools::of_wishes(catalog, machine, desired.wishes.as_ref());
    tools.retain(|tool| !now.contains(tool));
    request.model = Model {
        tools,
        ..request.model
    };
    request
}

fn restore(target: &Target, desired: &Desired, earlier: &Install) -> Result<Plan> {
    let product = &earlier.product;
    let change = Change {
        product,
        from: target.inventory.get(product),
        to: Some(earlier),
    };
    let is_left_to_another_step = match product {
        Product::Component(name) => {
            let is_fabric_manager = *name == target.catalog.component(Role::FabricManager).name;
            target.request.components.contains(name) || (is_fabric_manager && change.from.is_some())
        }
        _ => false,
    };
    match &earlier.form {
        Form::Packages if !is_left_to_another_step => packages::restore(target, desired, earlier),
        Form::Archives(contents) if change.moves_files() => {
            Ok(archives::unpack_again(target, contents))
        }
        Form::Other if change.from.is_none() => Ok(Plan::of_note(format!(
            "{earlier} did not come from cuda-wizard or from packages, so it cannot be put back."
        ))),
        _ => Ok(Plan::default()),
    }
}

/// Nothing where `removal` makes the earlier toolkit the active one itself.
fn activation(target: &Target, desired: &Desired, removal: &Plan) -> Plan {
    let Some(earlier) = &desired.active else {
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
        || desired.present.iter().any(|install| {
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
