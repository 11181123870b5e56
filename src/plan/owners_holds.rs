//! What the machine's owner holds stays: an upgrade goes around it, and no other plan overrides it in silence.

use super::syntax;
use crate::base::error::{Error, Result};
use crate::machine::{Hold, Holder, Install, Keeps, Product};
use crate::packages::Holds;
use crate::steps::{Action, Package, Plan, Target, Transaction};

/// A product moves whole or not at all, so one held package turns all of its `fixes` into a note.
pub fn unless_held(target: &Target, product: &Product, fixes: Plan) -> Plan {
    if !fixes.has_transactions() {
        return fixes;
    }
    let holds = Holds::read(target.catalog, target.machine);
    let holder = fixes
        .transactions()
        .flat_map(|transaction| &transaction.install)
        .find_map(|package| {
            holds.against(
                product,
                &package.name,
                package.version.as_ref()?,
                target.index,
            )
        });
    let Some((holder, install)) = holder.zip(target.inventory.get(product)) else {
        return fixes;
    };
    let place = match holder {
        Holder::Owner(place) => place,
        Holder::Wizard | Holder::PinningPackage => "NVIDIA's pinning package",
    };
    Plan::of_note(format!(
        "There is a newer {}, but a hold of your own keeps {install}: {place}.",
        install.title
    ))
}

/// The installed packages of a product that an upgrade would leave alone, at their owner's wish.
pub fn held_packages<'t>(target: &'t Target, product: &Product) -> Vec<(&'t String, &'t String)> {
    let holds = Holds::read(target.catalog, target.machine);
    let packages = target.inventory.packages_of(product);
    packages
        .filter(|(name, version)| holds.keeps_for_owner(product, name, version))
        .collect()
}

/// For an install. A pin or an exclude is in a file of the owner's, and the next upgrade would follow it back.
pub fn require_no_file_against(target: &Target, plan: &Plan) -> Result<()> {
    let mut obstacles = in_the_way(target, plan).into_iter();
    let in_a_file = obstacles.find(|(install, _)| install.marks_of_owner.is_empty());
    in_a_file.map_or(Ok(()), |(install, place)| {
        Err(refusal(target, install, &place))
    })
}

/// An install releases the owner's lock on what it names another version of.
pub fn notes_on_released_locks(target: &Target, plan: &Plan) -> Vec<String> {
    let is_released = |line: &String| {
        let mut actions = plan.steps.iter().map(|step| &step.action);
        actions.any(
            |action| matches!(action, Action::SetLines { remove, .. } if remove.contains(line)),
        )
    };
    let installs = target.inventory.installs.iter();
    installs
        .filter(|install| install.marks_of_owner.iter().any(is_released))
        .map(|install| {
            format!(
                "This releases your own hold on {install}. `cuda-wizard rollback` puts it back."
            )
        })
        .collect()
}

/// For a rollback, which names no version: nothing that the owner holds may move.
pub fn require_none_against(target: &Target, plan: &Plan) -> Result<()> {
    let obstacle = in_the_way(target, plan).into_iter().next();
    obstacle.map_or(Ok(()), |(install, place)| {
        Err(refusal(target, install, &place))
    })
}

/// For a product that would go although no version of it was named.
pub fn require_none_on(target: &Target, product: &Product) -> Result<()> {
    let obstacle = held(target)
        .into_iter()
        .find(|(install, ..)| install.product == *product);
    obstacle.map_or(Ok(()), |(install, _, place)| {
        Err(refusal(target, install, &place))
    })
}

fn refusal(target: &Target, install: &Install, place: &str) -> Error {
    let remedy = match &install.marks_of_owner[..] {
        [] => format!("change or remove it in {place}"),
        marks => format!(
            "release it with `{}`",
            syntax(target).release_by_hand(marks)
        ),
    };
    Error::refused(format!(
        "this would change {install}, and a hold of your own keeps that: {place}"
    ))
    .hint(format!("{remedy}, then run this again"))
}

/// Each with what is kept of it, and where.
fn held<'t>(target: &'t Target) -> Vec<(&'t Install, Keeps, String)> {
    let holds = Holds::read(target.catalog, target.machine).of_owner();
    let with_hold = |install| match holds.on(install)? {
        Hold {
            keeps,
            holder: Holder::Owner(place),
        } => Some((install, keeps, place)),
        _ => None,
    };
    target
        .inventory
        .installs
        .iter()
        .filter_map(with_hold)
        .collect()
}

fn in_the_way<'t>(target: &'t Target, plan: &Plan) -> Vec<(&'t Install, String)> {
    if !plan.has_transactions() {
        return Vec::new();
    }
    let is_in_the_way = |(install, keeps, _): &(&Install, Keeps, String)| {
        plan.transactions()
            .any(|transaction| goes_against(target, install, keeps, transaction))
    };
    let held = held(target).into_iter().filter(is_in_the_way);
    held.map(|(install, _, place)| (install, place)).collect()
}

fn goes_against(
    target: &Target,
    install: &Install,
    keeps: &Keeps,
    transaction: &Transaction,
) -> bool {
    if let Keeps::Branch(branch) = keeps {
        return transaction.driver_branch.is_some_and(|new| new != *branch);
    }
    let holds = Holds::read(target.catalog, target.machine).of_owner();
    let is_moved_against = |package: &Package| {
        let against =
            |version: &String| holds.against(&install.product, &package.name, version, None);
        install.packages.contains_key(&package.name)
            && package.version.as_ref().and_then(against).is_some()
    };
    let is_replaced = match install.product {
        Product::Driver => transaction.driver_branch.is_some_and(|new| {
            !install.version.starts_with(&format!("{new}.")) || !transaction.removes_nothing()
        }),
        _ => transaction.remove.iter().any(|name| {
            install
                .marks_of_owner
                .iter()
                .any(|mark| mark.starts_with(name))
        }),
    };
    is_replaced || transaction.install.iter().any(is_moved_against)
}
