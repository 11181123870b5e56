//! How the proxy variables reach the worker. sudo can log its command line, its variables and its input.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::base::error::{Error, Result};
use crate::base::host::Host;

type Variables = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub enum Delivery {
    Inline(Variables),
    /// In a folder that only this user and root can enter. No password is ever on disk.
    Socket(PathBuf),
}

impl Delivery {
    /// The folder must live until the worker has started.
    pub fn past_sudo(host: &Host, variables: &Variables) -> Result<(Self, Option<TempDir>)> {
        if !variables.values().any(|value| value.contains('@')) {
            return Ok((Self::Inline(variables.clone()), None));
        }
        // TMPDIR comes second: it may be on NFS, where root is nobody, or be too long for a socket's name.
        let folder = host
            .temp_folder_in("/tmp", 0o700)
            .or_else(|_| host.temp_folder_in(host.temp_root(), 0o700))?;
        let path = folder.path().join("proxies");
        let listener = UnixListener::bind(&path)?;
        let json = serde_json::to_vec(variables)?;
        std::thread::spawn(move || listener.accept()?.0.write_all(&json));
        Ok((Self::Socket(path), Some(folder)))
    }

    pub fn receive(self) -> Result<Variables> {
        match self {
            Self::Inline(variables) => Ok(variables),
            Self::Socket(path) => {
                let stream = UnixStream::connect(&path).map_err(|error| {
                    Error::failed(format!(
                        "root could not get the proxy settings from {}: {error}",
                        path.display()
                    ))
                    .hint("run cuda-wizard in a root shell that has the proxy variables")
                })?;
                Ok(serde_json::from_reader(stream)?)
            }
        }
    }
}
