//! `status`: what a machine has of NVIDIA's, what holds it there, and what the wizard installed.

use std::time::SystemTime;

use super::{Context, reboot};
use crate::base::error::Result;
use crate::base::text;
use crate::catalog::{Catalog, Component, Role};
use crate::machine::{DaemonSettings, DriverWish, InstalledToolkit, Machine, Origin, Request};
use crate::plan::{advice_to_run, installed_of};
use crate::steps::Scope;
use crate::stored::journal::Journal;

pub struct Status {
    pub machine: Machine,
    pub components: Vec<InstalledComponent>,
    pub held: Vec<String>,
    pub installed_by_wizard: Vec<String>,
    pub is_reboot_due: bool,
    pub notes: Vec<String>,
    /// The packages that `upgrade` would take, once the repositories have been asked.
    pub newer: Option<Vec<(String, String)>>,
}

pub struct InstalledComponent {
    pub name: String,
    pub version: Option<String>,
    pub is_by_wizard: bool,
}

impl Status {
    pub fn of(context: &Context, machine: Machine) -> Result<Self> {
        let catalog = &context.catalog;
        let journal = context.journal()?;
        let components = components(catalog, &machine, &journal);
        let notes = [
            reboot::result(&machine),
            end_of_life(catalog, &machine),
            docker_restart(&machine),
        ];
        let unreadable = machine
            .unreadable
            .iter()
            .map(|what| format!("{what} could not be read, so this list may be incomplete."));
        Ok(Self {
            held: held(catalog, &machine),
            installed_by_wizard: installed_by_wizard(&machine, &journal, &components),
            is_reboot_due: reboot::is_due(&machine),
            notes: notes.into_iter().flatten().chain(unreadable).collect(),
            newer: None,
            components,
            machine,
        })
    }

    /// Labels and values.
    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let machine = &self.machine;
        let toolkits = machine.toolkits.iter().map(|toolkit| {
            format!(
                "{}{}",
                version_of(toolkit),
                if toolkit.is_active { " (active)" } else { "" }
            )
        });
        let cudnn = machine.cudnn.iter().map(|cudnn| match cudnn.cuda_major {
            Some(major) => format!("{} for CUDA {major}", cudnn.version),
            None => cudnn.version.to_string(),
        });
        let components = self.components.iter().map(|component| {
            format!("{} {}", component.name, text::list(&component.version, ""))
                .trim()
                .into()
        });
        let mut rows = vec![
            ("Machine", machine.title()),
            ("Driver", machine.driver.to_string()),
            ("CUDA", list_or(toolkits, "none")),
            ("cuDNN", list_or(cudnn, "none")),
            ("Components", list_or(components, "none")),
            ("Held", list_or(self.held.iter().cloned(), "nothing")),
            (
                "Wizard added",
                list_or(self.installed_by_wizard.iter().cloned(), "nothing"),
            ),
            (
                "Reboot",
                if self.is_reboot_due {
                    "needed, to load the driver"
                } else {
                    "not needed"
                }
                .into(),
            ),
        ];
        rows.extend(
            self.newer
                .as_ref()
                .map(|newer| ("Newer", summary_of(newer))),
        );
        rows
    }
}

pub fn version_of(toolkit: &InstalledToolkit) -> String {
    toolkit
        .update
        .map_or(toolkit.version.to_string(), String::from)
}

fn list_or(items: impl Iterator<Item = String>, otherwise: &str) -> String {
    let items: Vec<String> = items.collect();
    if items.is_empty() {
        otherwise.into()
    } else {
        items.join(", ")
    }
}

/// One package stands for all that share its version.
fn summary_of(newer: &[(String, String)]) -> String {
    const MOST_SHOWN: usize = 5;
    let mut shown: Vec<&(String, String)> = newer.iter().collect();
    shown.sort_by_key(|(name, version)| {
        (
            !name.contains("nvidia") && !name.contains("nccl"),
            !name.starts_with("cuda-toolkit"),
            version,
            name.len(),
        )
    });
    shown.dedup_by_key(|(_, version)| version);
    shown.truncate(MOST_SHOWN);
    let list = list_or(
        shown
            .iter()
            .map(|(name, version)| format!("{name} {version}")),
        "nothing",
    );
    match newer.len() {
        0 => list,
        count => format!(
            "{list}. `cuda-wizard upgrade` installs {}.",
            text::count(count, "package")
        ),
    }
}

pub(super) fn components(
    catalog: &Catalog,
    machine: &Machine,
    journal: &Journal,
) -> Vec<InstalledComponent> {
    catalog
        .additions()
        .filter_map(|component| as_installed(catalog, machine, journal, component))
        .collect()
}

