//! CUDA installs that the wizard did not make, each with the command that removes it.

use serde::Serialize;

use crate::base::host::Host;
use crate::base::shell::{
    quote, {self},
};
use crate::catalog::{Catalog, Manager};
use crate::machine::{Machine, Origin};
use crate::stored::journal::Journal;

#[derive(Clone, Debug, Serialize)]
pub struct ForeignInstall {
    pub what: String,
    pub removal: String,
}

pub fn foreign(host: &Host, catalog: &Catalog, machine: &Machine) -> Vec<ForeignInstall> {
    let journal = Journal::load(host).unwrap_or_default();
    // Never with what is left unneeded: `cuda-X-Y` is often all that holds the driver.
    let remove = if machine.manager(catalog) == Manager::Apt {
        "sudo apt-get purge"
    } else {
        "sudo dnf remove --noautoremove"
    };
    let packaged = |what: String, is_part: &dyn Fn(&str) -> bool| {
        let names: Vec<&String> = machine
            .packages
            .keys()
            .filter(|name| is_part(name) && !journal.packages.contains_key(*name))
            .collect();
        (!names.is_empty()).then(|| ForeignInstall {
            what,
            removal: format!("{remove} {}", shell::join(&names)),
        })
    };
    let mut installs = Vec::new();
    for toolkit in &machine.toolkits {
        let (what, uninstaller) = (
            format!("CUDA {} in {}", toolkit.version, toolkit.home),
            format!("{}/bin/cuda-uninstaller", toolkit.home),
        );
        installs.extend(match toolkit.is_packaged {
            true => packaged(format!("{what}, from packages"), &|name| {
                name.ends_with(&toolkit.version.package("")) && !name.contains("cudnn")
            }),
            false if host.exists(&uninstaller) => Some(ForeignInstall {
                what: format!("{what}, from a runfile"),
                removal: format!("sudo {}", quote(&uninstaller)),
            }),
            false
                if host.exists(&format!(
                    "{}/{}",
                    toolkit.home,
                    crate::stored::receipt::NAME
                )) =>
            {
                None
            }
            // Only a link leads there, and the folder could be anything: /usr, or a conda environment.
            false
                if toolkit
                    .home
                    .strip_prefix("/usr/local/cuda")
                    .is_none_or(|rest| rest.contains('/')) =>
            {
                None
            }
            false => Some(ForeignInstall {
                what: format!("{what}, copied there"),
                removal: format!("sudo rm -r {}", quote(&toolkit.home)),
            }),
        });
    }
    installs.extend(packaged("The distribution's own toolkit".into(), &|name| {
        name.starts_with("nvidia-cuda-toolkit")
    }));
    installs.extend(packaged("cuDNN, from packages".into(), &|name| {
        name.trim_start_matches("lib").starts_with("cudnn") && !name.contains("-repo-")
    }));
    installs.extend(packaged("NVIDIA's local installers".into(), &|name| {
        name.starts_with("cuda-repo-") || name.starts_with("cudnn-local-repo-")
    }));
    for (cudnn, (folder, _)) in machine
        .cudnn
        .iter()
        .filter_map(|cudnn| Some((cudnn, cudnn.source.rsplit_once("/libcudnn.so")?)))
    {
        let removal = format!(
            "sudo rm {}/libcudnn*.so.{}*",
            quote(folder),
            cudnn.version.major()
        );
        installs.push(ForeignInstall {
            what: format!("cuDNN {}, copied into {folder}", cudnn.version),
            removal,
        });
    }
    if machine.driver.origin == Origin::Runfile && host.exists("/usr/bin/nvidia-uninstall") {
        installs.push(ForeignInstall {
            what: format!("Driver {}", machine.driver),
            removal: "sudo nvidia-uninstall".into(),
        });
    }
    installs
}
