//! A private copy of the machine's sources as they will be once the plan has run. Asking it changes nothing.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::paths::PINS;
use crate::base::{openpgp, paths};
use crate::catalog::{Catalog, Manager};
use crate::machine::Source;
use crate::packages::{source_files, source_syntax};
use crate::steps::{Action, Plan, apply_edits, disabling};
use crate::words;

const PINNING_PACKAGES_FILE: &str = "nvidia-driver-pin";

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
        // root's apt reads it as an unprivileged user, who may not be let into root's TMPDIR.
        let parent = if host.is_root() {
            "/var/tmp".into()
        } else {
            std::env::temp_dir()
        };
        let workspace = Self {
            folder: tempfile::Builder::new()
                .prefix("cuda-wizard-")
                .tempdir_in(parent)?,
        };
        fs_err::set_permissions(
            workspace.folder.path(),
            std::fs::Permissions::from_mode(0o755),
        )?;
        let (own, key_path, key_bytes) = match plan.manager {
            Manager::Apt => (
                source_files::apt_files(host),
                paths::APT_KEYRING,
                key.and_then(openpgp::dearmor),
            ),
            Manager::Dnf => (
                source_files::dnf_files(host),
                paths::RPM_KEY,
                key.map(Vec::from),
            ),
        };
        let mut files: BTreeMap<String, Vec<u8>> = own
            .into_iter()
            .filter(|_| own_sources != OwnSources::None)
            .filter_map(|path| Some((path.clone(), host.bytes(&path).ok()?)))
            .collect();
        if own_sources == OwnSources::WithoutNvidias {
            files = files
                .into_iter()
                .map(|(path, bytes)| {
                    (
                        path.replace("/cuda-", "/own-cuda-"),
                        without_nvidias(&path, &bytes),
                    )
                })
                .collect();
        }
        for step in &plan.steps {
            match &step.action {
                Action::EditSource { path, edits, .. } => files
                    .entry(path.clone())
                    .and_modify(|bytes| *bytes = apply_edits(bytes, edits))
                    .or_default(),
                Action::WriteFile { path, contents }
                    if path.ends_with(".list") || path.ends_with(".repo") =>
                {
                    files.entry(path.clone()).or_insert(contents.clone().into())
                }
                _ => continue,
            };
        }
        let private_key = workspace.path("key.gpg");
        if let Some(bytes) = &key_bytes {
            fs_err::write(&private_key, bytes)?;
            fs_err::set_permissions(&private_key, std::fs::Permissions::from_mode(0o644))?;
        }
        // Sources can hold passwords.
        fs_err::create_dir(workspace.sources())?;
        fs_err::set_permissions(workspace.sources(), std::fs::Permissions::from_mode(0o700))?;
        for (path, bytes) in files {
            let text = String::from_utf8_lossy(&bytes);
            let text = if key_bytes.is_some() {
                text.replace(key_path, &private_key.to_string_lossy())
            } else {
                text.into()
            };
            fs_err::write(workspace.sources().join(Self::name_of(&path)), text)?;
        }
        Ok(workspace)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn sources(&self) -> PathBuf {
        self.path("sources")
    }

    /// apt's option for the pins as they will be once the plan's own, and its pinning package's, are in place.
    pub fn pins(
        &self,
        host: &Host,
        catalog: &Catalog,
        plan: &Plan,
        with_own: bool,
    ) -> Result<Vec<String>> {
        let (folder, branch) = (
            self.path("pins"),
            plan.transactions()
                .find_map(|transaction| transaction.driver_branch),
        );
        fs_err::create_dir_all(&folder)?;
        for name in host
            .list(PINS)
            .into_iter()
            .filter(|name| with_own && name != PINNING_PACKAGES_FILE)
        {
            fs_err::write(
                folder.join(&name),
                host.bytes(&format!("{PINS}/{name}")).unwrap_or_default(),
            )?;
        }
        for step in &plan.steps {
            if let Action::WriteFile { path, contents } = &step.action
                && path == paths::DRIVER_PIN
            {
                fs_err::write(folder.join(Self::name_of(path)), contents)?;
            }
        }
        let patterns: Vec<String> = catalog
            .driver_packages
            .deb
            .iter()
            .map(|pattern| format!("{pattern}:any"))
            .collect();
        let pinned = branch.map(|branch| {
            format!(
                "Package: {}\nPin: version {branch}.*\nPin-Priority: 1000\n",
                patterns.join(" ")
            )
        });
        fs_err::write(
            folder.join(PINNING_PACKAGES_FILE),
            pinned.unwrap_or_default(),
        )?;
        Ok(words![
            "-o",
            format!("Dir::Etc::PreferencesParts={}", folder.display())
        ])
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

fn without_nvidias(path: &str, bytes: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(bytes);
    let found: Vec<Source> = match path.ends_with(".repo") {
        true => source_syntax::ini_sections(&text)
            .iter()
            .filter_map(|section| section.as_cuda_source(str::to_owned))
            .collect(),
        false => source_syntax::apt_entries(path, &text)
            .iter()
            .filter_map(source_syntax::AptEntry::as_cuda_source)
            .collect(),
    };
    apply_edits(bytes, &disabling(&found.iter().collect::<Vec<_>>()))
}
