//! NVIDIA's local installers, as their names describe them.

use std::io;
use std::path::Path;

use super::bundle_files::MANIFEST;
use super::bundle_files::refuse_link;
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::catalog::Version;

/// At most one for CUDA and one for cuDNN, both for the same system.
pub struct Installers {
    pub paths: Vec<String>,
    pub directory: String,
    pub cuda: Option<Version>,
    pub cudnn: Option<Version>,
}

struct LocalInstaller {
    path: String,
    product: InstallerKind,
    directory: String,
    version: Version,
}

#[derive(Clone, Copy, PartialEq)]
enum InstallerKind {
    Cuda,
    Cudnn,
}

impl Installers {
    /// Each of `paths` is an installer, or a folder with some. There is at least one path.
    pub fn at(host: &Host, paths: &[String]) -> Result<Self> {
        let mut found = Vec::new();
        for path in paths {
            found.extend(installers_at(host, path)?);
        }
        for installer in &found {
            refuse_link(host, &installer.path)?;
        }
        if let Some(misfit) = found.iter().find(|one| !goes_with(one, &found)) {
            let message = format!("{} does not match the other installers", misfit.path);
            return Err(Error::usage(message)
                .hint("name one for CUDA and one for cuDNN, both for the same system"));
        }
        Ok(Self {
            directory: found[0].directory.clone(),
            cuda: version_of(InstallerKind::Cuda, &found),
            cudnn: version_of(InstallerKind::Cudnn, &found),
            paths: found.into_iter().map(|installer| installer.path).collect(),
        })
    }
}

fn goes_with(installer: &LocalInstaller, all: &[LocalInstaller]) -> bool {
    let of_its_product = all.iter().filter(|one| one.product == installer.product);
    installer.directory == all[0].directory && of_its_product.count() == 1
}

fn version_of(product: InstallerKind, all: &[LocalInstaller]) -> Option<Version> {
    Some(all.iter().find(|one| one.product == product)?.version)
}

/// The installer at `path`, or those in that folder. Never none.
fn installers_at(host: &Host, path: &str) -> Result<Vec<LocalInstaller>> {
    let files = files_at(host, path).map_err(|error| {
        Error::usage(error.to_string()).hint("check the path and its permissions")
    })?;
    let found: Vec<LocalInstaller> = files.iter().filter_map(|file| by_name(file)).collect();
    if found.is_empty() {
        let message = format!("{path} is neither a bundle nor one of NVIDIA's local installers");
        return Err(Error::usage(message).hint(format!(
            "a bundle has a {MANIFEST}; the installers are named `cuda-repo-*` and `cudnn-local-repo-*`, and must keep their names"
        )));
    }
    Ok(found)
}

fn files_at(host: &Host, path: &str) -> io::Result<Vec<String>> {
    if host.is_file(path) {
        return Ok(vec![path.to_owned()]);
    }
    let names = host.read_dir(path)?;
    let paths = names.iter().map(|name| Path::new(path).join(name));
    Ok(paths
        .filter_map(|path| path.to_str().map(String::from))
        .collect())
}

/// `cuda-repo-ubuntu2204-12-6-local_12.6.1-560.35.03-1_amd64.deb` or `cudnn-local-repo-rhel9-9.5.1-1.0-1.x86_64.rpm`
fn by_name(path: &str) -> Option<LocalInstaller> {
    let name = Path::new(path).file_name()?.to_str()?;
    if !name.ends_with(".deb") && !name.ends_with(".rpm") {
        return None;
    }
    let (product, rest) = match name.strip_prefix("cudnn-local-repo-") {
        Some(rest) => (InstallerKind::Cudnn, rest),
        None => (InstallerKind::Cuda, name.strip_prefix("cuda-repo-")?),
    };
    let (system, rest) = rest.split_once('-')?;
    let version = match product {
        InstallerKind::Cudnn => Version::leading(rest)?,
        InstallerKind::Cuda => Version::typed(rest.split_once("-local")?.0)?,
    };
    let is_arm = name.contains("arm64") || name.contains("aarch64");
    let arch = if is_arm { "sbsa" } else { "x86_64" };
    Some(LocalInstaller {
        path: path.into(),
        product,
        directory: format!("{system}/{arch}"),
        version,
    })
}
