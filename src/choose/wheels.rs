//! Which wheels of one framework suit this machine, for an environment that has the wrong ones.

use super::Judge;
use super::framework_advice::cudnn_pin;
use super::pick::obstacle;
use crate::catalog::{Build, Version};

pub struct Wheels<'a> {
    pub build: &'a Build,
    pub version: Version,
    /// A requirement that keeps pip from a cuDNN too new for the GPU.
    pub cudnn_pin: Option<String>,
}

/// The installed release if a build of it runs here, since other packages may need it. Otherwise the newest that does.
pub fn wheels_for<'a>(
    judge: &Judge<'a>,
    name: &str,
    installed: Option<Version>,
    python: Option<Version>,
) -> Option<Wheels<'a>> {
    let runnable: Vec<&Build> = judge
        .catalog
        .framework(name)?
        .builds
        .iter()
        .filter(|build| obstacle(judge, build).is_none())
        .collect();
    let same_release = installed.and_then(|version| {
        let build = runnable
            .iter()
            .find(|build| build.versions.covers(version))?;
        Some((*build, version.truncated(2)))
    });
    let (build, version) = same_release.or_else(|| {
        let build = runnable.iter().find(|build| {
            python
                .zip(build.python)
                .is_none_or(|(has, needs)| has >= needs)
        })?;
        Some((*build, build.versions.1))
    })?;
    Some(Wheels {
        build,
        version,
        cudnn_pin: cudnn_pin(judge, build),
    })
}
