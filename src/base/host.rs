//! The door to a machine's files, commands and variables.

use std::collections::BTreeMap;
use std::io::{
    Read, Write, {self},
};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use sha2::{Digest, Sha256};

use crate::base::error::{Error, Result};

const MAX_INPUT_BYTES: u64 = 16 << 20;
const MAX_LINKS: usize = 16;
const QUERY_TIME_LIMIT: Duration = Duration::from_secs(60);
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

#[derive(Clone, Debug, Default)]
pub struct Host {
    /// Where the machine's `/` is mounted, if it is not the running one.
    sysroot: Option<PathBuf>,
    /// Variables that sudo dropped on the way here.
    forwarded: BTreeMap<String, String>,
}

impl Host {
    pub fn mounted_at(sysroot: PathBuf) -> Self {
        Self {
            sysroot: Some(sysroot),
            ..Self::default()
        }
    }

    pub fn with_variables(self, forwarded: BTreeMap<String, String>) -> Self {
        Self { forwarded, ..self }
    }

    pub fn sysroot(&self) -> Option<&str> {
        self.sysroot.as_deref().and_then(Path::to_str)
    }

    pub fn is_root(&self) -> bool {
        rustix::process::geteuid().is_root()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        match &self.sysroot {
            Some(root) => root.join(path.trim_start_matches('/')),
            None => path.into(),
        }
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    /// A device, a pipe or a folder, or a link to one, where a file might be.
    pub fn is_special(&self, path: &str) -> bool {
        let target = self.follow(path);
        target.starts_with("/dev/")
            || self
                .path(&target)
                .metadata()
                .is_ok_and(|found| !found.is_file())
    }

    /// Regular files only: reading a pipe or a device could block for ever.
    pub fn bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        let path = self.path(path);
        if !fs_err::metadata(&path)?.is_file() {
            return Err(io::Error::other(format!(
                "{} is not a regular file",
                path.display()
            )));
        }
        fs_err::read(path)
    }

    pub fn read(&self, path: &str) -> Option<String> {
        let bytes = self.bytes(path).ok()?;
        Some(
            String::from_utf8(bytes)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        )
    }

    pub fn sha256(&self, path: &str) -> Option<String> {
        self.bytes(path).ok().map(sha256)
    }

