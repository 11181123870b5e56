//! The driver's kernel module on disk.

use crate::base::host::Host;
use crate::catalog::{Modules, Version};

/// Debian's packages give the module names of their own.
pub const USUAL_NAMES: [&str; 3] = ["nvidia", "nvidia-current", "nvidia-current-open"];
const COMPANIONS: [&str; 7] = [
    "drm",
    "modeset",
    "uvm",
    "peermem",
    "fs",
    "vfio",
    "backlight",
];
/// `modinfo` unpacks a module whole, which takes a second for the real one.
const QUICK_TO_UNPACK: u64 = 2 << 20;

pub struct Module {
    pub version: Version,
    /// `None` where the file was not opened.
    pub modules: Option<Modules>,
    pub signer: String,
}

/// `likely` is the version to go by where only unpacking a large module would tell for sure.
pub fn find(host: &Host, kernel: &str, likely: Option<Version>) -> Option<Module> {
    let files = files(host, kernel);
    let is_slow_to_read = |path: &&String| {
        !path.ends_with(".ko") && host.size(path).is_some_and(|size| size > QUICK_TO_UNPACK)
    };
    if files.iter().any(|path| is_slow_to_read(&path))
        && let Some(version) = installed_by_dkms(host, kernel).or(likely)
    {
        return Some(Module {
            version,
            modules: None,
            signer: String::new(),
        });
    }
    let mut names: Vec<String> = loaded_in_place_of_nvidia(host).into_iter().collect();
    for name in files
        .iter()
        .filter_map(|path| name_of(path))
        .chain(USUAL_NAMES)
    {
        if !names.iter().any(|known| known == name) {
            names.push(name.into());
        }
    }
    names
        .iter()
        .find_map(|name| ask_modinfo(host, kernel, name))
}

/// Where DKMS and the runfile put it, and wherever else depmod has seen one.
fn files(host: &Host, kernel: &str) -> Vec<String> {
    let root = format!("/lib/modules/{kernel}");
    let usual = [
        "updates/dkms",
        "updates",
        "extra",
        "extra/nvidia",
        "kernel/drivers/video",
    ];
    let in_usual = usual
        .iter()
        .flat_map(|folder| host.paths_in(format!("{root}/{folder}")));
    let found: Vec<String> = in_usual.filter(|path| name_of(path).is_some()).collect();
    if !found.is_empty() {
        return found;
    }
    let known = host.read(format!("{root}/modules.dep")).unwrap_or_default();
    let paths = known
        .lines()
        .filter_map(|line| Some(line.split_once(':')?.0));
    paths
        .filter(|path| name_of(path).is_some())
        .map(|path| format!("{root}/{path}"))
        .collect()
}

/// `nvidia-tesla-470` for `updates/dkms/nvidia-tesla-470.ko.xz`; `None` for any module but the driver's main one.
fn name_of(path: &str) -> Option<&str> {
    let (name, _) = path.rsplit('/').next()?.split_once(".ko")?;
    let is_companion = COMPANIONS.iter().any(|companion| name.ends_with(companion));
    (name == "nvidia" || (name.starts_with("nvidia-") && !is_companion)).then_some(name)
}

/// Debian's `install nvidia modprobe -i nvidia-current $CMDLINE_OPTS`.
fn loaded_in_place_of_nvidia(host: &Host) -> Option<String> {
    let settings = host.read(host.follow("/etc/modprobe.d/nvidia.conf"))?;
    let command = settings
        .lines()
        .find_map(|line| line.strip_prefix("install nvidia "))?;
    command
        .split_whitespace()
        .find(|word| word.starts_with("nvidia-"))
        .map(String::from)
}

/// DKMS links `NAME/kernel-RELEASE-ARCH` to `VERSION/RELEASE/ARCH` for the module that it has installed.
fn installed_by_dkms(host: &Host, kernel: &str) -> Option<Version> {
    let trees = host
        .paths_in("/var/lib/dkms")
        .into_iter()
        .filter(|tree| tree.contains("/nvidia"));
    let links = trees
        .flat_map(|tree| host.paths_in(&tree))
        .filter(|path| path.contains(&format!("/kernel-{kernel}-")));
    links
        .filter_map(|link| Version::leading(&host.link(&link)?))
        .find(|version| version.is_of_driver())
}

fn ask_modinfo(host: &Host, kernel: &str, name: &str) -> Option<Module> {
    let root = host.sysroot().map_or(Vec::new(), |root| vec!["-b", root]);
    let info = host.output("modinfo", &[&root[..], &["-k", kernel, name]].concat())?;
    let field = |name: &str| {
        info.lines()
            .find_map(|line| line.strip_prefix(name))
            .map(str::trim)
    };
    Some(Module {
        version: field("version:")?.parse().ok()?,
        modules: Some(if field("license:") == Some("NVIDIA") {
            Modules::Proprietary
        } else {
            Modules::Open
        }),
        signer: field("signer:").unwrap_or_default().into(),
    })
}
