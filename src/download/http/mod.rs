//! The HTTP client, and fetching small documents with it.

mod proxies;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use proxies::Proxies;
use ureq::http::{Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};
use url::Url;

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::catalog::Manager;
use crate::packages::logins::{
    Login, {self},
};
use crate::session::Session;
use crate::steps::is_protected;

pub const MAX_CONNECTIONS: usize = 32;
/// What each connection reads at a time, which is most of the memory that it takes.
pub const BLOCK: usize = 64 << 10;
pub const BACK_OFF: [Duration; 4] = [
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
];
const STALL: Duration = Duration::from_secs(20);
const DOCUMENT_TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
const MAX_REDIRECTS: u32 = 10;
const MAX_REQUEST_BYTES: usize = 16 << 10;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    proxy: Option<String>,
    /// Then no redirect may leave TLS.
    is_secure: bool,
    redirects: Redirects,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Redirects {
    Follow,
    /// The caller judges each one.
    Report,
}

/// What a server said to a request for a small file.
enum Answer {
    Found(Vec<u8>),
    NotFound,
    Moved(String),
}

#[derive(Clone)]
pub struct Client {
    /// Set on a request instead, a route would make every connection load the system's certificates again.
    agents: Arc<Mutex<BTreeMap<Route, Agent>>>,
    proxies: Proxies,
    logins: Arc<Vec<Login>>,
}

impl Client {
    pub fn new(host: &Host, manager: Manager) -> Self {
        Self {
            agents: Arc::default(),
            proxies: Proxies::of(host, manager),
            logins: logins::of(host, manager).into(),
        }
    }

    /// `range` is the first byte and the last. An error is its cause, in words.
    pub fn get(&self, address: &str, range: Option<(u64, u64)>) -> Result<Response<Body>, String> {
        self.request(address, range, Redirects::Follow)
    }

    fn request(
        &self,
        address: &str,
        range: Option<(u64, u64)>,
        redirects: Redirects,
    ) -> Result<Response<Body>, String> {
        let url = Url::parse(address).map_err(|error| error.to_string())?;
        let route = Route {
            proxy: self.proxies.for_url(&url),
            is_secure: url.scheme() == "https",
            redirects,
        };
        let mut request = self.agent(route)?.get(url.as_str());
        if let Some(login) = self.logins.iter().find(|login| login.is_for(&url)) {
            request = request.header(header::AUTHORIZATION, login.authorization());
        }
        if let Some((first, last)) = range {
            request = request.header(header::RANGE, format!("bytes={first}-{last}"));
        }
        request.call().map_err(cause)
    }

    fn agent(&self, route: Route) -> Result<Agent, String> {
        let mut agents = self.agents.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(agent) = agents.get(&route) {
            return Ok(agent.clone());
        }
        let config = Agent::config_builder()
            .user_agent(concat!("cuda-wizard/", env!("CARGO_PKG_VERSION")))
            .tls_config(
                TlsConfig::builder()
                    .root_certs(RootCerts::PlatformVerifier)
                    .build(),
            )
            .proxy(
                route
                    .proxy
                    .as_deref()
                    .map(Proxy::new)
                    .transpose()
                    .map_err(cause)?,
            )
            .https_only(route.is_secure)
            .max_redirects(if route.redirects == Redirects::Follow {
                MAX_REDIRECTS
            } else {
                0
            })
            .http_status_as_error(false)
            .timeout_connect(Some(STALL))
            .timeout_per_read(Some(STALL))
            .input_buffer_size(BLOCK)
            .output_buffer_size(MAX_REQUEST_BYTES)
            .max_idle_connections(MAX_CONNECTIONS)
            .max_idle_connections_per_host(MAX_CONNECTIONS);
        Ok(agents.entry(route).or_insert(config.build().into()).clone())
    }