    /// The sorted names in a folder; none if it cannot be read.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder))
            .into_iter()
            .flatten()
            .flatten();
        let mut names: Vec<String> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        names.sort();
        names
    }

    /// The same, as whole paths.
    pub fn paths_in(&self, folder: &str) -> Vec<String> {
        self.list(folder)
            .iter()
            .map(|name| format!("{folder}/{name}"))
            .collect()
    }

    pub fn size(&self, path: &str) -> Option<u64> {
        Some(self.path(path).metadata().ok()?.len())
    }

    pub fn link(&self, path: &str) -> Option<String> {
        std::fs::read_link(self.path(path))
            .ok()?
            .into_os_string()
            .into_string()
            .ok()
    }

    /// Follows `path` to the end of its chain of links, staying inside the machine's root.
    pub fn follow(&self, path: &str) -> String {
        let end = std::iter::successors(Some(PathBuf::from(path)), |path| self.target_of(path))
            .take(MAX_LINKS)
            .last();
        end.unwrap_or_default()
            .components()
            .collect::<PathBuf>()
            .to_string_lossy()
            .into_owned()
    }

    fn target_of(&self, link: &Path) -> Option<PathBuf> {
        let mut target = link.parent()?.to_owned();
        for part in Path::new(&self.link(link.to_str()?)?).components() {
            if part == Component::ParentDir {
                // `..` is the parent of where a folder really is.
                target = self.real_folder(&target);
                target.pop();
            } else {
                target.push(part);
            }
        }
        Some(target)
    }

    fn real_folder(&self, folder: &Path) -> PathBuf {
        let resolve = || {
            let root = self.path("/").canonicalize().ok()?;
            let real = self.path(folder.to_str()?).canonicalize().ok()?;
            Some(Path::new("/").join(real.strip_prefix(root).ok()?))
        };
        resolve().unwrap_or_else(|| folder.into())
    }

    pub fn modified(&self, path: &str) -> Option<std::time::SystemTime> {
        self.path(path).metadata().ok()?.modified().ok()
    }

    /// When it was put there, in seconds since 1970. A package's files keep the modification time of their build.
    pub fn changed(&self, path: &str) -> Option<i64> {
        Some(self.path(path).metadata().ok()?.ctime())
    }

    /// The device number and free bytes of the filesystem that `path` is, or will be, on.
    pub fn filesystem(&self, path: &str) -> Option<(u64, u64)> {
        let path = self.path(path);
        let existing = path.ancestors().find(|folder| folder.exists())?;
        let space = rustix::fs::statvfs(existing).ok()?;
        Some((
            rustix::fs::stat(existing).ok()?.st_dev,
            space.f_bavail.saturating_mul(space.f_frsize),
        ))
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.forwarded
            .get(name)
            .cloned()
            .or_else(|| std::env::var(name).ok())
            .filter(|value| !value.is_empty())
    }

    /// Proxy settings under their lower-case names, the only ones that apt reads.
    pub fn proxy_variables(&self) -> BTreeMap<String, String> {
        let value = |name: &str| {
            self.variable(name)
                .or_else(|| self.variable(&name.to_uppercase()))
        };
        PROXY_VARIABLES
            .iter()
            .filter_map(|name| Some((name.to_string(), value(name)?)))
            .collect()
    }

    /// Every `program` on the user's PATH, in search order.
    pub fn on_path(&self, program: &str) -> Vec<String> {
        let path = self.variable("PATH").unwrap_or_default();
        let folders = path.split(':').filter(|folder| folder.starts_with('/'));
        folders
            .map(|folder| format!("{}/{program}", folder.trim_end_matches('/')))
            .filter(|file| self.exists(file))
            .collect()
    }

    /// A command that speaks English, cannot prompt, and finds `/usr/sbin` for any user.
    pub fn command(&self, program: &str) -> Command {
        let path = self
            .variable("PATH")
            .map_or(SYSTEM_PATH.into(), |path| format!("{path}:{SYSTEM_PATH}"));
        let mut command = Command::new(program);
        command
            .envs(self.proxy_variables())
            .env("PATH", path)
            .env("LC_ALL", "C.UTF-8")
            .env_remove("LANGUAGE")
            .stdin(Stdio::null());
        command
    }

    /// What a successful query printed.
    pub fn output(&self, program: &str, arguments: &[&str]) -> Option<String> {
        let output = self.query(program, arguments)?;
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// `None` if it could not be started, or did not end in time.
    pub fn query(&self, program: &str, arguments: &[&str]) -> Option<Output> {
        let child = self
            .command(program)
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let pid = Pid::from_child(&child);
        let output = within_time_limit(move || child.wait_with_output());
        if output.is_none() {
            let _ = kill_process(pid, Signal::KILL);
        }
        output?.ok()
    }

    /// What one of the machine's own programs prints. A system that is only mounted here is never run.
    pub fn own_output(&self, program: &str, arguments: &[&str]) -> Option<String> {
        if self.sysroot.is_some() {
            None
        } else {
            self.output(program, arguments)
        }
    }

    /// Replaces a file in one synced step. It keeps its mode; a new one is readable by all, whatever the umask.
    pub fn write(&self, path: &str, contents: &[u8]) -> io::Result<()> {
        self.write_like(path, contents, path)
    }

    /// Writes with the mode of `model`, so that the backup of a secret is a secret too.
    pub fn write_like(&self, path: &str, contents: &[u8], model: &str) -> io::Result<()> {
        let target = self.path(&self.follow(path));
        let permissions = self
            .path(model)
            .metadata()
            .map_or(std::fs::Permissions::from_mode(0o644), |model| {
                model.permissions()
            });
        let written = match self.is_special(path) {
            true => Err(io::Error::other("it is not a regular file")),
            false => replace_file(&target, contents, permissions),
        };
        written.map_err(|error| {
            io::Error::new(error.kind(), format!("could not write {path}: {error}"))
        })
    }
}

/// The temporary file is hidden, so that apt and dnf pass over it, and it is removed if anything fails.
fn replace_file(
    target: &Path,
    contents: &[u8],
    permissions: std::fs::Permissions,
) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .prefix(".cuda-wizard-")
        .suffix("~")
        .tempfile_in(folder)?;
    if let Ok(existing) = target.metadata() {
        std::os::unix::fs::fchown(&file, Some(existing.uid()), Some(existing.gid()))?;
    }
    file.as_file().set_permissions(permissions)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    std::fs::File::open(folder)?.sync_all()
}

/// A question to a hung driver or a locked database may never return. It is then left behind on its thread.
pub fn within_time_limit<T: Send + 'static>(
    question: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, answer) = mpsc::channel();
    std::thread::spawn(move || sender.send(question()));
    answer.recv_timeout(QUERY_TIME_LIMIT).ok()
}

/// Reads a file that the user named, such as a catalog.
pub fn read_input(path: &Path, what: &str) -> Result<String> {
    let unreadable = |cause: String, hint: &str| {
        Error::usage(format!(
            "could not read the {what} {}: {cause}",
            path.display()
        ))
        .hint(hint)
    };
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(error.to_string(), "check the path and its permissions"))?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(unreadable(
            "it is larger than the limit of 16 MiB".into(),
            "check that this is the right file",
        ));
    }
    let text = String::from_utf8(bytes)
        .map_err(|_| unreadable("it is not UTF-8 text".into(), "save it as UTF-8 text"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
