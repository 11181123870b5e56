//! What `--from` takes: a bundle, or NVIDIA's local installers.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::claims::Claims;
use super::listing::Name;
use crate::base::error::{Error, Exit, Result};
use crate::base::format::Format;
use crate::base::host::Host;
use crate::base::text::is_word;
use crate::catalog::Version;
use crate::machine::{DriverWish, Offline, Profile, Request};

pub const MANIFEST: &str = "bundle.json";
pub const KEY: &str = "nvidia.pub";
pub const EPEL_RELEASE: &str = "epel-release.rpm";
pub const EPEL_KEY: &str = "epel.pub";
pub const FORMAT: Format = Format {
    key: "format",
    newest: 1,
    exit: Exit::Usage,
    remedy: "copy the bundle again, or make a new one with `cuda-wizard bundle DIR`",
};
const MAX_MANIFEST_BYTES: u64 = 16 << 20;

/// A bundle's `bundle.json`. It is not signed, so it finds damage but is never the reason to trust a file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub directory: String,
    pub cuda: Option<Version>,
    pub cudnn: Option<Version>,
    pub profile: Profile,
    pub with_static: bool,
    pub with_samples: bool,
    pub driver: Option<DriverWish>,
    pub repositories: Vec<BundledRepository>,
    /// SHA-256 by path within the bundle.
    pub files: BTreeMap<String, String>,
}

/// A repository's signed index, with only the packages that the plan needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BundledRepository {
    pub folder: String,
    pub is_nvidias: bool,
    /// For apt: the suite and component, or a flat repository's path.
    pub suite: String,
    /// For dnf: where the machine keeps its keys.
    pub keys: Vec<String>,
}

impl Manifest {
    pub fn read(folder: &str) -> Result<Self> {
        let path = format!("{folder}/{MANIFEST}");
        let broken = |cause: String| FORMAT.invalid(&path, cause);
        let manifest: Self = FORMAT.load(&path, &manifest_bytes(&path)?)?;
        let is_inside =
            |path: &&String| path.split('/').all(|part| is_word(&part.replace('%', "")));
        let is_suite = |suite: &&String| {
            suite
                .split([' ', '/'])
                .all(|part| part.is_empty() || is_word(part))
        };
        let folders = manifest
            .repositories
            .iter()
            .map(|repository| &repository.folder);
        let stray = manifest
            .files
            .keys()
            .chain(folders)
            .find(|path| !is_inside(path));
        match stray.or(manifest
            .repositories
            .iter()
            .map(|repository| &repository.suite)
            .find(|suite| !is_suite(suite)))
        {
            Some(path) => Err(broken(format!("`{path}` is not a path within the bundle"))),
            None => Ok(manifest),
        }
    }
}

fn manifest_bytes(path: &str) -> Result<Vec<u8>> {
    if Path::new(path).is_symlink() {
        return Err(is_a_link(path));
    }
    let mut bytes = Vec::new();
    Host::default()
        .open_without_links(path)
        .and_then(|file| file.take(MAX_MANIFEST_BYTES).read_to_end(&mut bytes))
        .map_err(|error| {
            Error::usage(format!("could not read {path}: {error}")).hint("check its permissions")
        })?;
    Ok(bytes)
}

fn is_a_link(path: &str) -> Error {
    Error::refused(format!(
        "{path} is a link, and root follows no link in a bundle or among installers"
    ))
    .hint("put the file itself there")
}

/// What is ours in a folder that is about to get a bundle.
pub fn claims(folder: &str) -> Result<Claims> {
    let mut claims = Claims::new(folder.into(), MANIFEST)?;
    let path = format!("{folder}/{MANIFEST}");
    if Path::new(&path).symlink_metadata().is_err() {
        return Ok(claims);
    }
    let format = Format {
        exit: Exit::Refused,
        remedy: "it was left as it is; name a new or empty folder",
        ..FORMAT
    };
    let bytes = manifest_bytes(&path)?;
    let manifest: Manifest = format.load(&path, &bytes)?;
    if serde_json::to_vec_pretty(&manifest)? != bytes {
        return Err(
            Error::refused(format!("{path} was changed since cuda-wizard wrote it"))
                .hint(format.remedy),
        );
    }
    for (name, sha256) in manifest
        .files
        .into_iter()
        .filter(|(name, _)| is_bundled(name))
    {
        claims.add_sha256(Name(name.into()), sha256);
    }
    Ok(claims)
}

/// Release 0.1.0 listed whatever it found in the folder, so being listed does not make a file ours.
fn is_bundled(name: &str) -> bool {
    let endings = [
        ".deb",
        ".rpm",
        "/Packages",
        "/InRelease",
        "/Release",
        "/Release.gpg",
    ];
    let is_of_repository =
        name.contains("/repodata/") || endings.iter().any(|ending| name.ends_with(ending));
    [KEY, EPEL_RELEASE, EPEL_KEY].contains(&name)
        || (name.starts_with("packages/") && is_of_repository)
}

