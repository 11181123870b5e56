//! Calling apt, on the machine's own lists or on private ones.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::super::manager::Relations;
use super::super::resolution::Resolution;
use super::super::retry::retry_while_out_of_step;
use super::super::workspace::Workspace;
use super::refresh::Refresh;
use super::{Apt, output};
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::patterns::Patterns;
use crate::download::Remote;
use crate::machine::Index;
use crate::machine::Needs;
use crate::packages::PackageSyntax;
use crate::packages::apt::database;
use crate::session::Session;
use crate::session::process::{Ran, STATUS_DESCRIPTOR};
use crate::steps::{Package, Transaction};
use crate::words;

const LISTS: &str = "/var/lib/apt/lists";
const PREFERENCES: &str = "/etc/apt/preferences";
/// `confold` answers dpkg's one question.
const UNATTENDED: [&str; 4] = [
    "Dpkg::Use-Pty=0",
    "Dpkg::Options::=--force-confdef",
    "Dpkg::Options::=--force-confold",
    "DPkg::Lock::Timeout=60",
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
    /// They go on every command line.
    pub options: Vec<String>,
    /// Preferences for one transaction, which come before the machine's own.
    pin: Option<Arc<NamedTempFile>>,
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
        let overrides = OVERRIDES
            .iter()
            .flat_map(|setting| words!["-o", setting])
            .collect();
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

    /// Refreshes the lists. Only the source at `ours` has to answer; the others that fail are returned.
    pub fn update(&self, session: &Session, ours: Option<&str>) -> Result<Vec<String>> {
        let lists = self
            .folder(&session.host, "Dir::State::Lists")
            .unwrap_or(LISTS.into());
        retry_while_out_of_step(session, || {
            let ran = session.download(&self.command("apt-get", words!["update"]), &lists)?;
            let refresh = Refresh {
                configured: self.source_addresses(session, &["--no-release-info"])?,
                with_index: self.source_addresses(session, &[])?,
                unfinished: session.host.list(lists.join("partial")),
                ran,
            };
            refresh.outcome(ours)
        })
    }

    fn source_addresses(&self, session: &Session, options: &[&str]) -> Result<Vec<String>> {
        let mut question = words![
            "indextargets",
            "--format",
            "$(REPO_URI)",
            "Created-By: Packages"
        ];
        question.extend(options.iter().map(ToString::to_string));
        let ran = session.ask(&self.command("apt-get", question))?;
        Ok(ran
            .lines
            .into_iter()
            .filter(|line| line.contains(":/") && !line.contains(' '))
            .collect())
    }

    /// The source file, and apt's words about it, that stop it from reading any source at all.
    pub fn unreadable_source(
        &self,
        session: &Session,
        workspace: &Workspace,
    ) -> Result<Option<(PathBuf, String)>> {
        let ran = session.ask(&self.command("apt-get", words!["--print-uris", "update"]))?;
        let folder = workspace.sources().to_string_lossy().into_owned();
        let culprit = |line: &String| {
            let named = line
                .split(' ')
                .find(|word| word.starts_with(&folder))
                .map(PathBuf::from);
            let file = named.or_else(|| {
                last_file_with(
                    &session.host,
                    &folder,
                    line.split("regarding source ").nth(1)?,
                )
            })?;
            Some((file, line.replace(&format!("{folder}/"), "")))
        };
        Ok(ran
            .lines
            .iter()
            .filter(|line| !ran.succeeded && line.starts_with("E: "))
            .find_map(culprit))
    }

    /// Every name, and the versions of those that match one of `patterns`.
    pub fn index(&self, session: &Session, patterns: &[String]) -> Result<Index> {
        let names = session
            .ask(&self.command("apt-cache", words!["pkgnames"]))?
            .or_fail()?
            .lines;
        let matcher = Patterns::new(patterns);
        let versioned: Vec<String> = names
            .iter()
            .filter(|name| matcher.matches(name))
            .cloned()
            .collect();
        let needs = self.needs_of_whole_toolkits(session, patterns, &versioned)?;
        let listed =
            session.ask(&self.command("apt-cache", [words!["madison"], versioned].concat()))?;
        let mut others = listed.lines.clone();
        others.retain(|line| !line.contains("/compute/cuda/repos/"));
        Ok(Index {
            names: names.into_iter().collect(),
            versions: output::versions(&listed.lines),
            foreign: output::versions(&others),
            needs,
            ..Index::default()
        })
    }

    /// It takes a run of its own, so it is asked only where `patterns` has a whole toolkit.
    fn needs_of_whole_toolkits(
        &self,
        session: &Session,
        patterns: &[String],
        names: &[String],
    ) -> Result<Needs> {
        let endings: Vec<&str> = patterns
            .iter()
            .filter_map(|pattern| pattern.strip_prefix('*'))
            .collect();
        let parts: Vec<String> = names
            .iter()
            .filter(|name| endings.iter().any(|ending| name.ends_with(ending)))
            .cloned()
            .collect();
        if parts.is_empty() {
            return Ok(Needs::new());
        }
        let shown = session
            .ask(&self.command("apt-cache", [words!["show"], parts].concat()))?
            .or_fail()?;
        Ok(output::needs(&shown.lines))
    }

    /// Puts the transaction's own pin in force, and settles which of the packages to replace have a successor.
    pub fn prepare(
        &self,
        session: &Session,
        transaction: &Transaction,
    ) -> Result<(Self, Transaction)> {
        let mut transaction = transaction.clone();
        let Some(pin) = transaction.pin.take() else {
            return Ok((self.clone(), transaction));
        };
        let host = &session.host;
        let preferences = format!("{pin}\n{}", host.read(PREFERENCES).unwrap_or_default());
        let file = host.temp_file_in(host.temp_root(), preferences)?;
        let apt = Self {
            pin: Some(file.into()),
            ..self.clone()
        };

        let replaced = std::mem::take(&mut transaction.replace);
        if !replaced.is_empty() {
            let question = [
                configuration_of(&transaction),
                words!["policy"],
                replaced.clone(),
            ]
            .concat();
            let successors = output::with_switch_priority(
                &session
                    .ask(&apt.command("apt-cache", question))?
                    .or_fail()?
                    .lines,
            );
            let (moving, leaving): (Vec<_>, Vec<_>) = replaced
                .into_iter()
                .partition(|name| successors.contains(name));
            transaction.may_remove.extend(moving.iter().cloned());
            transaction
                .install
                .extend(moving.into_iter().map(Package::named));
            transaction.remove.extend(leaving);
        }
        Ok((apt, transaction))
    }

    pub fn resolve(&self, session: &Session, transaction: &Transaction) -> Result<Resolution> {
        // Each question has apt load its cache and resolve anew, so they are asked side by side.
        std::thread::scope(|scope| {
            let files = scope.spawn(|| self.files(session, transaction));
            let simulated = self.ask_about(session, transaction, words!["--simulate"])?;
            if !simulated.succeeded {
                return Err(self.unresolvable(session, transaction, &simulated));
            }
            let mut resolution = output::changes(&simulated.lines);
            if !resolution.incoming.is_empty() {
                self.add_sizes(session, &mut resolution, transaction)?;
            }
            resolution.files = files
                .join()
                .map_err(|_| Error::failed("asking apt crashed"))??;
            Ok(resolution)
        })
    }

    fn unresolvable(&self, session: &Session, transaction: &Transaction, simulated: &Ran) -> Error {
        let refusal = Error::refused(format!(
            "apt cannot resolve the packages:{}",
            simulated.complaint()
        ));
        let held = self
            .holds_in_the_way(session, transaction)
            .unwrap_or_default();
        if held.is_empty() {
            return refusal
                .hint("a pin or a half-installed package is the usual cause; `cuda-wizard doctor` may show which");
        }
        refusal.hint(format!(
            "a hold blocks this; remove it with `sudo apt-mark unhold {}`, then run this again",
            held.join(" ")
        ))
    }

    /// The held packages that would change, if the transaction resolves once they may.
    fn holds_in_the_way(
        &self,
        session: &Session,
        transaction: &Transaction,
    ) -> Result<Vec<String>> {
        let question = words![
            "--simulate",
            "--ignore-hold",
            "--allow-change-held-packages"
        ];
        // The toolkit has a pin only to match the held packages.
        let apt = Self {
            pin: if transaction.is_main {
                None
            } else {
                self.pin.clone()
            },
            ..self.clone()
        };
        let changes = output::changes(&apt.ask_about(session, transaction, question)?.lines);
        let is_changed = |name: &String| {
            changes.removals.contains(name)
                || changes.incoming.iter().any(|package| package.name == *name)
        };
        let packages = database::read(&session.host, Relations::Skip)?.into_iter();
        Ok(packages
            .filter(|package| package.is_held)
            .map(|package| package.name)
            .filter(is_changed)
            .collect())
    }

    /// What it would download; nothing if it cannot be resolved.
    fn files(&self, session: &Session, transaction: &Transaction) -> Result<Vec<Remote>> {
        let listed = self.ask_about(
            session,
            transaction,
            words!["-qq", "--print-uris", "-o", "Acquire::ForceHash=SHA256"],
        )?;
        Ok(listed
            .lines
            .iter()
            .filter_map(|line| output::remote(line))
            .collect())
    }

    fn ask_about(
        &self,
        session: &Session,
        transaction: &Transaction,
        mut question: Vec<String>,
    ) -> Result<Ran> {
        // Without `--no-remove`, so that a removal is named and not just refused.
        question.extend(
            Apt.command(transaction)
                .into_iter()
                .skip(1)
                .filter(|word| word != "--no-remove"),
        );
        session.ask(&self.command("apt-get", question))
    }

    fn add_sizes(
        &self,
        session: &Session,
        resolution: &mut Resolution,
        transaction: &Transaction,
    ) -> Result<()> {
        let config = configuration_of(transaction);
        let specs = resolution
            .incoming
            .iter()
            .map(|package| format!("{}={}", package.name, package.version))
            .collect();
        let shown =
            session.ask(&self.command("apt-cache", [config, words!["show"], specs].concat()))?;
        let sizes = output::installed_sizes(&shown.lines);
        for package in &mut resolution.incoming {
            package.installed_bytes = sizes.get(&package.name).copied().unwrap_or(0);
        }
        Ok(())
    }

    pub fn archives(host: &Host) -> PathBuf {
        Self::default()
            .folder(host, "Dir::Cache::archives")
            .unwrap_or("/var/cache/apt/archives".into())
    }

    fn folder(&self, host: &Host, setting: &str) -> Option<PathBuf> {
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

    pub fn with(&self, options: Vec<String>) -> Self {
        Self {
            options: [self.options.clone(), options].concat(),
            pin: self.pin.clone(),
        }
    }

    pub fn unattended(&self, transaction: &Transaction) -> Vec<String> {
        let status = format!("APT::Status-Fd={STATUS_DESCRIPTOR}");
        let settings = UNATTENDED
            .into_iter()
            .chain([status.as_str()])
            .flat_map(|setting| words!["-o", setting]);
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

/// Of two entries that name different keys for one address, apt gives only that address.
fn last_file_with(host: &Host, folder: &str, clash: &str) -> Option<PathBuf> {
    let address = clash.split(' ').next()?.trim_end_matches('/');
    let has_it = |path: &String| host.read(path).is_some_and(|text| text.contains(address));
    let files: Vec<String> = host.paths_in(folder).into_iter().filter(has_it).collect();
    files.get(1..)?.last().map(PathBuf::from)
}

/// The options that point apt at a bundle, which `apt-cache` needs too.
fn configuration_of(transaction: &Transaction) -> Vec<String> {
    transaction
        .options
        .iter()
        .skip_while(|option| *option != "-c")
        .take(2)
        .cloned()
        .collect()
}
