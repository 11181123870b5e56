//! Pins that keep a library to one build, or a toolkit at one update, and reading them back.

use super::{files, pins};
use crate::base::host::Host;
use crate::catalog::Version;
use crate::machine::Setup;
use crate::steps::hold::{BUILD_REASON, EXACT_REASON};
use crate::steps::{Around, BuildHold, HEADER, Scope, Target, UpdateHold};

pub fn hold_build(target: &Target, hold: &BuildHold) -> Around {
    let patterns = hold
        .component
        .hold
        .iter()
        .map(|pattern| (pattern.clone(), hold.version.clone()));
    let contents = format!(
        "{HEADER}\n{}",
        pins::preferring(&patterns.collect::<Vec<_>>())
    );
    let path = files::pin(&hold.component.name);
    Around {
        before: target.write_file(Scope::Toolkit, &hold.title(), BUILD_REASON, &path, contents),
        ..Around::default()
    }
}

/// It keeps whatever is installed, so it comes last, and then shows that the transaction is done.
pub fn hold_update(target: &Target, hold: &UpdateHold) -> Around {
    let contents = format!("{HEADER}\n{}", pins::holding_update(hold.update));
    let path = files::pin(&hold.cuda().package("cuda"));
    Around {
        after: target.write_file(Scope::Toolkit, &hold.title(), EXACT_REASON, &path, contents),
        ..Around::default()
    }
}

pub fn read_holds(host: &Host, setup: &mut Setup) {
    let of_toolkits = host
        .paths_in(files::PINS)
        .into_iter()
        .filter(|path| path.starts_with(&files::pin("cuda-")));
    setup.held_toolkits = of_toolkits
        .filter_map(|path| exact_version_in(host, &path))
        .collect();
    setup.held_driver = exact_version_in(host, files::DRIVER_PIN);
}

fn exact_version_in(host: &Host, path: &str) -> Option<Version> {
    host.read(path)?.lines().find_map(|line| {
        line.strip_prefix("Pin: version ")?
            .strip_suffix("-*")?
            .parse()
            .ok()
    })
}
