//! Putting back files that the package database still lists, as after `rm -r /usr/local/cuda*`.

use crate::machine::{Form, Install};
use crate::steps::{Operation, Package, Plan, Scope, Target, Transaction};

/// An install repairs what it unpacked by itself. This is for `doctor --fix`.
pub fn of_archives(target: &Target) -> Plan {
    let mut plan = Plan::default();
    for install in &target.inventory.installs {
        if let Form::Archives(contents) = &install.form
            && install.damaged_folder(target.machine).is_some()
        {
            plan.append(super::archives::unpack_again(target, contents));
        }
    }
    plan
}

/// Only some files were looked for, so one that is gone brings back every package of its product.
pub fn of_installs(target: &Target, is_wanted: impl Fn(&Install) -> bool) -> Plan {
    let mut plan = Plan::default();
    for install in target
        .inventory
        .installs
        .iter()
        .filter(|install| is_wanted(install))
    {
        let Some(file) = install.missing_file(&target.machine.setup) else {
            continue;
        };
        let is_offered = |(name, version): &(&String, &String)| {
            target.offers_version(name, |offered| offered == *version)
        };
        let (offered, withdrawn): (Vec<_>, Vec<_>) = install.packages.iter().partition(is_offered);
        if let Some((name, version)) = withdrawn.first() {
            plan.notes.push(format!(
                "No repository has {name} {version}, so its files cannot be put back."
            ));
        }
        let packages = offered
            .into_iter()
            .map(|(name, version)| Package::at(name, version));
        let transaction = Transaction {
            goal: Operation::Reinstall,
            ..Transaction::of(packages.collect())
        };
        let steps = target.install(
            Scope::Repair,
            &format!("Put back the files of {install}"),
            &format!("The packages are installed, but files such as {file} are gone."),
            transaction,
        );
        plan.append(target.change(&install.product, steps));
    }
    plan
}
