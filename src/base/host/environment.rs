//! What this process was started with: its user, arguments and variables.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::Host;

const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

impl Host {
    pub fn is_root(&self) -> bool {
        rustix::process::geteuid().is_root()
    }

    /// Where sudo made this process root: the ids of the user who ran it, and of their group.
    pub fn sudo_user(&self) -> Option<(u32, u32)> {
        let uid = self.variable("SUDO_UID")?.parse().ok()?;
        let gid = self.variable("SUDO_GID")?.parse().ok()?;
        (self.is_root() && uid != 0).then_some((uid, gid))
    }

    /// The file of the running wizard.
    pub fn current_exe(&self) -> io::Result<PathBuf> {
        std::env::current_exe()
    }

    /// The command line, with the program's name first.
    pub fn arguments(&self) -> Vec<OsString> {
        std::env::args_os().collect()
    }

    /// Puts the working folder before a relative path. No link is followed.
    pub fn absolute(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        std::path::absolute(path)
    }

    /// `HOME`, if it is an absolute path.
    pub fn home(&self) -> Option<PathBuf> {
        let home = PathBuf::from(std::env::var_os("HOME")?);
        home.is_absolute().then_some(home)
    }

    /// An empty variable counts as not set.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.variable_even_if_empty(name)
            .filter(|value| !value.is_empty())
    }

    pub fn variable_even_if_empty(&self, name: &str) -> Option<String> {
        self.forwarded
            .get(name)
            .cloned()
            .or_else(|| std::env::var(name).ok())
    }

    /// All that are text.
    pub fn variables(&self) -> Vec<(String, String)> {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    /// Proxy settings under their lower-case names, the only ones that apt reads.
    pub fn proxy_variables(&self) -> BTreeMap<String, String> {
        let in_either_case = |name: &str| {
            self.variable(name)
                .or_else(|| self.variable(&name.to_uppercase()))
        };
        PROXY_VARIABLES
            .iter()
            .filter_map(|name| Some((name.to_string(), in_either_case(name)?)))
            .collect()
    }

    /// Every `program` on the user's PATH, in search order.
    pub fn on_path(&self, program: &str) -> Vec<String> {
        let path = self.variable("PATH").unwrap_or_default();
        path.split(':')
            .filter(|folder| folder.starts_with('/'))
            .map(|folder| format!("{}/{program}", folder.trim_end_matches('/')))
            .filter(|file| self.exists(file))
            .collect()
    }
}
