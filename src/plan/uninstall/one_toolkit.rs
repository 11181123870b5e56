//! `uninstall X.Y`: one toolkit goes, with whatever only it had a use for.

use std::collections::BTreeSet;

use super::{Removal, Uninstall};
use crate::base::error::{Error, Result};
use crate::base::{paths, text};
use crate::catalog::{Cuda, Version};
use crate::machine::{InstalledCudnn, InstalledToolkit};
use crate::plan::switch_to;
use crate::steps::{Plan, Scope};
use crate::stored::journal::Journal;

impl Uninstall<'_> {
    pub(super) fn plan_for_one_toolkit(self, typed: Version) -> Result<(Plan, Journal)> {
        let Some(cuda) = self.named_toolkit(typed)? else {
            let plan = Plan {
                notes: vec![format!("CUDA {typed} is not installed.")],
                ..self.empty_plan()
            };
            return Ok((plan, self.journal.clone()));
        };
        let others: Vec<&InstalledToolkit> = self
            .machine
            .toolkits
            .iter()
            .filter(|toolkit| toolkit.home != cuda.home())
            .collect();
        let Some(successor) = self.successor(&others) else {
            let all = Self {
                removal: Removal::AllButTheDriver,
                ..self
            };
            let has_components = self.journal.has_scope(Scope::Component);
            return if has_components {
                Ok(all.plan_for(&[Scope::Toolkit]))
            } else {
                all.plan()
            };
        };
        let mut plan = self.empty_plan();
        let mut left = self.journal.clone();
        if self
            .machine
            .active_toolkit()
            .is_none_or(|active| active.home == cuda.home())
        {
            plan = switch_to(self.catalog, self.machine, successor.version.into())?;
        }
        let cudnns = self.cudnns_of_only(cuda, &others);
        let is_of_its_cudnn = |name: &str| {
            cudnns
                .iter()
                .any(|cudnn| name.contains(&format!("cudnn{}", cudnn.version.major())))
        };
        let has_archive = cudnns.iter().any(|cudnn| !cudnn.is_packaged);

        let mut packages = self.packages_of_toolkit(cuda);
        packages.extend(
            self.journal
                .packages
                .keys()
                .filter(|name| is_of_its_cudnn(name))
                .cloned(),
        );
        packages.extend(self.profilers_of_only(&packages));
        let locks = self.remove_locks(&mut left, |entry| {
            is_of_its_cudnn(&entry.line) || entry.line.contains(&cuda.package(""))
        });
        plan.append(self.remove_packages(&mut left, &packages, locks));
        self.remove_folders(&mut plan, &mut left, |folder| {
            folder == cuda.home() || (has_archive && folder == paths::CUDNN_ARCHIVE)
        });
        let is_its_own = |path: &str| {
            path == paths::pin(&cuda.package("cuda")) || path == paths::toolkit_loader_config(cuda)
        };
        self.undo_files(&mut plan, &mut left, |path, _| {
            is_of_its_cudnn(path)
                || is_its_own(path)
                || (has_archive && path == paths::LOADER_CONFIG)
        });
        plan.append(
            self.syntax()
                .owed_follow_ups(Scope::Undo, &plan, &self.machine.setup.owed),
        );
        Ok((plan, left))
    }

    /// Those that the wizard added for this toolkit's major, unless one of `others` is of that major too.
    fn cudnns_of_only(&self, cuda: Cuda, others: &[&InstalledToolkit]) -> Vec<&InstalledCudnn> {
        if others.iter().any(|other| other.version.major == cuda.major) {
            return Vec::new();
        }
        let is_ours = |source: &String| {
            self.journal.packages.contains_key(source) || self.present.folders.contains(source)
        };
        self.machine
            .cudnn
            .iter()
            .filter(|cudnn| cudnn.cuda_major == Some(cuda.major) && is_ours(&cudnn.source))
            .collect()
    }

    /// `None` if the machine has no such toolkit, not even a part of one.
    fn named_toolkit(self, typed: Version) -> Result<Option<Cuda>> {
        let known = self.catalog.toolkits.iter().map(|toolkit| toolkit.version);
        let installed = self.machine.toolkits.iter().map(|toolkit| toolkit.version);
        let named: BTreeSet<Cuda> = known
            .chain(installed)
            .filter(|cuda| cuda.agrees_with(typed))
            .collect();
        let ours: Vec<Cuda> = named
            .into_iter()
            .filter(|cuda| {
                !self.packages_of_toolkit(*cuda).is_empty()
                    || self.journal.folders.contains(&cuda.home())
            })
            .collect();
        match ours[..] {
            [cuda] => Ok(Some(cuda)),
            [] if self
                .machine
                .toolkits
                .iter()
                .any(|toolkit| toolkit.version.agrees_with(typed)) =>
            {
                Err(Error::refused(format!(
                    "cuda-wizard did not install CUDA {typed}, so it does not remove it"
                ))
                .hint("`cuda-wizard doctor` lists every CUDA install, and how to remove each"))
            }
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

    /// Those that the wizard added, and that are still there.
    pub(super) fn packages_of_toolkit(self, cuda: Cuda) -> BTreeSet<String> {
        let suffix = cuda.package("");
        let is_part =
            |name: &&String| name.ends_with(&suffix) || name.contains(&format!("{suffix}-"));
        self.journal
            .packages
            .keys()
            .filter(is_part)
            .filter(|name| self.present.has(name))
            .cloned()
            .collect()
    }

    /// Nsight's packages carry a year in place of the toolkit's number.
    fn profilers_of_only(self, going: &BTreeSet<String>) -> Vec<String> {
        let is_needed_by = |name: &String, is_going: bool| {
            let mut packages = self
                .present
                .packages
                .iter()
                .filter(|package| going.contains(&package.name) == is_going);
            packages.any(|package| package.needs.iter().flatten().any(|need| need == name))
        };
        let profilers = self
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
    fn successor<'t>(self, others: &[&'t InstalledToolkit]) -> Option<&'t InstalledToolkit> {
        let was_active = |toolkit: &InstalledToolkit| {
            self.journal
                .active_before
                .as_ref()
                .is_some_and(|(home, _)| *home == toolkit.home)
        };
        others
            .iter()
            .copied()
            .max_by_key(|toolkit| (toolkit.is_active, was_active(toolkit), toolkit.version))
    }
}
