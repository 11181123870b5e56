//! NVIDIA's repository: repairing the entries that are there, then adding the key and source that are not.

use std::collections::BTreeMap;

use super::Planner;
use super::audit::{Audit, audit, driver_only_offered_by};
use crate::base::paths;
use crate::catalog::Manager;
use crate::machine::{Selection, Source};
use crate::steps::{Action, Edit, Endpoint, Scope, SigningKey, disabling};

/// dnf's default is 99. A package that another repository has too, such as dkms, then always comes from that one.
const BELOW_THE_OTHERS: u32 = 100;

#[derive(Default)]
struct FileChange {
    sha256: String,
    edits: Vec<Edit>,
    reasons: Vec<String>,
    is_repair: bool,
}

impl Planner<'_> {
    /// Returns where a system upgrade can go, if that is before the repository is added.
    pub(super) fn source(&mut self, selection: &Selection, installs: bool) -> Option<usize> {
        let audit = audit(self.catalog, self.machine, self.request, self.repository);
        // dnf can fetch the key that its own entry names, so ours matters only for our transactions.
        let lacks_key = !audit.has_key
            && (installs
                || audit.kept.is_none_or(|kept| {
                    self.manager == Manager::Apt
                        || kept
                            .key
                            .as_ref()
                            .is_some_and(|key| key.ends_with(paths::RPM_KEY))
                }));
        if self.machine.platform.is_jetson()
            || (!installs && audit.kept.is_none() && audit.faults.is_empty())
        {
            return None;
        }
        let (first, endpoint) = (self.plan.steps.len(), self.endpoint(&audit, lacks_key));
        let (own_path, entry) = self.own_entry(&endpoint, selection);
        let mut changes = self.repairs(&audit, &endpoint);
        let appends = audit.kept.is_none() && self.machine.setup.files.contains_key(&own_path);
        if let Some(sha256) = self.machine.setup.files.get(&own_path).filter(|_| appends) {
            let change = changes
                .entry(own_path.clone())
                .or_insert_with(|| FileChange {
                    sha256: sha256.clone(),
                    ..FileChange::default()
                });
            change.edits.push(Edit::Append {
                text: entry.clone(),
            });
            change
                .reasons
                .push("NVIDIA's repository is added at its end.".into());
        }
        if let Some((kept, (edit, reason))) = audit
            .kept
            .and_then(|kept| Some((kept, self.excludes_edit(kept, selection)?)))
        {
            let change = changes
                .entry(kept.path.clone())
                .or_insert_with(|| FileChange {
                    sha256: kept.file_sha256.clone(),
                    ..FileChange::default()
                });
            change.edits.push(edit);
            change.reasons.push(reason.into());
        }

        let is_mended = changes
            .get(&own_path)
            .is_some_and(|change| change.is_repair)
            || self.machine.has("cuda-keyring");
        let scope = if is_mended || (audit.kept.is_some() && self.manager == Manager::Apt) {
            Scope::Repair
        } else {
            Scope::Source
        };
        let upgrade_at = (audit.kept.is_none() && changes.is_empty()).then_some(first);
        if let Some(key) = endpoint.key.clone() {
            let path = if self.manager == Manager::Apt {
                paths::APT_KEYRING
            } else {
                paths::RPM_KEY
            };
            let reason = if key.armoured.is_some() {
                "The one given with `--key`."
            } else {
                "It is trusted only if it matches the pinned checksum."
            };
            self.plan.push(
                scope,
                "Install the repository's signing key",
                reason,
                Action::InstallKey {
                    key,
                    path: path.into(),
                },
            );
        }
        self.guard_before_source(selection, audit.kept.is_none());
        for (
            path,
            FileChange {
                sha256,
                edits,
                reasons,
                is_repair,
            },
        ) in changes
        {
            let (scope, verb) = if is_repair {
                (Scope::Repair, "Repair")
            } else {
                (if appends { scope } else { Scope::Guard }, "Edit")
            };
            self.plan.push(
                scope,
                format!("{verb} {path}"),
                format!("{} A backup is kept.", reasons.join(" ")),
                Action::EditSource {
                    path,
                    sha256,
                    edits,
                },
            );
        }
        if audit.kept.is_none() && !appends {
            self.write_file(
                scope,
                "Add NVIDIA's repository",
                "At the path that NVIDIA's own instructions use, so the two never clash.",
                &own_path,
                entry,
            );
        }
        self.guard_after_source(selection);
        // A source that was brought back to life stays, so the driver's guard against it has to as well.
        let revives_source =
            scope == Scope::Repair && (audit.kept.is_none() || endpoint.key.is_some());
        let unblocks_source = audit.kept.is_some()
            && self.plan.steps[first..]
                .iter()
                .any(|step| step.scope == Scope::Repair);
        if revives_source || unblocks_source {
            self.plan.steps[first..]
                .iter_mut()
                .filter(|step| step.scope == Scope::Guard)
                .for_each(|step| step.scope = Scope::Repair);
        }
        self.plan.endpoint = Some(endpoint);
        upgrade_at
    }

    fn endpoint(&self, audit: &Audit, lacks_key: bool) -> Endpoint {
        let (directory, arch) = (
            &self.repository.directory,
            self.machine.system.arch.directory(),
        );
        let url = audit.kept.map_or_else(
            || {
                format!(
                    "{}/compute/cuda/repos/{directory}/{arch}",
                    self.request.server(self.catalog)
                )
            },
            Source::address,
        );
        let key = SigningKey {
            url: format!("{url}/{}.pub", self.repository.key),
            armoured: self.request.key.clone(),
            pin: audit.pin.clone(),
        };
        Endpoint {
            id: audit
                .kept
                .and_then(|kept| kept.id.clone())
                .unwrap_or(format!("cuda-{directory}-{arch}")),
            key: lacks_key.then_some(key),
            is_configured: audit.kept.is_some(),
            url,
        }
    }

    fn own_entry(
        &self,
        Endpoint { url, id, .. }: &Endpoint,
        selection: &Selection,
    ) -> (String, String) {
        let directory = &self.repository.directory;
        match self.manager {
            // Byte for byte what cuda-keyring ships, or installing that package later would stop at a prompt.
            Manager::Apt => (
                paths::apt_source(directory, self.machine.system.arch.directory()),
                format!("deb [signed-by={}] {url}/ /\n", paths::APT_KEYRING),
            ),
            Manager::Dnf => {
                let excludes = if self.hides_by_exclusion(selection) {
                    format!("excludepkgs={}\n", self.driver_patterns())
                } else {
                    String::new()
                };
                (
                    paths::dnf_source(directory),
                    format!(
                        "[{id}]\nname={id}\nbaseurl={url}\nenabled=1\ngpgcheck=1\ngpgkey=file://{}\npriority={BELOW_THE_OTHERS}\n{excludes}",
                        paths::RPM_KEY
                    ),
                )
            }
        }
    }

    fn repairs(&self, audit: &Audit, endpoint: &Endpoint) -> BTreeMap<String, FileChange> {
        // dnf reads only the first section of a name, even a disabled one.
        let in_the_way = self.machine.sources.iter().filter(|source| {
            !source.is_enabled && audit.kept.is_none() && source.id.as_ref() == Some(&endpoint.id)
        });
        let faulty = audit
            .faults
            .iter()
            .map(|(source, fault)| (*source, fault.clause()))
            .chain(
                in_the_way.map(|source| (source, "is disabled but takes the repository's name")),
            );
        let mut by_file: BTreeMap<&str, (Vec<&Source>, Vec<String>)> = BTreeMap::new();
        for (source, clause) in faulty {
            let (sources, reasons) = by_file.entry(&source.path).or_default();
            sources.push(source);
            reasons.push(format!("The entry on line {} {clause}.", source.lines.0));
            if let Some(branch) = driver_only_offered_by(self.catalog, self.machine, source) {
                reasons.push(format!(
                    "Driver {branch} then gets no more updates: this release's repository lacks it."
                ));
            }
        }
        let change = |(sources, reasons): (Vec<&Source>, Vec<String>)| FileChange {
            sha256: sources[0].file_sha256.clone(),
            edits: disabling(&sources),
            reasons,
            is_repair: true,
        };
        by_file
            .into_iter()
            .map(|(path, faults)| (path.to_owned(), change(faults)))
            .collect()
    }

    fn excludes_edit(&self, kept: &Source, selection: &Selection) -> Option<(Edit, &'static str)> {
        let (patterns, hides) = (self.driver_patterns(), self.hides_by_exclusion(selection));
        let edit = match &kept.excludes {
            Some((line, present)) if present.contains(&patterns) => {
                let edit = Edit::DropWord {
                    line: *line,
                    word: patterns,
                };
                return selection
                    .driver
                    .new_branch()
                    .map(|_| (edit, "NVIDIA's driver packages are no longer hidden."));
            }
            Some((line, _)) => Edit::Extend {
                line: *line,
                text: format!(" {patterns}"),
            },
            None => Edit::InsertAfter {
                line: kept.lines.1,
                text: format!("excludepkgs={patterns}"),
            },
        };
        hides.then_some((
            edit,
            "NVIDIA's driver packages are hidden, so that no upgrade mixes them with the installed driver.",
        ))
    }

    /// NVIDIA's own `.repo` file has dnf trust whatever key the server offers. Our transactions use the checked one.
    pub(super) fn check_with_our_key(&mut self) {
        let audit = audit(self.catalog, self.machine, self.request, self.repository);
        let is_pinned = |kept: &&Source| {
            kept.is_on_nvidia_server()
                || self.request.mirror.is_some()
                || self.request.key.is_some()
        };
        let Some(id) = audit
            .kept
            .filter(is_pinned)
            .filter(|kept| {
                kept.key
                    .as_ref()
                    .is_none_or(|key| !key.ends_with(paths::RPM_KEY))
            })
            .and_then(|kept| kept.id.as_ref())
        else {
            return;
        };
        for step in &mut self.plan.steps {
            if let Action::Transact(transaction) = &mut step.action {
                transaction.options.extend([
                    format!("--setopt={id}.gpgcheck=1"),
                    format!("--setopt={id}.gpgkey=file://{}", paths::RPM_KEY),
                ]);
            }
        }
    }
}
