//! Checking rpms against keys of our own choosing.

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::session::Session;
use crate::session::process::Ran;
use crate::words;

/// An rpm database of its own, so that no other key counts and the machine's database gains none.
pub struct PrivateKeyring<'a> {
    session: &'a Session,
    database: PathBuf,
}

impl<'a> PrivateKeyring<'a> {
    pub fn in_folder(session: &'a Session, folder: &Path) -> Self {
        Self {
            session,
            database: folder.join("rpmdb"),
        }
    }

    pub fn import(&self, key: &Path) -> Result<Ran> {
        self.rpmkeys("--import", words![key.display()])
    }

    /// The packages that no imported key has signed.
    pub fn unsigned(&self, mut packages: Vec<String>) -> Result<Vec<String>> {
        // rpmkeys's exit code is no guide: it also succeeds for a package with no signature at all.
        let verdicts = self.rpmkeys("--checksig", packages.clone())?.lines;
        packages.retain(|path| !verdicts.contains(&format!("{path}: digests signatures OK")));
        Ok(packages)
    }

    fn rpmkeys(&self, option: &str, files: Vec<String>) -> Result<Ran> {
        let command = words!["rpmkeys", "--dbpath", self.database.display(), option];
        self.session.ask(&[command, files].concat())
    }
}