fn as_installed(
    catalog: &Catalog,
    machine: &Machine,
    journal: &Journal,
    component: &Component,
) -> Option<InstalledComponent> {
    let packages = match component.role() {
        // The mode is on or off; its package often comes with the driver.
        Some(Role::Persistence) => Vec::new(),
        _ => installed_of(catalog, machine, component),
    };
    let services = &component.services;
    let is_enabled = services
        .iter()
        .any(|service| machine.setup.enabled_services.contains(service));
    if !is_enabled && packages.is_empty() {
        return None;
    }
    let has_our_package = packages
        .iter()
        .any(|(name, _)| journal.packages.contains_key(name));
    let has_our_service = services
        .iter()
        .any(|service| journal.services.contains_key(service));
    Some(InstalledComponent {
        name: component.name.clone(),
        version: packages.first().map(|(_, version)| version.clone()),
        is_by_wizard: has_our_package || has_our_service,
    })
}

fn held(catalog: &Catalog, machine: &Machine) -> Vec<String> {
    let syntax = crate::packages::syntax(machine.manager(catalog));
    let setup = &machine.setup;
    let mut held = Vec::new();
    if let Some(release) = setup.held_driver {
        held.push(format!("driver at {release}"));
    } else if let Some(version) = machine.driver.version
        && machine.driver.origin == Origin::Nvidia
        && syntax.has_hold(setup, "driver", "nvidia-driver")
    {
        held.push(format!("driver on branch {}", version.major()));
    }
    held.extend(
        setup
            .held_toolkits
            .iter()
            .map(|update| format!("CUDA at {update}")),
    );
    for cudnn in machine.cudnn.iter().filter(|cudnn| cudnn.is_packaged) {
        if syntax.has_hold(
            setup,
            &format!("cudnn{}", cudnn.version.major()),
            &cudnn.source,
        ) {
            held.push(format!("cuDNN at {}", cudnn.version.truncated(3)));
        }
    }
    for component in catalog.additions() {
        if component
            .hold
            .iter()
            .any(|pattern| syntax.has_hold(setup, &component.name, pattern.trim_end_matches('*')))
        {
            held.push(format!("{} on its CUDA", component.title()));
        }
    }
    held
}

fn installed_by_wizard(
    machine: &Machine,
    journal: &Journal,
    components: &[InstalledComponent],
) -> Vec<String> {
    let is_ours =
        |name: &String| journal.packages.contains_key(name) || journal.folders.contains(name);
    let has_driver = journal.packages.iter().any(|(name, scope)| {
        *scope == Scope::Driver
            && name.contains("nvidia")
            && !name.contains("fabric")
            && !name.contains("nscq")
    });
    let mut ours =
        Vec::from_iter((has_driver && !journal.upgraded_driver).then(|| "the driver".to_owned()));
    for toolkit in &machine.toolkits {
        if is_ours(&toolkit.home)
            || machine
                .packages_of(toolkit.version)
                .any(|(name, _)| is_ours(name))
        {
            ours.push(format!("CUDA {}", toolkit.version));
        }
    }
    ours.extend(
        machine
            .cudnn
            .iter()
            .filter(|cudnn| is_ours(&cudnn.source))
            .map(|cudnn| format!("cuDNN {}", cudnn.version.major())),
    );
    ours.extend(
        components
            .iter()
            .filter(|component| component.is_by_wizard)
            .map(|component| component.name.clone()),
    );
    ours
}

pub fn end_of_life(catalog: &Catalog, machine: &Machine) -> Option<String> {
    if machine.platform.driver_supplier().is_some() {
        return None;
    }
    let branch = machine.driver.version?.major();
    let today = humantime::format_rfc3339(SystemTime::now()).to_string();
    let has_ended = match catalog.branch(branch) {
        Some(listed) => listed
            .ends
            .as_ref()
            .is_some_and(|month| today.get(..month.len()) > Some(month)),
        None => catalog
            .branches
            .first()
            .is_some_and(|first| branch < first.number),
    };
    if !has_ended {
        return None;
    }
    let request = Request {
        driver: Some(DriverWish::Upgrade),
        only_driver: true,
        ..Request::default()
    };
    let advice = advice_to_run(catalog, machine, &request, "--driver upgrade --cuda none");
    Some(format!(
        "Driver branch {branch} has reached its end of life, and gets no more security fixes. To leave it, {advice}."
    ))
}

pub(super) fn docker_restart(machine: &Machine) -> Option<String> {
    if machine.containers.restart.is_none() || !machine.containers.has_toolkit {
        return None;
    }
    let mut note = String::from(
        "Docker still needs a restart before `--gpus` works, which stops its containers. When they can stop, run `sudo systemctl restart docker`, or install with `--restart-docker`.",
    );
    let docker = machine.containers.docker.as_ref();
    if docker.is_some_and(|docker| matches!(docker.settings, DaemonSettings::WithRuntime(_))) {
        note.push_str(" Until then, write `--runtime nvidia -e NVIDIA_VISIBLE_DEVICES=all` in place of `--gpus all`.");
    }
    Some(note)
}