    /// A key; `None` if the server does not have it.
    pub fn document(&self, session: &Session, url: &str) -> Result<Option<String>> {
        Ok(self
            .small_file(session, url)?
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// For a file that the caller checks against a pin or a signature.
    pub fn small_file(&self, session: &Session, url: &str) -> Result<Option<Vec<u8>>> {
        match self.ask(session, url, Redirects::Follow)? {
            Answer::Found(bytes) => Ok(Some(bytes)),
            Answer::NotFound => Ok(None),
            Answer::Moved(_) => Err(unreachable(url, "its redirect cannot be followed")),
        }
    }

    /// For a file that only its way here vouches for: every address on that way must be https or loopback.
    pub fn protected_file(&self, session: &Session, url: &str) -> Result<Option<Vec<u8>>> {
        let malformed = |error: url::ParseError| unreachable(url, &error.to_string());
        let mut address = Url::parse(url).map_err(malformed)?;
        let mut was_secure = false;
        for _ in 0..=MAX_REDIRECTS {
            let is_secure = address.scheme() == "https";
            if !is_protected(&address) || (was_secure && !is_secure) {
                return Err(Error::refused(format!("{url} leads to plain http, at {address}")).hint(
                    "use a mirror that stays on https, or pin the file's SHA-256 under `[manifests]` in a catalog",
                ));
            }
            was_secure = is_secure;
            match self.ask(session, address.as_str(), Redirects::Report)? {
                Answer::Found(bytes) => return Ok(Some(bytes)),
                Answer::NotFound => return Ok(None),
                Answer::Moved(location) => address = address.join(&location).map_err(malformed)?,
            }
        }
        Err(unreachable(url, &cause(ureq::Error::TooManyRedirects)))
    }

    fn ask(&self, session: &Session, url: &str, redirects: Redirects) -> Result<Answer> {
        let deadline = Instant::now() + DOCUMENT_TIME_LIMIT;
        let mut pauses = BACK_OFF.iter().take(3);
        loop {
            // On a thread of its own, so that neither Ctrl-C nor the deadline has to wait for a stalled server.
            let (sender, answer) = mpsc::channel();
            let (client, address) = (self.clone(), url.to_owned());
            std::thread::spawn(move || sender.send(client.ask_once(&address, redirects)));
            let Some(answer) = session.receive_by(&answer, deadline)? else {
                return Err(unreachable(url, "it did not arrive within a minute"));
            };
            match (answer, pauses.next()) {
                (Ok(answer), _) => return Ok(answer),
                (Err(_), Some(pause)) => session.pause(*pause)?,
                (Err(cause), None) => return Err(unreachable(url, &cause)),
            }
        }
    }

    fn ask_once(&self, url: &str, redirects: Redirects) -> Result<Answer, String> {
        let mut response = self.request(url, None, redirects)?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(Answer::NotFound),
            StatusCode::OK => response
                .body_mut()
                .with_config()
                .limit(MAX_DOCUMENT_BYTES)
                .read_to_vec()
                .map(Answer::Found)
                .map_err(cause),
            status if status.is_redirection() => {
                let location = response
                    .headers()
                    .get(header::LOCATION)
                    .and_then(|location| location.to_str().ok());
                location
                    .map(|location| Answer::Moved(location.into()))
                    .ok_or_else(|| status.to_string())
            }
            status => Err(status.to_string()),
        }
    }
}

pub fn unreachable(url: &str, cause: &str) -> Error {
    let hint = if cause.contains("CA certificates") {
        "install the `ca-certificates` package"
    } else if cause.starts_with("401") {
        "the server wants a login: add it to /etc/apt/auth.conf.d or to the repository's entry, or name a copy of the key with `--key FILE`"
    } else {
        "check the network and any proxy (`https_proxy`), or use `--mirror`; the same command then continues"
    };
    Error::failed(format!("could not download {url}: {cause}")).hint(hint)
}

pub fn cause(error: impl Into<ureq::Error>) -> String {
    match error.into() {
        ureq::Error::Io(error) => error.to_string(),
        ureq::Error::Timeout(_) => format!("no answer for {}", humantime::format_duration(STALL)),
        ureq::Error::TooManyRedirects => "it redirects in a circle".into(),
        ureq::Error::RequireHttpsOnly(_) => "it redirects away from https".into(),
        error => error.to_string(),
    }
}
