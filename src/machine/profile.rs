//! How much of a toolkit is installed.

use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Profile {
    #[default]
    Full,
    Develop,
    Runtime,
}

impl Profile {
    pub fn has_compiler(self) -> bool {
        self != Self::Runtime
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}
