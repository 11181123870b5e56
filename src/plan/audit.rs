//! Which of a machine's NVIDIA sources is the sound one, and what is wrong with the rest.

use crate::base::openpgp::Pin;
use crate::base::paths;
use crate::catalog::{Catalog, Manager, Repository};
use crate::machine::{Machine, Origin, Platform, Request, Source};

const RETIRED_KEY: &str = "7FA2AF80";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    OtherRelease,
    RetiredKey,
    WrongKey,
    Clash,
    Repeat,
    OtherServer,
}

impl Fault {
    pub fn clause(self) -> &'static str {
        match self {
            Self::OtherRelease => "belongs to another release",
            Self::RetiredKey => "uses the key that NVIDIA retired in 2022",
            Self::WrongKey => "does not have NVIDIA's current key",
            Self::Clash => "names another key for the same repository, which stops all of apt",
            Self::Repeat => "repeats another entry",
            Self::OtherServer => "gives way to `--mirror`",
        }
    }
}

pub struct Audit<'a> {
    pub kept: Option<&'a Source>,
    pub faults: Vec<(&'a Source, Fault)>,
    pub pin: Pin,
    /// The kept entry, or ours if there is none, would be checked with the right key as things are.
    pub has_key: bool,
}

pub fn audit<'a>(
    catalog: &Catalog,
    machine: &'a Machine,
    request: &Request,
    repository: &Repository,
) -> Audit<'a> {
    if let Some(source) = only_source_of_a_driver(catalog, machine, repository) {
        return Audit {
            kept: Some(source),
            faults: Vec::new(),
            pin: Pin::default(),
            has_key: true,
        };
    }
    let pin = request
        .key
        .as_deref()
        .and_then(Pin::of)
        .or(catalog.keys.get(&repository.key).cloned())
        .unwrap_or_default();
    let directory = machine.repository_path();
    let is_apt = repository.manager() == Manager::Apt;
    let own_key = if is_apt {
        paths::APT_KEYRING.into()
    } else {
        format!("file://{}", paths::RPM_KEY)
    };
    let holds_pinned = |fingerprints: &[String]| {
        fingerprints.iter().any(|found| {
            pin.fingerprint
                .as_ref()
                .is_some_and(|pinned| pinned.eq_ignore_ascii_case(found))
        })
    };
    let own_key_is_right = holds_pinned(&machine.setup.key_fingerprints)
        || (pin.sha256.is_some() && machine.setup.files.get(paths::RPM_KEY) == pin.sha256.as_ref());
    // A mirror that the administrator set up may be signed with any key of theirs.
    let is_own_mirror = |source: &Source| {
        !source.is_on_nvidia_server() && request.mirror.is_none() && request.key.is_none()
    };
    let has_key = |source: &Source| match (is_apt, is_own_mirror(source)) {
        (true, true) => !source.key_fingerprints.is_empty(),
        (true, false) => holds_pinned(&source.key_fingerprints),
        (false, true) => {
            source.key.as_ref() != Some(&own_key) || !machine.setup.key_fingerprints.is_empty()
        }
        (false, false) => own_key_is_right,
    };
    let own_fault = |source: &Source| {
        let is_retired = source
            .key
            .iter()
            .chain(&source.key_fingerprints)
            .any(|key| key.to_uppercase().contains(RETIRED_KEY));
        if source.directory != directory {
            Some(Fault::OtherRelease)
        } else if request
            .mirror
            .as_ref()
            .is_some_and(|mirror| !source.address().starts_with(&format!("{mirror}/")))
        {
            Some(Fault::OtherServer)
        } else if source.key.as_ref() == Some(&own_key) || (is_apt && has_key(source)) {
            None
        } else if is_retired {
            Some(Fault::RetiredKey)
        } else {
            is_apt.then_some(Fault::WrongKey)
        }
    };

    let is_for_wsl = |source: &Source| {
        machine.platform == Platform::Wsl2
            && source.directory.starts_with("wsl-ubuntu")
            && holds_pinned(&source.key_fingerprints)
    };
    let sources = || {
        machine.sources.iter().filter(|source| {
            source.is_enabled && !is_for_wsl(source) && !machine.platform.is_jetson()
        })
    };
    let sound = sources().filter(|source| own_fault(source).is_none() && !source.is_source_code);
    let kept = sound.min_by_key(|source| {
        (
            source.key.as_ref() != Some(&own_key),
            !source.path.contains(&repository.directory),
        )
    });
    let fault = |source: &'a Source| {
        let clashes = is_apt
            && source.directory == directory
            && source.key.as_ref() != kept.map_or(Some(&own_key), |kept| kept.key.as_ref());
        match own_fault(source) {
            _ if kept.is_some_and(|kept| std::ptr::eq(kept, source)) => None,
            _ if clashes && kept.is_some() => Some(Fault::Clash),
            Some(fault) => Some(fault),
            None if clashes => Some(Fault::Clash),
            None => (!source.is_source_code).then_some(Fault::Repeat),
        }
    };
    let faults = sources()
        .filter_map(|source| Some((source, fault(source)?)))
        .collect();
    Audit {
        kept,
        faults,
        has_key: kept.map_or(own_key_is_right, has_key),
        pin,
    }
}

/// Another release's repository, where this release's has no driver at all for the GPU. Its owner keeps it on purpose.
fn only_source_of_a_driver<'a>(
    catalog: &Catalog,
    machine: &'a Machine,
    own: &Repository,
) -> Option<&'a Source> {
    let generations = machine
        .capabilities()
        .into_iter()
        .filter_map(|capability| catalog.generation(capability));
    if generations
        .filter_map(|generation| generation.last_branch)
        .min()?
        >= own.branches.0
    {
        return None;
    }
    machine.sources.iter().find(|source| {
        source.is_enabled && driver_only_offered_by(catalog, machine, source).is_some()
    })
}

/// The branch of NVIDIA's installed driver, if `source` has it and this release's own repository does not.
pub fn driver_only_offered_by(
    catalog: &Catalog,
    machine: &Machine,
    source: &Source,
) -> Option<u32> {
    let branch = machine.driver.version?.major();
    let other = catalog.repository(source.directory.split('/').next()?)?;
    let is_only_there = other.branches.contains(branch)
        && !machine.known_repository(catalog)?.branches.contains(branch);
    (machine.driver.origin == Origin::Nvidia && is_only_there).then_some(branch)
}
