//! A step that runs the package manager.

use serde::Serialize;

use crate::base::openpgp::Pin;
use crate::steps::{self, Operation};

#[derive(Serialize)]
pub struct Transaction<'a> {
    goal: &'static str,
    install: Vec<Package<'a>>,
    remove: &'a [String],
    may_remove: &'a [String],
    replace: &'a [String],
    pin: Option<&'a str>,
    may_downgrade: bool,
    may_add_kernel: bool,
    keeps_configuration: bool,
    driver_branch: Option<u32>,
    is_optional: bool,
    options: &'a [String],
    signed_package: Option<SignedPackage<'a>>,
}

#[derive(Serialize)]
struct Package<'a> {
    name: &'a str,
    version: Option<&'a str>,
}

#[derive(Serialize)]
struct SignedPackage<'a> {
    url: &'a str,
    key_url: &'a str,
    pin: &'a Pin,
}

impl<'a> From<&'a steps::Transaction> for Transaction<'a> {
    fn from(transaction: &'a steps::Transaction) -> Self {
        let install = transaction.install.iter().map(|package| Package {
            name: &package.name,
            version: package.version.as_deref(),
        });
        let signed_package = transaction
            .signed_package
            .as_deref()
            .map(|signed| SignedPackage {
                url: &signed.url,
                key_url: &signed.key_url,
                pin: &signed.pin,
            });
        Self {
            goal: match transaction.goal {
                Operation::Packages => "packages",
                Operation::Reinstall => "reinstall",
                Operation::UpgradeSystem => "upgrade_system",
                Operation::FixBroken => "fix_broken",
            },
            install: install.collect(),
            remove: &transaction.remove,
            may_remove: &transaction.may_remove,
            replace: &transaction.replace,
            pin: transaction.pin.as_deref(),
            may_downgrade: transaction.may_downgrade,
            may_add_kernel: transaction.may_add_kernel,
            keeps_configuration: transaction.keeps_configuration,
            driver_branch: transaction.driver_branch,
            is_optional: transaction.is_optional,
            options: &transaction.options,
            signed_package,
        }
    }
}
