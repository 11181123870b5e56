//! Small systems for the binary to read through `--sysroot`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::*;

pub const KERNEL: &str = "6.8.0-45-generic";
pub const REPOSITORY: &str = "https://developer.download.nvidia.com/compute/cuda/repos";
pub const KEYRING: &str = "/usr/share/keyrings/cuda-archive-keyring.gpg";
const NVIDIAS_FINGERPRINT: &str = "EB693B3035CD5710E231E123A4B469963BF863CC";

pub struct System {
    pub root: TempDir,
    variables: Vec<(String, String)>,
}

impl System {
    pub fn with_os_release(text: &str) -> Self {
        let system = Self {
            root: TempDir::new().unwrap(),
            variables: Vec::new(),
        };
        system
            .file("/etc/os-release", text)
            .file("/proc/sys/kernel/arch", "x86_64\n")
            .file("/var/lib/dpkg/status", "")
            .file("/var/lib/rpm/listing", "")
    }

    pub fn ubuntu(release: &str) -> Self {
        Self::with_os_release(&format!(
            "PRETTY_NAME=\"Ubuntu {release}\"\nID=ubuntu\nVERSION_ID=\"{release}\"\n"
        ))
        .kernel(KERNEL)
    }

    pub fn debian(release: u32) -> Self {
        Self::with_os_release(&format!(
            "PRETTY_NAME=\"Debian {release}\"\nID=debian\nVERSION_ID=\"{release}\"\n"
        ))
        .kernel("6.1.0-26-amd64")
    }