/// Fills in what `request` leaves open from what `paths` hold.
pub fn request_from(paths: Vec<String>, mut request: Request) -> Result<Request> {
    if request.prefix.is_some() || request.mirror.is_some() || request.upgrade_system {
        return Err(Error::usage("`--from` installs without a server")
            .hint("leave out `--prefix`, `--mirror` and `--upgrade-system`"));
    }
    if let [folder] = &paths[..]
        && Path::new(folder).join(MANIFEST).exists()
    {
        let manifest = Manifest::read(folder)?;
        request.cuda = request.cuda.or(manifest.cuda);
        request.without_cudnn |= manifest.cudnn.is_none() && request.cudnn.is_none();
        request.cudnn = request
            .cudnn
            .or(manifest.cudnn)
            .filter(|_| !request.without_cudnn);
        request.profile = if request.profile == Profile::default() {
            manifest.profile
        } else {
            request.profile
        };
        request.with_static |= manifest.with_static;
        request.with_samples |= manifest.with_samples;
        request.driver = request.driver.or(manifest.driver);
        request.only_driver = manifest.cuda.is_none();
        return Ok(Request {
            offline: Some(Offline {
                paths,
                is_bundle: true,
                directory: manifest.directory,
            }),
            ..request
        });
    }
    let installers: Vec<Installer> = paths
        .iter()
        .map(|path| installers_at(path))
        .collect::<Result<Vec<_>>>()?
        .concat();
    if let Some(link) = installers
        .iter()
        .find(|installer| Path::new(&installer.path).is_symlink())
    {
        return Err(is_a_link(&link.path));
    }
    if let Some(other) = installers.iter().find(|other| {
        other.directory != installers[0].directory
            || installers
                .iter()
                .filter(|one| one.is_cudnn == other.is_cudnn)
                .count()
                > 1
    }) {
        return Err(Error::usage(format!(
            "{} does not go with the other installers",
            other.path
        ))
        .hint("name one for CUDA and one for cuDNN, both for the same system"));
    }
    let version = |is_cudnn| {
        installers
            .iter()
            .find(|installer| installer.is_cudnn == is_cudnn)
            .map(|installer| installer.version)
    };
    request.without_cudnn |= version(true).is_none();
    (request.cuda, request.cudnn) = (
        request.cuda.or(version(false)),
        request
            .cudnn
            .or(version(true))
            .filter(|_| !request.without_cudnn),
    );
    let directory = installers[0].directory.clone();
    Ok(Request {
        offline: Some(Offline {
            paths: installers
                .into_iter()
                .map(|installer| installer.path)
                .collect(),
            is_bundle: false,
            directory,
        }),
        ..request
    })
}

#[derive(Clone)]
struct Installer {
    path: String,
    is_cudnn: bool,
    directory: String,
    version: Version,
}

/// The installer at `path`, or those in that folder. Never none.
fn installers_at(path: &str) -> Result<Vec<Installer>> {
    let files = match std::fs::read_dir(path) {
        Ok(entries) => entries
            .flatten()
            .filter_map(|entry| entry.path().to_str().map(String::from))
            .collect(),
        Err(_) if Path::new(path).is_file() => vec![path.to_owned()],
        Err(error) => {
            return Err(Error::usage(format!("could not read {path}: {error}"))
                .hint("check the path and its permissions"));
        }
    };
    Some(files.iter().filter_map(|file| installer(file)).collect::<Vec<_>>()).filter(|found| !found.is_empty()).ok_or_else(|| {
        Error::usage(format!("{path} is neither a bundle nor one of NVIDIA's local installers"))
            .hint(format!("a bundle has a {MANIFEST}; the installers are named `cuda-repo-*` and `cudnn-local-repo-*`, and must keep their names"))
    })
}

/// `cuda-repo-ubuntu2204-12-6-local_12.6.1-560.35.03-1_amd64.deb` or `cudnn-local-repo-rhel9-9.5.1-1.0-1.x86_64.rpm`
fn installer(path: &str) -> Option<Installer> {
    let name = Path::new(path)
        .file_name()?
        .to_str()
        .filter(|name| name.ends_with(".deb") || name.ends_with(".rpm"))?;
    let (is_cudnn, rest) = name
        .strip_prefix("cudnn-local-repo-")
        .map(|rest| (true, rest))
        .or(name.strip_prefix("cuda-repo-").map(|rest| (false, rest)))?;
    let (directory, rest) = rest.split_once('-')?;
    let version = if is_cudnn {
        Version::leading(rest)?
    } else {
        Version::typed(rest.split_once("-local")?.0)?
    };
    let arch = if name.contains("arm64") || name.contains("aarch64") {
        "sbsa"
    } else {
        "x86_64"
    };
    Some(Installer {
        path: path.into(),
        is_cudnn,
        directory: format!("{directory}/{arch}"),
        version,
    })
}

/// Where a path from an address goes under `root`: decoded, unable to climb, and with its folder made.
pub fn place(host: &Host, root: &Path, path: &str) -> Result<PathBuf> {
    let decoded = url::Url::parse(&format!("file:///{}", path.trim_start_matches('/')))
        .ok()
        .and_then(|url| url.to_file_path().ok());
    let decoded = decoded.filter(|path| {
        path.components()
            .all(|part| part != std::path::Component::ParentDir)
    });
    let target = root.join(
        decoded
            .as_ref()
            .and_then(|path| path.strip_prefix("/").ok())
            .ok_or_else(|| Error::refused(format!("the index has a strange path: {path}")))?,
    );
    host.create_dir_all(target.parent().unwrap_or(root))?;
    Ok(target)
}

pub const COPY_AGAIN: &str = "copy the bundle again, or make a new one";

impl Manifest {
    /// The path and SHA-256 of each package.
    pub fn packages(&self) -> impl Iterator<Item = (&String, &String)> {
        self.files.iter().filter(|(path, _)| {
            path.starts_with("packages/") && (path.ends_with(".deb") || path.ends_with(".rpm"))
        })
    }
}
