//! Calling apt, on the machine's own lists or on private ones.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::Apt;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::packages::{PackageSyntax, Workspace};
use crate::steps::Transaction;
use crate::words;

pub const LISTS: &str = "/var/lib/apt/lists";
/// With 1 there, apt would close the output of every package's script.
pub const STATUS_SETTING: &str = "APT::Status-Fd=3";
/// `confold` answers dpkg's one question.
const UNATTENDED: [&str; 5] = [
    "Dpkg::Use-Pty=0",
    "Dpkg::Options::=--force-confdef",
    "Dpkg::Options::=--force-confold",
    "DPkg::Lock::Timeout=60",
    STATUS_SETTING,
];
/// The owner's settings that would make apt do more or less than the plan says, or print it another way.
const OVERRIDES: [&str; 12] = [
    "APT::Get::AutomaticRemove=false",
    "APT::Get::AutoRemove=false",
    "APT::Get::Purge=false",
    "APT::Get::Assume-No=false",
    "APT::Get::Trivial-Only=false",
    "APT::Get::Only-Upgrade=false",
    "APT::Get::Upgrade=true",
    "APT::Get::Download-Only=false",
    "APT::Get::Simulate=false",
    "APT::Cache::AllNames=false",
    "APT::Color=false",
    "quiet=1",
];

#[derive(Clone, Default)]
pub struct AptTool {
    /// These options go on every command line.
    pub options: Vec<String>,
    /// Preferences for one transaction, which come before the machine's own.
    pub pin: Option<Arc<NamedTempFile>>,
}

impl AptTool {
    pub fn private(host: &Host, workspace: &Workspace) -> Result<Self> {
        let apt = Self::in_folder(host, &workspace.path(""))?;
        Self::copy_lists(host, &workspace.path("")).map(|()| apt)
    }

    /// So that only changes are fetched. NVIDIA's are left out: those have to pass the pinned key.
    pub fn copy_lists(host: &Host, folder: &Path) -> Result<()> {
        let is_needed = |name: &String| {
            (name.contains("Release") || name.contains("_Packages"))
                && !name.contains("compute_cuda")
        };
        for name in host.list(LISTS).into_iter().filter(is_needed) {
            let list = format!("{LISTS}/{name}");
            let copy = folder.join("lists").join(&name);
            if let Some(modified) = host.modified(&list)
                && host.copy(&list, &copy).is_ok()
            {
                host.set_modified(&copy, modified)?;
            }
        }
        Ok(())
    }

    /// Takes its sources from `folder/sources`, and keeps its lists and cache beside them.
    pub fn in_folder(host: &Host, folder: &Path) -> Result<Self> {
        for part in ["lists/partial", "cache/archives/partial", "sources"] {
            host.create_dir_all(folder.join(part))?;
        }
        let hooks = ["Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"]
            .map(|hook| format!("#clear APT::Update::{hook};\n"));
        let extras = [
            "CNF",
            "DEP-11",
            "DEP-11-icons",
            "DEP-11-icons-small",
            "DEP-11-icons-hidpi",
            "Contents-deb",
        ]
        .map(|target| format!("#clear Acquire::IndexTargets::deb::{target};\n"));
        let at = folder.display();
        let settings = format!(
            "Dir::State::Lists \"{at}/lists\";\nDir::Cache \"{at}/cache\";\nDir::Cache::pkgcache \"pkgcache.bin\";\nDir::Cache::srcpkgcache \"\";\n\
             Dir::Etc::SourceList \"/dev/null\";\nDir::Etc::SourceParts \"{at}/sources\";\nDir::Log::Planner \"\";\nAcquire::Languages \"none\";\nAcquire::GzipIndexes \"false\";\n"
        );
        host.write_in_place(
            folder.join("apt.conf"),
            [hooks.concat(), extras.concat(), settings].concat(),
        )?;
        Ok(Self::default().with(words!["-c", folder.join("apt.conf").display()]))
    }

    pub fn command(&self, program: &str, arguments: Vec<String>) -> Vec<String> {
        let overrides = as_options(&OVERRIDES);
        let pin = self.pin.iter().flat_map(|file| {
            words![
                "-o",
                format!("Dir::Etc::Preferences={}", file.path().display())
            ]
        });
        [
            words![program],
            overrides,
            self.options.clone(),
            pin.collect(),
            arguments,
        ]
        .concat()
    }

    pub fn archives(host: &Host) -> PathBuf {
        Self::default()
            .folder(host, "Dir::Cache::archives")
            .unwrap_or("/var/cache/apt/archives".into())
    }

    pub fn folder(&self, host: &Host, setting: &str) -> Option<PathBuf> {
        let question = [
            self.options.clone(),
            words!["shell", "FOLDER", format!("{setting}/d")],
        ]
        .concat();
        let answer = host.output(
            "apt-config",
            &question.iter().map(String::as_str).collect::<Vec<_>>(),
        )?;
        answer.split('\'').nth(1).map(PathBuf::from)
    }

    /// The values of these settings, and of all below them.
    pub fn settings(host: &Host, names: &[&str]) -> Vec<String> {
        let question = [&["dump", "--no-empty", "--format", "%v%n"], names].concat();
        let values = host.output("apt-config", &question).unwrap_or_default();
        values.lines().map(String::from).collect()
    }

    /// For a question that no pin can change the answer to. Reading them takes longer than such a question.
    pub fn without_pins(&self) -> Self {
        let nowhere = as_options(&[
            "Dir::Etc::Preferences=/dev/null",
            "Dir::Etc::PreferencesParts=/dev/null",
        ]);
        Self {
            pin: None,
            ..self.with(nowhere)
        }
    }

    pub fn with(&self, options: Vec<String>) -> Self {
        Self {
            options: [self.options.clone(), options].concat(),
            pin: self.pin.clone(),
        }
    }

    pub fn unattended(&self, transaction: &Transaction) -> Vec<String> {
        let settings = as_options(&UNATTENDED);
        self.command(
            "apt-get",
            Apt.command(transaction)
                .into_iter()
                .skip(1)
                .chain(settings)
                .collect(),
        )
    }
}

pub fn as_options(settings: &[&str]) -> Vec<String> {
    settings
        .iter()
        .flat_map(|setting| words!["-o", setting])
        .collect()
}

/// apt downloads into `partial`, and then moves each file up.
pub fn with_partial(folder: &Path) -> [PathBuf; 2] {
    [folder.into(), folder.join("partial")]
}
