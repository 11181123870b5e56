//! CUDA installs that the wizard did not make, each with the command that removes it.

use super::remove_command;
use crate::base::host::Host;
use crate::base::shell;
use crate::base::shell::quote;
use crate::catalog::Catalog;
use crate::machine::{InstalledCudnn, InstalledToolkit, Machine, Origin, Product, Products, names};
use crate::stored::journal::Journal;
use crate::stored::receipt;

#[derive(Clone, Debug)]
pub struct ForeignInstall {
    pub what: String,
    pub removal: String,
}

/// The installed packages that the journal does not have.
struct ForeignPackages<'a> {
    names: Vec<&'a String>,
    products: Products<'a>,
    remove_command: &'static str,
}

pub fn foreign(host: &Host, catalog: &Catalog, machine: &Machine) -> Vec<ForeignInstall> {
    let packages = ForeignPackages::of(host, catalog, machine);
    let mut installs = Vec::new();
    for toolkit in &machine.toolkits {
        installs.extend(foreign_toolkit(host, &packages, toolkit));
    }
    installs.extend(packages.install("The distribution's own toolkit", |name| {
        name.starts_with(names::DISTRIBUTIONS_TOOLKIT)
    }));
    installs.extend(packages.install("cuDNN, from packages", |name| {
        matches!(
            packages.products.part_of(name, "0"),
            Some(Product::Cudnn(_))
        )
    }));
    installs.extend(packages.install("NVIDIA's local installers", names::is_local_installer));
    installs.extend(machine.cudnn.iter().filter_map(copied_cudnn));
    if machine.driver.origin == Origin::Runfile && host.exists("/usr/bin/nvidia-uninstall") {
        installs.push(ForeignInstall {
            what: format!("Driver {}", machine.driver),
            removal: "sudo nvidia-uninstall".into(),
        });
    }
    installs
}

fn foreign_toolkit(
    host: &Host,
    packages: &ForeignPackages,
    toolkit: &InstalledToolkit,
) -> Option<ForeignInstall> {
    let home = &toolkit.home;
    let what = format!("CUDA {} in {home}", toolkit.version);
    if toolkit.is_packaged {
        let product = Some(Product::Toolkit(toolkit.version));
        return packages.install(&format!("{what}, from packages"), |name| {
            packages.products.part_of(name, "") == product
        });
    }
    let uninstaller = format!("{home}/bin/cuda-uninstaller");
    if host.exists(&uninstaller) {
        return Some(ForeignInstall {
            what: format!("{what}, from a runfile"),
            removal: format!("sudo {}", quote(&uninstaller)),
        });
    }
    if host.exists(format!("{home}/{}", receipt::NAME)) {
        return None;
    }
    // Any other folder is reached only by a link, and could be anything: /usr, or a conda environment.
    if home.strip_prefix("/usr/local/cuda")?.contains('/') {
        return None;
    }
    Some(ForeignInstall {
        what: format!("{what}, copied there"),
        removal: format!("sudo rm -r {}", quote(home)),
    })
}

fn copied_cudnn(cudnn: &InstalledCudnn) -> Option<ForeignInstall> {
    let (folder, _) = cudnn.source.rsplit_once("/libcudnn.so")?;
    let major = cudnn.version.major();
    Some(ForeignInstall {
        what: format!("cuDNN {}, copied into {folder}", cudnn.version),
        removal: format!("sudo rm {}/libcudnn*.so.{major}*", quote(folder)),
    })
}

impl<'a> ForeignPackages<'a> {
    fn of(host: &Host, catalog: &'a Catalog, machine: &'a Machine) -> Self {
        let journal = Journal::load(host).unwrap_or_default();
        Self {
            names: machine
                .packages
                .keys()
                .filter(|name| !journal.packages.contains_key(*name))
                .collect(),
            products: crate::packages::products(catalog, machine),
            remove_command: remove_command(catalog, machine),
        }
    }

    fn install(&self, what: &str, is_part: impl Fn(&str) -> bool) -> Option<ForeignInstall> {
        let mut names = self.names.clone();
        names.retain(|name| is_part(name));
        if names.is_empty() {
            return None;
        }
        Some(ForeignInstall {
            what: what.into(),
            removal: format!("{} {}", self.remove_command, shell::join(&names)),
        })
    }
}
