//! One row of a list or one button, and what choosing it means.

use crate::catalog::Cuda;
use crate::words;

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Profile,
    Cudnn,
    Static,
    Samples,
    Driver,
    Place,
    RestartDocker,
    UpgradeSystem,
    VerifyAfterwards,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    // What to install
    Goal(usize),
    MoreGoals,
    Tick(usize),
    Pairings,
    Drivers,
    Version(usize),
    Remedy(usize),
    OtherGpu,
    OtherSystem,
    Gpu(usize),
    System(usize),
    Setting(Setting),
    Continue,

    // A machine that is set up
    Test,
    Doctor,
    Fix,
    Toolkit(Cuda),
    Activate(Cuda),
    Upgrade,
    Add,
    Removals,
    Removal(usize),
    History,
    Undo(u32),

    // The review
    Run,
    Options,
    Profilers,
    TakeNearest,
    Detail,
    Save,

    // After a run
    Stop,
    Retry,
    Resume,
    SetUpKey,
    AskToReboot,
    Reboot,
    RestartDocker,

    Back,
    LookAgain,
    Home,
    Quit,
}

pub struct Item {
    pub choice: Choice,
    /// Columns.
    pub cells: Vec<String>,
    pub is_dim: bool,
}

impl Item {
    pub fn new(choice: Choice, cells: Vec<String>) -> Self {
        Self {
            choice,
            cells,
            is_dim: false,
        }
    }

    pub fn plain(choice: Choice, label: &str) -> Self {
        Self::new(choice, words![label])
    }

    pub fn matches(&self, filter: &str) -> bool {
        self.cells
            .join(" ")
            .to_lowercase()
            .contains(&filter.to_lowercase())
    }
}
