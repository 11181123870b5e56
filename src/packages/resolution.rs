//! What a transaction would do, and the checks that it must pass before it may.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::{paths, text};
use crate::catalog::{Catalog, Manager, Version};
use crate::download::Remote;
use crate::machine::{Reason, is_kernel};
use crate::session::DiskNeed;
use crate::steps::{Operation, Transaction};
use crate::stored::bundle_files::MAKE_FOR_THIS_MACHINE;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Resolution {
    pub incoming: Vec<Incoming>,
    pub files: Vec<Remote>,
    pub removals: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Incoming {
    pub name: String,
    pub version: String,
    pub installed_bytes: u64,
    pub is_new: bool,
    pub reason: Reason,
    /// The other incoming packages that it cannot be installed before.
    pub needs: Vec<String>,
    /// That of its file.
    pub sha256: String,
}

impl Resolution {
    pub fn check(
        &self,
        catalog: &Catalog,
        manager: Manager,
        transaction: &Transaction,
    ) -> Result<()> {
        self.check_announced(transaction)?;
        self.check_branch(catalog, manager, transaction)
    }

    fn check_announced(&self, transaction: &Transaction) -> Result<()> {
        // dnf retires the oldest kernel whenever it installs a new one. apt has no packages of that name.
        let is_old_kernel = |name: &&String| {
            transaction.goal == Operation::UpgradeSystem && name.starts_with("kernel")
        };
        let unannounced: Vec<&String> = self
            .removals
            .iter()
            .filter(|name| !transaction.announces_removal_of(name) && !is_old_kernel(name))
            .collect();
        if !unannounced.is_empty() {
            return Err(Error::refused(format!(
                "continuing would remove {}, which the plan did not announce",
                text::list(unannounced, "and")
            ))
            .hint("if that is what you want, remove them yourself and run this again"));
        }
        let is_new_kernel = |package: &&Incoming| package.is_new && is_kernel(&package.name);
        if !transaction.may_add_kernel
            && let Some(kernel) = self.incoming.iter().find(is_new_kernel)
        {
            return Err(Error::refused(format!(
                "continuing would install the kernel {} {}, which the plan did not announce",
                kernel.name, kernel.version
            ))
            .hint("if you agree to that, choose to upgrade the system first. `--upgrade-system` does that"));
        }
        Ok(())
    }

    fn check_branch(
        &self,
        catalog: &Catalog,
        manager: Manager,
        transaction: &Transaction,
    ) -> Result<()> {
        let branch = |package: &Incoming| {
            catalog
                .driver_packages
                .core_version(catalog.format_of(manager), &package.name, &package.version)
                .map(Version::major)
        };
        let mut branches = self
            .incoming
            .iter()
            .filter_map(|package| Some((package, branch(package)?)));
        if let Some(wanted) = transaction.driver_branch {
            if let Some((package, _)) = branches.find(|(_, branch)| *branch != wanted) {
                return Err(of_another_branch(package, wanted));
            }
        } else if transaction.is_main
            && let Some((package, _)) = branches.next()
        {
            return Err(brought_by_toolkit(package));
        }
        Ok(())
    }

    /// Files that are on disk need no download, but do have to be there.
    pub fn drop_local_files(&mut self, host: &Host) -> Result<()> {
        let local = self
            .files
            .extract_if(.., |file| file.url.starts_with("file:"))
            .filter_map(|file| url::Url::parse(&file.url).ok()?.to_file_path().ok());
        let missing: Vec<String> = local
            .filter(|path| !host.exists(path))
            .filter_map(|path| Some(path.file_name()?.display().to_string()))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        Err(Error::refused(format!(
            "this machine also needs {}, which the files do not include",
            text::list(missing, "and")
        ))
        .hint(MAKE_FOR_THIS_MACHINE))
    }

    /// Adds what `other` brings and this does not.
    pub fn absorb(&mut self, other: &Self) {
        for package in &other.incoming {
            if self
                .incoming
                .iter()
                .all(|known| known.name != package.name || known.version != package.version)
            {
                self.incoming.push(package.clone());
            }
        }
        for file in &other.files {
            if self.files.iter().all(|known| known.url != file.url) {
                self.files.push(file.clone());
            }
        }
        self.removals.extend(other.removals.iter().cloned());
    }

    pub fn file_of(&self, package: &Incoming) -> Option<&Remote> {
        let mut files = self.files.iter();
        files.find(|file| file.has_size_and_sha256() && file.sha256 == package.sha256)
    }

    /// The bytes to download for each incoming package.
    pub fn downloads(&self) -> impl Iterator<Item = (&Incoming, u64)> {
        let packages = self.incoming.iter();
        packages.filter_map(|package| Some((package, self.file_of(package)?.size)))
    }

    /// The same without some of its packages, or their files.
    pub fn without(&self, is_left_out: impl Fn(&Incoming) -> bool) -> Self {
        let mut part = self.clone();
        let left_out: Vec<Incoming> = part
            .incoming
            .extract_if(.., |package| is_left_out(package))
            .collect();
        part.files.retain(|file| {
            !file.has_size_and_sha256()
                || left_out.iter().all(|package| package.sha256 != file.sha256)
        });
        part
    }

    pub fn download_bytes(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    /// Downloads and unpacked files need their room at the same time.
    pub fn disk_needs(&self, host: &Host) -> Vec<DiskNeed> {
        let is_on_disk = |file: &&Remote| {
            host.exists(&file.target) || host.exists(file.cached_in(paths::DOWNLOADS.as_ref()))
        };
        let downloads = self
            .files
            .iter()
            .filter(|file| !is_on_disk(file))
            .map(|file| ("/var/cache", file.size));
        disk_needs(
            host,
            self.incoming
                .iter()
                .filter(|package| package.is_new)
                .map(|package| (folder_of(&package.name), package.installed_bytes))
                .chain(downloads),
        )
    }
}

fn of_another_branch(Incoming { name, version, .. }: &Incoming, wanted: u32) -> Error {
    let hint = "a pin or another source is in the way, and `cuda-wizard doctor` may show which; or name another branch with `--driver`";
    Error::refused(format!(
        "{name} resolves to {version}, not to branch {wanted}"
    ))
    .hint(hint)
}

fn brought_by_toolkit(Incoming { name, version, .. }: &Incoming) -> Error {
    Error::refused(format!(
        "the toolkit would bring the driver package {name} {version}"
    ))
    .hint("`--profile runtime` or `--prefix DIR` installs without it")
}

/// Where most of a package's bytes go. A toolkit's names end in its two numbers.
fn folder_of(name: &str) -> &'static str {
    let is_of_toolkit = name
        .rsplit('-')
        .take(2)
        .all(|part| part.parse::<u8>().is_ok());
    if name.starts_with("nsight") {
        "/opt"
    } else if is_of_toolkit {
        "/usr/local"
    } else {
        "/usr"
    }
}

/// Sums what goes into each folder by the filesystem that it is on.
pub fn disk_needs<'a>(
    host: &Host,
    uses: impl IntoIterator<Item = (&'a str, u64)>,
) -> Vec<DiskNeed> {
    let mut by_folder: BTreeMap<&str, u64> = BTreeMap::new();
    uses.into_iter()
        .for_each(|(folder, bytes)| *by_folder.entry(folder).or_default() += bytes);
    let mut by_device: BTreeMap<u64, DiskNeed> = BTreeMap::new();
    for (folder, bytes) in by_folder {
        let Some((device, free)) = host.filesystem(folder) else {
            continue;
        };
        let need = by_device.entry(device).or_insert(DiskNeed {
            folders: Vec::new(),
            needed: 0,
            free,
        });
        need.folders.push(folder.into());
        need.needed += bytes;
    }
    by_device.into_values().collect()
}

pub fn require_space(needs: &[DiskNeed]) -> Result<()> {
    needs
        .iter()
        .find(|need| need.needed > need.free)
        .map_or(Ok(()), |need| {
            Err(Error::refused(format!(
                "not enough disk space: {} is needed under {}, and {} is free",
                text::bytes(need.needed),
                text::list(&need.folders, "and"),
                text::bytes(need.free)
            ))
            .hint(format!(
                "free {} there, or choose a smaller toolkit. `--profile develop` and `--profile runtime` do that",
                text::bytes(need.needed - need.free)
            )))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_packages_that_carry_the_drivers_version_are_held_to_its_branch() {
        let check = |name: &str, version: &str| {
            let incoming = vec![Incoming {
                name: name.into(),
                version: version.into(),
                is_new: true,
                ..Incoming::default()
            }];
            let transaction = Transaction {
                driver_branch: Some(580),
                ..Transaction::default()
            };
            Resolution {
                incoming,
                ..Resolution::default()
            }
            .check(&Catalog::load(None).unwrap(), Manager("apt"), &transaction)
            .is_ok()
        };
        assert!(
            check("nvidia-settings", "510.47.03-0ubuntu4") && check("nvidia-support", "20240109+1")
        );
        assert!(
            check("nvidia-dkms-580", "580.95.05-1") && !check("nvidia-dkms-580", "595.91.07-1")
        );
    }
}
