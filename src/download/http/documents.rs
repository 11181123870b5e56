//! Fetching a small file whole, such as a key or a manifest: with a few tries, and within a deadline.

use std::io::Read;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use reqwest::StatusCode;
use url::Url;

use super::{BACK_OFF, Client, MAX_REDIRECTS, is_https, redirect_of};
use crate::base::error::{Error, Result};
use crate::download::{NetworkFault, unreachable};
use crate::session::Session;
use crate::steps::is_protected;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_BYTES: u64 = 4 << 20;
const RETRIES: usize = 3;

#[derive(Clone, Copy)]
enum Redirects {
    Follow,
    /// The caller judges each one.
    Report,
}

enum Fetched {
    Found(Vec<u8>),
    NotFound,
    Moved(String),
}

impl Client {
    /// A key; `None` if the server does not have it.
    pub fn document(&self, session: &Session, url: &str) -> Result<Option<String>> {
        let bytes = self.small_file(session, url)?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// For a file that the caller checks against a pin or a signature.
    pub fn small_file(&self, session: &Session, url: &str) -> Result<Option<Vec<u8>>> {
        match self.ask(session, url, Redirects::Follow)? {
            Fetched::Found(bytes) => Ok(Some(bytes)),
            Fetched::NotFound => Ok(None),
            Fetched::Moved(_) => Err(unreachable(url, "its redirect cannot be followed")),
        }
    }

    /// For a file with no pin and no signature: every address on the way to it must be https or loopback.
    pub fn protected_file(&self, session: &Session, url: &str) -> Result<Option<Vec<u8>>> {
        let malformed = |error: url::ParseError| unreachable(url, error);
        let mut address = Url::parse(url).map_err(malformed)?;
        let mut was_https = false;
        for _ in 0..=MAX_REDIRECTS {
            if !is_protected(&address) || (was_https && !is_https(&address)) {
                return Err(leads_to_plain_http(url, &address));
            }
            was_https = is_https(&address);
            match self.ask(session, address.as_str(), Redirects::Report)? {
                Fetched::Found(bytes) => return Ok(Some(bytes)),
                Fetched::NotFound => return Ok(None),
                Fetched::Moved(location) => address = address.join(&location).map_err(malformed)?,
            }
        }
        Err(unreachable(url, NetworkFault::TooManyRedirects))
    }

    fn ask(&self, session: &Session, url: &str, redirects: Redirects) -> Result<Fetched> {
        let deadline = Instant::now() + TIME_LIMIT;
        let mut pauses = BACK_OFF.into_iter().take(RETRIES);
        loop {
            let pending = self.ask_in_background(url, redirects);
            let cause = match session.receive_by(&pending, deadline)? {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(cause)) => cause,
                None => return Err(unreachable(url, NetworkFault::TooSlow)),
            };
            let Some(pause) = pauses.next() else {
                return Err(unreachable(url, cause));
            };
            session.pause(pause)?;
        }
    }

    /// Neither Ctrl-C nor the deadline then has to wait for a stalled server.
    fn ask_in_background(
        &self,
        url: &str,
        redirects: Redirects,
    ) -> mpsc::Receiver<Result<Fetched, NetworkFault>> {
        let (sender, pending) = mpsc::channel();
        let client = self.clone();
        let url = url.to_owned();
        std::thread::spawn(move || sender.send(client.ask_once(&url, redirects)));
        pending
    }

    fn ask_once(&self, url: &str, redirects: Redirects) -> Result<Fetched, NetworkFault> {
        let response = match redirects {
            Redirects::Follow => self.get(url, None)?,
            Redirects::Report => self.get_once(&Url::parse(url)?, None)?,
        };
        if let Some(location) = redirect_of(&response) {
            return Ok(Fetched::Moved(location.into()));
        }
        match response.status() {
            StatusCode::OK => read_within_limit(response).map(Fetched::Found),
            StatusCode::NOT_FOUND => Ok(Fetched::NotFound),
            status => Err(NetworkFault::Status(status)),
        }
    }
}

fn read_within_limit(body: impl Read) -> Result<Vec<u8>, NetworkFault> {
    let mut bytes = Vec::new();
    body.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        let words = format!("the response body is larger than request limit: {MAX_BYTES}");
        return Err(NetworkFault::Other(words));
    }
    Ok(bytes)
}

fn leads_to_plain_http(url: &str, address: &Url) -> Error {
    Error::refused(format!("{url} leads to plain http, at {address}")).hint(
        "use a mirror that stays on https, or pin the file's SHA-256 under `[manifests]` in a catalog",
    )
}
