//! The HTTP client. It follows redirects itself, so that each address gets its own proxy and login.

mod documents;
mod login;
mod proxies;
mod route;
mod settings;

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub use login::Login;
use reqwest::blocking::Response;
use reqwest::header::{LOCATION, RANGE};
use route::Route;
use route::is_https;
pub use settings::{MAX_CONNECTIONS, NetworkSettings, SILENCE_LIMIT};
use url::Url;

use super::NetworkFault;
pub use super::unreachable;

pub const BACK_OFF: [Duration; 4] = [
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
];
const MAX_REDIRECTS: u32 = 10;
const MAX_REDIRECT_BODY_BYTES: u64 = 16 << 10;

#[derive(Clone)]
pub struct Client {
    settings: Arc<NetworkSettings>,
}

impl Client {
    /// No thread is started and no certificate is read before the first request.
    pub fn new(settings: NetworkSettings) -> Self {
        Self {
            settings: settings.into(),
        }
    }

    /// Follows redirects, but not from an https address to plain http.
    pub(super) fn get(
        &self,
        address: &str,
        range: Option<&Range<u64>>,
    ) -> Result<Response, NetworkFault> {
        let mut url = Url::parse(address)?;
        let needs_https = is_https(&url);
        for _ in 0..=MAX_REDIRECTS {
            if needs_https && !is_https(&url) {
                return Err(NetworkFault::LeavesHttps);
            }
            let response = self.get_once(&url, range)?;
            let Some(location) = redirect_of(&response) else {
                return Ok(response);
            };
            url = url.join(location)?;
            // A connection can be used again only once its answer has been read.
            let _ = io::copy(&mut response.take(MAX_REDIRECT_BODY_BYTES), &mut io::sink());
        }
        Err(NetworkFault::TooManyRedirects)
    }

    /// A redirect is returned as it is.
    fn get_once(&self, url: &Url, range: Option<&Range<u64>>) -> Result<Response, NetworkFault> {
        let route = Route::new(url, proxies::for_url(&self.settings, url));
        let mut request = route.client()?.get(without_login(url));
        if let Some(login) = self.login_for(url) {
            request = request.basic_auth(login.user, Some(login.password));
        }
        if let Some(range) = range {
            request = request.header(RANGE, format!("bytes={}-{}", range.start, range.end - 1));
        }
        Ok(request.send()?)
    }

    fn login_for(&self, url: &Url) -> Option<Login> {
        let configured = self.settings.logins.iter().find(|login| login.is_for(url));
        configured
            .cloned()
            .or_else(|| Login::in_address(url.as_str()))
    }
}

fn redirect_of(response: &Response) -> Option<&str> {
    if !response.status().is_redirection() {
        return None;
    }
    response.headers().get(LOCATION)?.to_str().ok()
}

/// reqwest would send a login in the address as a second `Authorization` header.
fn without_login(url: &Url) -> Url {
    let mut url = url.clone();
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url
}
