//! What DKMS needs to build a module for each kernel, and the check that it did.

use super::syntax;
use crate::base::error::{Error, Result};
use crate::machine::names;
use crate::steps::{Action, Plan, Risk, Scope, Target, Transaction};
use crate::words;

pub fn running_and_next<'a>(target: &Target<'a>) -> Vec<&'a str> {
    [target.running_kernel()]
        .into_iter()
        .chain(target.next_kernel())
        .collect()
}

pub fn build_tools(target: &Target, kernels: &[&str]) -> Result<Transaction> {
    let mut packages = Vec::new();
    for release in kernels {
        // The upgrade brings a kernel that boots in place of the next one.
        let is_superseded = target.request.upgrade_system && *release != target.running_kernel();
        if !has_headers(target, release) && !is_superseded {
            packages.push(
                syntax(target)
                    .kernel_headers(target, release)
                    .ok_or_else(|| no_headers(target, release))?,
            );
        }
    }
    let following = syntax(target).build_tools(target);
    let follows_newest = following
        .iter()
        .any(|package| names::is_deb_of_headers(&package.name));
    packages.extend(following);
    Ok(Transaction {
        may_add_kernel: follows_newest && target.repository.distribution.headers_bring_kernel,
        ..Transaction::of(packages)
    })
}

pub fn risk_of(tools: &Transaction) -> Option<Risk> {
    tools.may_add_kernel.then_some(Risk::KernelForHeaders)
}

fn has_headers(target: &Target, release: &str) -> bool {
    let Some(kernel) = &target.machine.kernel else {
        return false;
    };
    if release == kernel.release {
        kernel.has_headers
    } else {
        kernel.next_has_headers
    }
}

fn no_headers(target: &Target, release: &str) -> Error {
    let refusal = |which: &str| {
        Error::refused(format!(
            "the headers for {which}, {release}, are not in the repositories, so no driver can be built for it"
        ))
    };
    if release == target.running_kernel() {
        refusal("the running kernel").hint(way_to_another_kernel(target))
    } else {
        refusal("the kernel that boots next")
            .hint("install its headers from where that kernel came, or remove that kernel")
    }
}

fn way_to_another_kernel(target: &Target) -> String {
    if let Some(other) = &target.machine.driver.other_kernel_with_module {
        return format!("reboot into {other}, which has the driver's module");
    }
    let others = target
        .machine
        .kernel
        .iter()
        .flat_map(|kernel| &kernel.other_releases);
    if let Some(other) = others
        .rev()
        .find(|other| syntax(target).kernel_headers(target, other).is_some())
    {
        return format!("reboot into {other}, whose headers are there, then run this again");
    }
    let upgrade = syntax(target).conventions().upgrade_by_hand;
    format!(
        "update the kernel with `{upgrade}`, reboot, then run this again. A mainline or self-built kernel needs headers from where it came"
    )
}

/// A failed build is reported by `confirm_module`, with its cause.
pub fn build_module(scope: Scope, kernel: &str, reason: &str) -> Plan {
    Plan::of_step(
        scope,
        format!("Build the module for {kernel}"),
        reason,
        Action::try_to_run(words!["dkms", "autoinstall", "-k", kernel]),
    )
}

pub fn confirm_module(target: &Target, scope: Scope, branch: u32, kernel: &str) -> Plan {
    let title = if kernel == target.running_kernel() {
        "Confirm that the kernel module exists".into()
    } else {
        format!("Confirm the module for {kernel}")
    };
    let reason = "The package can install without an error even if its module fails to build.";
    Plan::of_step(
        scope,
        title,
        reason,
        Action::ConfirmModule {
            branch,
            kernel: kernel.into(),
        },
    )
}