    pub fn enterprise(id: &str, major: u32) -> Self {
        let text = format!(
            "PRETTY_NAME=\"{id} {major}\"\nID={id}\nVERSION_ID=\"{major}.4\"\nPLATFORM_ID=\"platform:el{major}\"\n"
        );
        Self::with_os_release(&text).kernel(&format!("5.14.0-427.el{major}.x86_64"))
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path.trim_start_matches('/'))
    }

    fn prepared(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.prepared(path), contents).unwrap();
        self
    }

    fn append(self, path: &str, text: &str) -> Self {
        let before = fs::read_to_string(self.path(path)).unwrap_or_default();
        self.file(path, before + text)
    }

    pub fn link(self, path: &str, target: &str) -> Self {
        let _ = fs::remove_file(self.path(path));
        std::os::unix::fs::symlink(target, self.prepared(path)).unwrap();
        self
    }

    pub fn without(self, path: &str) -> Self {
        fs::remove_file(self.path(path)).unwrap();
        self
    }

    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn kernel(self, release: &str) -> Self {
        self.file("/proc/sys/kernel/osrelease", format!("{release}\n"))
    }

    pub fn running_kernel(&self) -> String {
        fs::read_to_string(self.path("/proc/sys/kernel/osrelease"))
            .unwrap()
            .trim()
            .into()
    }

    pub fn device(self, id: &str, class: &str, subsystem: &str, driver: Option<&str>) -> Self {
        let count = fs::read_dir(self.path("/sys/bus/pci/devices")).map_or(0, Iterator::count);
        let folder = format!("/sys/bus/pci/devices/{count:04x}:00:00.0");
        let fields = [
            ("vendor", "10de"),
            ("device", id),
            ("class", class),
            ("subsystem_device", subsystem),
        ];
        let system = fields.iter().fold(self, |system, (name, value)| {
            system.file(&format!("{folder}/{name}"), format!("0x{value}\n"))
        });
        driver.into_iter().fold(system, |system, driver| {
            system.link(
                &format!("{folder}/driver"),
                &format!("../../drivers/{driver}"),
            )
        })
    }

    pub fn gpu(self, id: &str) -> Self {
        self.device(id, "030000", "0000", None)
    }

    pub fn package(self, name: &str, version: &str) -> Self {
        self.package_with(name, version, "Status: install ok installed")
    }

    pub fn package_with(self, name: &str, version: &str, fields: &str) -> Self {
        self.append(
            "/var/lib/dpkg/status",
            &format!("Package: {name}\n{fields}\nArchitecture: amd64\nVersion: {version}\n\n"),
        )
        .append(
            "/var/lib/rpm/listing",
            &format!("{name}\t{version}\t(none)\t\t\n"),
        )
    }

    /// With every package of a real desktop.
    pub fn gnome(self) -> Self {
        let listed = fs::read_to_string(project("tests/machines/gnome_packages.tsv")).unwrap();
        let packages = listed.lines().filter_map(|line| line.split_once('\t'));
        let stanzas: String = packages
            .map(|(name, version)| {
                format!("Package: {name}\nStatus: install ok installed\nVersion: {version}\n\n")
            })
            .collect();
        self.append("/var/lib/dpkg/status", &stanzas)
    }

    /// With its maintainer for dpkg, and its vendor for rpm.
    pub fn package_by(self, vendor: &str, name: &str, version: &str) -> Self {
        let stanza = format!(
            "Package: {name}\nStatus: install ok installed\nMaintainer: {vendor}\nVersion: {version}\n\n"
        );
        self.append("/var/lib/dpkg/status", &stanza).append(
            "/var/lib/rpm/listing",
            &format!("{name}\t{version}\t{vendor}\t\t\n"),
        )
    }

    pub fn program(self, path: &str, script: &str) -> Self {
        let system = self.file(path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(system.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        system
    }

    pub fn machine(&self) -> Value {
        self.run("detect --json").exits(0).json()["machine"].take()
    }

    pub fn loaded(self, version: &str, is_open: bool) -> Self {
        let kind = if is_open {
            "Open Kernel Module for x86_64"
        } else {
            "x86_64 Kernel Module"
        };
        self.file(
            "/proc/driver/nvidia/version",
            format!("NVRM version: NVIDIA UNIX {kind}  {version}  Release Build\nGCC version:  gcc version 12.3.0\n"),
        )
    }

    pub fn module(self, kernel: &str, version: &str, is_open: bool) -> Self {
        self.file(
            &format!("/lib/modules/{kernel}/nvidia.modinfo"),
            format!(
                "version:        {version}\nlicense:        {}\n",
                if is_open { "Dual MIT/GPL" } else { "NVIDIA" }
            ),
        )
    }

    pub fn library(self, version: &str) -> Self {
        self.file(&format!("/usr/lib64/libnvidia-ml.so.{version}"), "")
            .link(
                "/usr/lib64/libnvidia-ml.so.1",
                &format!("libnvidia-ml.so.{version}"),
            )
    }

    /// On disk, with no packages and not loaded.
    pub fn driver_files(self, version: &str, is_open: bool) -> Self {
        let kernel = self.running_kernel();
        self.module(&kernel, version, is_open).library(version)
    }

    /// Ubuntu's DKMS packages of it, not loaded.
    pub fn driver_on_disk(self, version: &str, is_open: bool) -> Self {
        let (branch, revision) = (&version[..3], format!("{version}-0ubuntu0.24.04.1"));
        let system = self
            .driver_files(version, is_open)
            .package("dkms", "3.0-1")
            .package(&format!("libnvidia-compute-{branch}"), &revision);
        system.package(
            &format!("nvidia-dkms-{branch}{}", if is_open { "-open" } else { "" }),
            &revision,
        )
    }

    pub fn driver(self, version: &str, is_open: bool) -> Self {
        self.driver_on_disk(version, is_open)
            .loaded(version, is_open)
    }

    /// The active toolkit, with no package to own it.
    pub fn toolkit_files(self, version: &str) -> Self {
        let home = format!("/usr/local/cuda-{version}");
        self.file(&format!("{home}/bin/nvcc"), "")
            .link("/usr/local/cuda", &format!("cuda-{version}"))
    }

    /// From packages, active and on PATH.
    pub fn toolkit(self, version: &str) -> Self {
        let system = self.toolkit_files(version).package(
            &format!("cuda-toolkit-{}", version.replace('.', "-")),
            &format!("{version}.0-1"),
        );
        system
            .append(
                "/var/lib/dpkg/alternatives/cuda",
                &format!("/usr/local/cuda-{version}\n"),
            )
            .file("/etc/profile.d/cuda.sh", "PATH=/usr/local/cuda/bin:$PATH\n")
    }

    pub fn cudnn(self, version: &str, cuda_major: u32) -> Self {
        self.package(
            &format!("libcudnn9-cuda-{cuda_major}"),
            &format!("{version}-1"),
        )
        .package(
            &format!("libcudnn9-dev-cuda-{cuda_major}"),
            &format!("{version}-1"),
        )
    }

    pub fn secure_boot(self) -> Self {
        self.file(
            "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c",
            [6, 0, 0, 0, 1],
        )
    }

    /// What cuda-keyring leaves, with a key that this system's runs then take for NVIDIA's.
    pub fn keyring(self, directory: &str) -> Self {
        let catalog = catalog_text().replace(NVIDIAS_FINGERPRINT, FIRST_KEYS_FINGERPRINT);
        let entry = format!("deb [signed-by={KEYRING}] {REPOSITORY}/{directory}/x86_64/ /\n");
        let system = self
            .file("/catalog.toml", catalog)
            .file(KEYRING, key_packets(1))
            .package("cuda-keyring", "1.1-1");
        system.file(
            &format!("/etc/apt/sources.list.d/cuda-{directory}-x86_64.list"),
            entry,
        )
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = command(line);
        command
            .arg("--sysroot")
            .arg(self.root.path())
            .envs(self.variables.clone());
        if self.path("/catalog.toml").exists() {
            command.arg("--catalog").arg(self.path("/catalog.toml"));
        }
        command
    }

    #[track_caller]
    pub fn plan(&self, options: &str) -> Ran {
        self.run(&format!("--dry-run {options}")).exits(0)
    }

    #[track_caller]
    pub fn selection(&self, options: &str) -> String {
        self.plan(&format!("--json {options}")).selection()
    }

    /// Asserts that doctor finds exactly these, and returns its report.
    #[track_caller]
    pub fn finds(&self, ids: &[&str]) -> Ran {
        self.assert_ids("findings", ids);
        self.run("doctor").exits(if ids.is_empty() { 0 } else { 4 })
    }

    /// The same for a machine with nothing but these notes.
    #[track_caller]
    pub fn notes(&self, ids: &[&str]) -> Ran {
        self.assert_ids("notes", ids);
        self.finds(&[])
    }

    #[track_caller]
    fn assert_ids(&self, list: &str, ids: &[&str]) {
        let json = self.run("doctor --json").json();
        let found: Vec<&str> = json[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["id"].as_str().unwrap())
            .collect();
        assert_eq!(found, ids, "{json:#}");
    }

    /// `file`, with the link that the loader looks for.
    pub fn shared_library(self, file: &str) -> Self {
        let (stem, version) = file.rsplit_once(".so.").unwrap();
        let major = if stem.ends_with("libcuda") {
            "1"
        } else {
            version.split('.').next().unwrap()
        };
        self.file(file, "").link(
            &format!("{stem}.so.{major}"),
            file.rsplit('/').next().unwrap(),
        )
    }
}
