//! Which of a machine's NVIDIA sources is the sound one, and what is wrong with the rest.

use crate::base::openpgp::Pin;
use crate::catalog::{Catalog, Repository};
use crate::machine::{Machine, Origin, Platform, Request, Source};
use crate::packages::Conventions;

const RETIRED_KEY: &str = "7FA2AF80";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SourceFault {
    Dead,
    OtherRelease,
    RetiredKey,
    WrongKey,
    Clash,
    Repeat,
    OtherServer,
}

impl SourceFault {
    pub fn clause(self) -> &'static str {
        match self {
            Self::Dead => "leads to no repository",
            Self::OtherRelease => "belongs to another release",
            Self::RetiredKey => "uses the key that NVIDIA retired in 2022",
            Self::WrongKey => "does not have NVIDIA's current key",
            Self::Clash => "names another key for the same repository, which stops all of apt",
            Self::Repeat => "repeats another entry",
            Self::OtherServer => "is replaced by `--mirror`",
        }
    }
}

pub struct SourceCheck<'a> {
    pub kept: Option<&'a Source>,
    pub faults: Vec<(&'a Source, SourceFault)>,
    pub pin: Pin,
    /// The kept entry, or ours if there is none, would be checked with the right key as things are.
    pub has_key: bool,
}

pub fn check_sources<'a>(
    catalog: &Catalog,
    machine: &'a Machine,
    request: &Request,
    repository: &Repository,
) -> SourceCheck<'a> {
    if let Some(source) = only_source_of_a_driver(catalog, machine, repository) {
        return SourceCheck {
            kept: Some(source),
            faults: machine
                .sources
                .iter()
                .filter(|other| other.is_enabled && other.is_dead())
                .map(|dead| (dead, SourceFault::Dead))
                .collect(),
            pin: Pin::default(),
            has_key: true,
        };
    }
    let typed_pin = request.key.as_deref().and_then(Pin::of);
    let rules = Rules {
        machine,
        request,
        pin: typed_pin
            .or(catalog.keys.get(&repository.key).cloned())
            .unwrap_or_default(),
        conventions: crate::packages::syntax(repository.manager()).conventions(),
    };
    let sources: Vec<&Source> = machine
        .sources
        .iter()
        .filter(|source| rules.applies_to(source))
        .collect();
    let sound = sources
        .iter()
        .copied()
        .filter(|source| rules.own_fault(source).is_none() && !source.is_source_code);
    let kept = sound.min_by_key(|source| {
        (
            !rules.names_our_key(source),
            !source.path.contains(&repository.directory),
        )
    });
    let faults = sources
        .into_iter()
        .filter_map(|source| Some((source, rules.fault(source, kept)?)))
        .collect();
    let has_key = kept.map_or(rules.our_key_is_right(), |kept| rules.has_key(kept));
    SourceCheck {
        kept,
        faults,
        has_key,
        pin: rules.pin,
    }
}

struct Rules<'a> {
    machine: &'a Machine,
    request: &'a Request,
    pin: Pin,
    conventions: &'static Conventions,
}

impl Rules<'_> {
    fn applies_to(&self, source: &Source) -> bool {
        let platform = self.machine.platform;
        let is_for_wsl = platform == Platform::Wsl2
            && source.directory.starts_with("wsl-ubuntu")
            && self.has_pinned(&source.key_fingerprints);
        source.is_enabled && !is_for_wsl && !platform.is_jetson()
    }

    fn fault(&self, source: &Source, kept: Option<&Source>) -> Option<SourceFault> {
        if kept.is_some_and(|kept| std::ptr::eq(kept, source)) {
            return None;
        }
        let has_same_key = kept.map_or(self.names_our_key(source), |kept| kept.key == source.key);
        let clashes = self.conventions.has_key_per_source
            && source.directory == self.machine.repository_path()
            && !has_same_key;
        if clashes && kept.is_some() {
            return Some(SourceFault::Clash);
        }
        let beside_ours = if clashes {
            Some(SourceFault::Clash)
        } else {
            (!source.is_source_code).then_some(SourceFault::Repeat)
        };
        self.own_fault(source).or(beside_ours)
    }

    /// What would be wrong with it even if it stood alone.
    fn own_fault(&self, source: &Source) -> Option<SourceFault> {
        if source.is_dead() {
            return Some(SourceFault::Dead);
        }
        if source.directory != self.machine.repository_path() {
            return Some(SourceFault::OtherRelease);
        }
        if self
            .request
            .mirror
            .as_ref()
            .is_some_and(|mirror| !source.address().starts_with(&format!("{mirror}/")))
        {
            return Some(SourceFault::OtherServer);
        }
        let needs_own_key = self.conventions.has_key_per_source;
        if self.names_our_key(source) || (needs_own_key && self.has_key(source)) {
            return None;
        }
        if source
            .key
            .iter()
            .chain(&source.key_fingerprints)
            .any(|key| key.to_uppercase().contains(RETIRED_KEY))
        {
            return Some(SourceFault::RetiredKey);
        }
        needs_own_key.then_some(SourceFault::WrongKey)
    }

    fn has_key(&self, source: &Source) -> bool {
        // A mirror that the administrator set up may be signed with any key of theirs.
        let is_own_mirror = !source.is_on_nvidia_server()
            && self.request.mirror.is_none()
            && self.request.key.is_none();
        match (self.conventions.has_key_per_source, is_own_mirror) {
            (true, true) => !source.key_fingerprints.is_empty(),
            (true, false) => self.has_pinned(&source.key_fingerprints),
            (false, true) => {
                !self.names_our_key(source) || !self.machine.setup.key_fingerprints.is_empty()
            }
            (false, false) => self.our_key_is_right(),
        }
    }

    fn names_our_key(&self, source: &Source) -> bool {
        source.key.as_deref() == Some(self.conventions.key_reference)
    }

    fn our_key_is_right(&self) -> bool {
        let setup = &self.machine.setup;
        let has_pinned_bytes = self.pin.sha256.is_some()
            && setup.files.get(self.conventions.key_path) == self.pin.sha256.as_ref();
        self.has_pinned(&setup.key_fingerprints) || has_pinned_bytes
    }

    fn has_pinned(&self, fingerprints: &[String]) -> bool {
        self.pin.fingerprint.as_ref().is_some_and(|pinned| {
            fingerprints
                .iter()
                .any(|found| pinned.eq_ignore_ascii_case(found))
        })
    }
}

/// Whether a missing key for `source` is the wizard's to install. Otherwise its package manager fetches it.
pub fn takes_our_key(conventions: &Conventions, source: &Source) -> bool {
    conventions.has_key_per_source
        || source
            .key
            .as_ref()
            .is_some_and(|key| key.ends_with(conventions.key_path))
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
