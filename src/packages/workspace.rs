//! A private copy of the machine's sources as they will be once the plan has run. Asking it changes nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::paths;
use crate::steps::{Action, Plan, Scope, apply_edits, disabling};

/// Which of the machine's own sources are copied.
#[derive(Clone, Copy, PartialEq)]
pub enum OwnSources {
    All,
    WithoutNvidias,
    None,
}

pub struct Workspace {
    folder: TempDir,
}

impl Workspace {
    /// `key` is the checked signing key, if the plan installs one.
    pub fn new(
        host: &Host,
        plan: &Plan,
        key: Option<&str>,
        own_sources: OwnSources,
    ) -> Result<Self> {
        let workspace = Self {
            folder: host.temp_folder_in(temporary_root(host), 0o755)?,
        };
        let syntax = super::syntax(plan.manager);
        let key = key.and_then(|key| syntax.key_file(key));
        let private_key = workspace.path("key.gpg");
        if let Some(bytes) = &key {
            host.write_in_place(&private_key, bytes)?;
            host.set_mode(&private_key, 0o644)?;
        }
        // Sources can hold passwords.
        host.own_folder(workspace.sources(), 0o700)?;
        for (path, bytes) in planned_sources(host, plan, own_sources) {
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

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn sources(&self) -> PathBuf {
        self.path("sources")
    }

    /// What the copy of one of the machine's source files is called.
    pub fn name_of(path: &str) -> String {
        let name = Path::new(path)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        if path == "/etc/apt/sources.list" {
            format!("00-{name}")
        } else {
            name.into()
        }
    }
}

/// root's apt reads there as an unprivileged user, who may not be let into root's TMPDIR.
pub(super) fn temporary_root(host: &Host) -> PathBuf {
    if host.is_root() {
        "/var/tmp".into()
    } else {
        host.temp_root()
    }
}

fn planned_sources(host: &Host, plan: &Plan, own_sources: OwnSources) -> BTreeMap<String, Vec<u8>> {
    let manager = super::manager(plan.manager);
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
