//! The limits and the proxies that requests are made with.

use super::login::Login;
use std::collections::BTreeMap;
use std::time::Duration;

pub const MAX_CONNECTIONS: usize = 16;

/// For an answer to begin, and for each read of it.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(20);

/// How this machine reaches its servers.
#[derive(Clone, Default)]
pub struct NetworkSettings {
    /// The package manager's, under `SCHEME::proxy` or `SCHEME::proxy::HOST` in lower case.
    pub configured_proxies: BTreeMap<String, String>,
    /// `https_proxy` and its like, under their lower-case names.
    pub proxy_variables: BTreeMap<String, String>,
    /// An address gets the first that is for it.
    pub logins: Vec<Login>,
}
