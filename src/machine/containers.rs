//! A machine's container engines, and what they have of NVIDIA's.

use serde::{Deserialize, Serialize};

use crate::catalog::Version;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Containers {
    pub docker: Option<Docker>,
    /// This user runs a daemon of their own.
    pub has_rootless_docker: bool,
    pub has_podman: bool,
    pub podman_version: Option<Version>,
    /// NVIDIA's Container Toolkit, from a package or not.
    pub has_toolkit: bool,
    pub toolkit_version: Option<Version>,
    /// The files that describe the GPUs to Podman and to a recent Docker.
    pub cdi_specs: Vec<String>,
    /// The descriptions are written in a form that Podman before 5.1 can read.
    pub writes_old_specs: bool,
    /// Docker has run since before the toolkit came, and so does not know `--gpus`.
    pub restart: Option<Restart>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restart {
    /// A run ended before it got that far.
    NotTried,
    /// Containers were running.
    PutOff,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Docker {
    pub kind: DockerKind,
    pub settings: DaemonSettings,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// Docker's service has an option beside which a runtime in daemon.json would be ignored, or would stop Docker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflicting_option: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DockerKind {
    Engine,
    Snap,
    Desktop,
}

/// What /etc/docker/daemon.json says of NVIDIA's runtime.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DaemonSettings {
    WithoutRuntime,
    /// With the runtime's program.
    WithRuntime(String),
    /// Only root may read it.
    Unreadable,
    Malformed(String),
}

impl Containers {
    /// The line in the toolkit's settings that `writes_old_specs` stands for.
    pub const OLD_SPECS: &str =
        "NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS=no-additional-gids-for-device-nodes";

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_docker(&self, kind: DockerKind) -> bool {
        self.docker
            .as_ref()
            .is_some_and(|docker| docker.kind == kind)
    }
}

impl Docker {
    /// The arguments for `env`, since the user's own settings may point the client at another daemon.
    pub const LIST_RUNNING: [&str; 4] = [
        "DOCKER_HOST=unix:///var/run/docker.sock",
        "docker",
        "ps",
        "-q",
    ];
    pub const FIRST_WITH_GPUS: &str = "19.03";
}
