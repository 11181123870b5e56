//! What was chosen for a machine: the toolkit, cuDNN and the driver.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::catalog::{Cuda, Modules, Version};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Selection {
    pub cuda: Option<Cuda>,
    pub cudnn: Option<Version>,
    pub driver: DriverChoice,
    pub reason: String,
    /// Lines for the user to run. The wizard never does.
    pub pip: Vec<String>,
    #[serde(skip)]
    pub notes: Vec<String>,
}

impl Selection {
    pub fn pairing(&self) -> Option<Pairing> {
        Some(Pairing {
            cuda: self.cuda?,
            cudnn: self.cudnn,
        })
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.pairing(), self.driver.action) {
            (Some(pairing), DriverAction::None) => write!(f, "{pairing}"),
            (Some(pairing), _) => write!(f, "{pairing}, on {}", self.driver),
            (None, DriverAction::None) => f.write_str(&self.reason),
            (None, DriverAction::Keep) => {
                write!(f, "only driver {}", text::list(self.driver.branch, ""))
            }
            (None, _) => write!(f, "only {}", self.driver),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Pairing {
    pub cuda: Cuda,
    pub cudnn: Option<Version>,
}

impl fmt::Display for Pairing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cudnn {
            Some(cudnn) => f.pad(&format!(
                "CUDA {} with cuDNN {}",
                self.cuda,
                cudnn.truncated(3)
            )),
            None => f.pad(&format!("CUDA {}", self.cuda)),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DriverChoice {
    pub action: DriverAction,
    pub branch: Option<u32>,
    pub modules: Option<Modules>,
    /// The whole driver comes from Ubuntu's archive, with its signed modules.
    pub from_ubuntu: bool,
}

impl DriverChoice {
    /// What happens to the driver, in a few words.
    pub fn summary(&self) -> String {
        let branch = text::list(self.branch, "");
        let modules = text::list(self.modules, "");
        match self.action {
            DriverAction::None => "none is installed".into(),
            DriverAction::Keep => format!("{branch} stays"),
            DriverAction::Install => format!("installs {branch}, {modules} modules"),
            DriverAction::Replace => format!("replaces it with {branch}, {modules} modules"),
        }
    }

    /// The branch that is to be installed, if any is.
    pub fn new_branch(&self) -> Option<u32> {
        match self.action {
            DriverAction::Install | DriverAction::Replace => self.branch,
            DriverAction::Keep | DriverAction::None => None,
        }
    }
}

impl fmt::Display for DriverChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let branch = self
            .branch
            .map(|branch| format!(" {branch}"))
            .unwrap_or_default();
        let modules = self
            .modules
            .map(|modules| format!(" ({modules} modules)"))
            .unwrap_or_default();
        match self.action {
            DriverAction::None => f.write_str("no driver"),
            DriverAction::Keep => write!(f, "the installed driver{branch}"),
            DriverAction::Install => write!(f, "driver{branch}{modules}"),
            DriverAction::Replace => {
                write!(f, "driver{branch}{modules} in place of the installed one")
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DriverAction {
    Install,
    Keep,
    Replace,
    #[default]
    None,
}
