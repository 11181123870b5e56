//! What each screen offers. Drawing and key handling both read these lists, so they cannot disagree.

use super::options::tick;
use super::pairings::PairingRow;
use super::state::{Screen, Wizard};
use crate::catalog::gpus;
use crate::words;

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Continue,
    Verify,
    Doctor,
    Uninstall,
    OtherGpu,
    OtherSystem,
    Gpu(usize),
    System(usize),
    Pairing(usize),
    ByFramework,
    Framework(usize),
    Profile,
    Cudnn,
    Static,
    Samples,
    Driver,
    UpgradeSystem,
    VerifyAfterwards,
    Console,
    Run,
    Resolve,
    Save,
    Fix,
    Back,
    StartOver,
    Quit,
}

pub struct Item {
    pub choice: Choice,
    /// Columns.
    pub cells: Vec<String>,
    pub is_dim: bool,
}

impl Wizard {
    pub fn items(&self) -> Vec<Item> {
        let Some(machine) = &self.machine else {
            return Vec::new();
        };
        let catalog = &self.context.catalog;
        let item = |choice, cells| Item {
            choice,
            cells,
            is_dim: false,
        };
        let offered = |items: Vec<(bool, Choice, Vec<String>)>| {
            items
                .into_iter()
                .filter(|(applies, ..)| *applies)
                .map(|(_, choice, cells)| item(choice, cells))
                .collect()
        };
        let (is_here, has_cuda) = (
            !machine.is_elsewhere,
            !machine.toolkits.is_empty() || !machine.cudnn.is_empty(),
        );
        let plan = self.proposal.as_ref().map(|proposal| &proposal.job.plan);
        let has_steps = plan.is_some_and(|plan| !plan.steps.is_empty());
        match self.screen {
            Screen::Machine => offered(vec![
                (
                    true,
                    Choice::Continue,
                    words![if self.lacks_gpu() {
                        "Pick a GPU to plan for"
                    } else if self.lacks_system() {
                        "Pick a system to plan for"
                    } else {
                        "Choose CUDA and cuDNN"
                    }],
                ),
                (
                    is_here && has_cuda,
                    Choice::Verify,
                    words!["Verify the install on the GPU"],
                ),
                (
                    has_cuda || self.findings().next().is_some(),
                    Choice::Doctor,
                    words!["Doctor: see what is wrong, and mend it"],
                ),
                (
                    is_here && (has_cuda || !machine.setup.files.is_empty()),
                    Choice::Uninstall,
                    words!["Uninstall what the wizard added"],
                ),
                (
                    !self.lacks_gpu(),
                    Choice::OtherGpu,
                    words!["Plan for another GPU"],
                ),
                (
                    !self.lacks_system(),
                    Choice::OtherSystem,
                    words!["Plan for another system"],
                ),
            ]),
            Screen::PickGpu => {
                let models =
                    catalog
                        .reference
                        .common_gpus
                        .iter()
                        .enumerate()
                        .filter_map(|(index, name)| {
                            Some((index, name, gpus::by_name(catalog, name).ok()?.capability?))
                        });
                let generation = |capability| {
                    catalog
                        .generation(capability)
                        .map_or("", |generation| &generation.name)
                };
                models
                    .map(|(index, name, capability)| {
                        item(
                            Choice::Gpu(index),
                            words![
                                name,
                                generation(capability),
                                format!("compute capability {capability}")
                            ],
                        )
                    })
                    .collect()
            }
            Screen::PickSystem => catalog
                .repositories
                .iter()
                .enumerate()
                .map(|(index, repository)| {
                    item(
                        Choice::System(index),
                        words![
                            repository.system(),
                            format!(
                                "CUDA {} to {}",
                                repository.toolkits.0, repository.toolkits.1
                            )
                        ],
                    )
                })
                .collect(),
            Screen::Pairing => {
                let row = |(index, row): (usize, &PairingRow)| {
                    let verdict = match (&row.selection, row.tag) {
                        (Err(_), _) => "does not fit",
                        (_, "") => "fits",
                        (_, tag) => tag,
                    };
                    Item {
                        is_dim: row.selection.is_err(),
                        ..item(Choice::Pairing(index), words![row.label, verdict])
                    }
                };
                let mut items: Vec<Item> = self.pairings.iter().enumerate().map(row).collect();
                let headline = self
                    .pairings
                    .iter()
                    .take_while(|row| !row.tag.is_empty())
                    .count();
                items.splice(
                    headline..headline,
                    (!machine.platform.is_jetson())
                        .then(|| item(Choice::ByFramework, words!["Choose by framework...", ""])),
                );
                items
            }
            Screen::Frameworks => {
                let is_wanted = |name: &str| {
                    self.base
                        .frameworks
                        .iter()
                        .any(|wanted| wanted.name == name)
                };
                let boxes = catalog
                    .frameworks
                    .iter()
                    .enumerate()
                    .map(|(index, framework)| {
                        item(
                            Choice::Framework(index),
                            words![format!(
                                "{} {}",
                                tick(is_wanted(&framework.name)),
                                framework.title
                            )],
                        )
                    });
                boxes
                    .chain([item(Choice::Continue, words!["Continue"])])
                    .collect()
            }
            Screen::Options => offered(self.options(machine)),
            Screen::Review => offered(vec![
                (
                    is_here,
                    Choice::Run,
                    words![if !has_steps {
                        "Finish"
                    } else if self.is_installing() {
                        "Install"
                    } else {
                        "Run"
                    }],
                ),
                (has_steps, Choice::Save, words!["Save script"]),
                (
                    has_steps && self.is_installing() && self.request.offline.is_none(),
                    Choice::Resolve,
                    words!["Resolve sizes"],
                ),
                (true, Choice::Quit, words!["Quit"]),
            ]),
            Screen::Doctor => offered(vec![
                (
                    !self.diagnosis.remedies().is_empty(),
                    Choice::Fix,
                    words!["Mend"],
                ),
                (true, Choice::Back, words!["Back"]),
            ]),
            Screen::Progress => Vec::new(),
            Screen::Result => offered(vec![
                (true, Choice::Quit, words!["Quit"]),
                (true, Choice::StartOver, words!["Back to the start"]),
            ]),
        }
    }

    /// Having no driver yet is what the wizard is for, not news.
    pub fn findings(&self) -> impl Iterator<Item = &crate::doctor::Finding> {
        self.diagnosis
            .findings
            .iter()
            .filter(|finding| finding.id != "no-driver")
    }

    pub fn lacks_gpu(&self) -> bool {
        self.machine.as_ref().is_some_and(|machine| {
            machine
                .gpus
                .iter()
                .any(|gpu| gpu.compute_capability.is_none())
                || (machine.gpus.is_empty() && !machine.platform.is_jetson())
        })
    }

    pub fn lacks_system(&self) -> bool {
        self.base.prefix.is_none()
            && self
                .machine
                .as_ref()
                .is_some_and(|machine| machine.supported_repository(&self.context.catalog).is_err())
    }
}
