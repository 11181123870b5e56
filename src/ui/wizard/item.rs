//! One row of a menu, and what choosing it means.

use crate::words;

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Profile,
    Cudnn,
    Static,
    Samples,
    Driver,
    UpgradeSystem,
    VerifyAfterwards,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Continue,
    Goal(usize),
    MoreGoals,
    Tick(usize),
    Versions,
    Verify,
    Doctor,
    Upgrade,
    Add,
    Uninstall,
    OtherGpu,
    OtherSystem,
    Gpu(usize),
    System(usize),
    Pairing(usize),
    Setting(Setting),
    Run,
    Options,
    Detail,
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
}
