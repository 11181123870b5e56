//! For an export: what the machine that it reproduces has, beyond the selection.

use crate::machine::Selection;
use crate::steps::{Package, Plan, Scope, Target, Transaction};

pub fn distributions_driver(target: &Target) -> Plan {
    let packages = target
        .request
        .model
        .driver_packages
        .iter()
        .map(Package::named)
        .collect();
    let transaction = Transaction {
        may_add_kernel: true,
        ..Transaction::of(packages)
    };
    let reason =
        "No version is given, because a distribution keeps only the newest release of a branch.";
    target.install(
        Scope::Driver,
        "Install the distribution's driver",
        reason,
        transaction,
    )
}

pub fn other_toolkits(target: &Target, selection: &Selection) -> Plan {
    let mut plan = Plan::default();
    let others = target
        .catalog
        .toolkits
        .iter()
        .map(|toolkit| toolkit.version)
        .filter(|cuda| Some(*cuda) != selection.cuda);
    for cuda in others {
        let packages = target
            .request
            .model
            .packages_of(cuda)
            .map(|(name, version)| Package::at(name, version));
        plan.append(target.install(
            Scope::Toolkit,
            &format!("Install CUDA {cuda}"),
            "",
            Transaction::of(packages.collect()),
        ));
    }
    plan
}
