//! What the steps of one run share.

use super::provisional::Provisional;
use super::{marks, reserve};
use crate::apply::Job;
use crate::apply::keys::Keys;
use crate::apply::prefetch::Prefetch;
use crate::base::error::Result;
use crate::packages::{PackageSession, Resolution};
use crate::steps::Action;
use crate::stored::journal::Journal;

pub struct Executor<'a> {
    pub site: PackageSession<'a>,
    pub job: &'a Job,
    pub has_offline_copy: bool,
    pub keys: Keys,
    /// The toolkit's transaction as it was resolved before any change.
    pub main: Option<Resolution>,
    /// Every package and file of the transactions that were resolved then.
    pub known: Resolution,
    pub prefetch: Prefetch,
    pub journal: Journal,
    pub(super) provisional: Provisional,
    pub(super) has_installed: bool,
    /// What makes the toolkit active that is meant to be, as the run stands.
    pub(super) activation: Option<Action>,
}

impl<'a> Executor<'a> {
    pub fn new(site: PackageSession<'a>, job: &'a Job) -> Result<Self> {
        let mut journal = Journal::default();
        if job.needs_root() {
            reserve::release_room(site.host());
            journal = Journal::load(site.host())?;
            // This also stops a run on a machine whose packages cannot be read, which would look like one with none.
            let installed = site.installed_versions()?;
            marks::after_a_kill(&site, &mut journal, &installed);
            site.manager()
                .catch_up(site.host(), &mut journal, &installed);
        }
        Ok(Self {
            activation: site.machine.active_toolkit().map(crate::plan::link_to),
            site,
            job,
            has_offline_copy: false,
            keys: Keys::default(),
            main: None,
            known: Resolution::default(),
            prefetch: Prefetch::default(),
            journal,
            provisional: Provisional::default(),
            has_installed: false,
        })
    }
}
