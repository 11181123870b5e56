//! Filling a workspace with the sources as a plan will leave them.

use super::{PackageSession, Workspace};
use crate::base::error::Result;
use crate::base::paths;
use crate::steps::{Action, Plan, Scope, apply_edits, disabling};
use std::collections::BTreeMap;

/// Which of the machine's own sources are copied.
#[derive(Clone, Copy, PartialEq)]
pub enum OwnSources {
    All,
    WithoutNvidias,
    None,
}

impl Workspace {
    /// `key` is the checked signing key, if the plan installs one.
    pub fn new(
        site: &PackageSession,
        plan: &Plan,
        key: Option<&str>,
        own_sources: OwnSources,
    ) -> Result<Self> {
        let (host, syntax) = (site.host(), site.syntax());
        let workspace = Self::empty(host)?;
        let key = key.and_then(|key| syntax.key_file(key));
        let private_key = workspace.path("key.gpg");
        if let Some(bytes) = &key {
            host.write_in_place(&private_key, bytes)?;
            host.set_mode(&private_key, 0o644)?;
        }
        // Sources can hold passwords.
        host.own_folder(workspace.sources(), 0o700)?;
        for (path, bytes) in planned_sources(site, plan, own_sources) {
            let mut text = String::from_utf8_lossy(&bytes).into_owned();
            if key.is_some() {
                text = text.replace(
                    syntax.conventions().key_path,
                    &private_key.to_string_lossy(),
                );
            }
            host.write_in_place(workspace.sources().join(Self::name_of(&path)), text)?;
        }
        Ok(workspace)
    }
}

fn planned_sources(
    site: &PackageSession,
    plan: &Plan,
    own_sources: OwnSources,
) -> BTreeMap<String, Vec<u8>> {
    let (host, manager) = (site.host(), site.manager());
    let mut files = BTreeMap::new();
    for path in manager.source_files(host) {
        let Ok(bytes) = host.bytes(&path) else {
            continue;
        };
        match own_sources {
            OwnSources::All => {
                files.insert(path, bytes);
            }
            OwnSources::WithoutNvidias => {
                let nvidias = manager.nvidias_sources(&path, &String::from_utf8_lossy(&bytes));
                let edits = disabling(&nvidias.iter().collect::<Vec<_>>());
                files.insert(
                    path.replace("/cuda-", "/own-cuda-"),
                    apply_edits(&bytes, &edits),
                );
            }
            OwnSources::None => {}
        }
    }
    for step in &plan.steps {
        match &step.action {
            Action::EditSource { path, edits, .. } => {
                files
                    .entry(path.clone())
                    .and_modify(|bytes| *bytes = apply_edits(bytes, edits))
                    .or_default();
            }
            Action::WriteFile { path, contents }
                if paths::is_source(path) && step.scope != Scope::Component =>
            {
                files.entry(path.clone()).or_insert(contents.clone().into());
            }
            _ => {}
        }
    }
    files
}
