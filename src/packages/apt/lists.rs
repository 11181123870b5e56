//! apt's lists and pins as they will be, asked without changing the machine.

use std::path::Path;

use super::super::manager::PackageSession;
use super::super::resolution::Resolution;
use super::super::workspace::Workspace;
use super::tool::AptTool;
use super::{bundle, files, pins, solver};
use crate::base::error::Result;
use crate::download::Remote;
use crate::packages::Lists;
use crate::steps::{Action, Plan, Transaction};
use crate::stored::bundle::BundledRepository;
use crate::words;

impl Lists for AptTool {
    fn assume_holds(
        &mut self,
        site: &PackageSession,
        workspace: &Workspace,
        plan: &Plan,
    ) -> Result<()> {
        let folder = workspace.path("pins");
        site.host().create_dir_all(&folder)?;
        for name in site.host().list(files::PINS) {
            let pin = site
                .host()
                .bytes(format!("{}/{name}", files::PINS))
                .unwrap_or_default();
            site.host().write_in_place(folder.join(&name), pin)?;
        }
        self.options.extend(planned_pins(site, &folder, plan)?);
        Ok(())
    }

    fn simulate(&self, site: &PackageSession, transaction: &Transaction) -> Result<Resolution> {
        let (apt, transaction) = solver::prepare(self, &site.session, transaction)?;
        solver::resolve(&apt, &site.session, &transaction)
    }

    fn collect(
        &self,
        site: &PackageSession,
        workspace: &Workspace,
        plan: &Plan,
        everything: &Transaction,
        folder: &Path,
    ) -> Result<(Vec<BundledRepository>, Vec<Remote>)> {
        let pins = planned_pins(site, &workspace.path("pins"), plan)?;
        bundle::collect(site, &self.with(pins), workspace, everything, folder)
    }
}

/// Puts the plan's own pin, and its pinning package's, into `folder`. Returns apt's option for that folder.
fn planned_pins(site: &PackageSession, folder: &Path, plan: &Plan) -> Result<Vec<String>> {
    let host = site.host();
    host.create_dir_all(folder)?;
    for step in &plan.steps {
        if let Action::WriteFile { path, contents } = &step.action
            && path == files::DRIVER_PIN
        {
            host.write_in_place(folder.join(Workspace::name_of(path)), contents)?;
        }
    }
    let branch = plan
        .transactions()
        .find_map(|transaction| transaction.driver_branch);
    let pin = branch.map(|branch| pins::of_pinning_package(&site.catalog.driver_packages, branch));
    host.write_in_place(folder.join("nvidia-driver-pin"), pin.unwrap_or_default())?;
    Ok(words![
        "-o",
        format!("Dir::Etc::PreferencesParts={}", folder.display())
    ])
}
