//! One reqwest client, with its pool of connections, for each way of reaching servers.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::{Mutex, PoisonError};

use reqwest::blocking::Client;
use reqwest::{Proxy, redirect};
use url::Url;

use super::{MAX_CONNECTIONS, SILENCE_LIMIT};
use crate::download::NetworkFault;

const SOCKS_PORT: u16 = 1080;

/// The clients are never dropped: that would wait for any name lookup that still hangs.
static CLIENTS: Mutex<BTreeMap<Route, Client>> = Mutex::new(BTreeMap::new());

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    proxy: Option<Url>,
    uses_tls: bool,
}

impl Route {
    pub fn new(url: &Url, proxy: Option<Url>) -> Self {
        let uses_tls = is_https(url) || proxy.as_ref().is_some_and(is_https);
        Self { proxy, uses_tls }
    }

    pub fn client(self) -> Result<Client, NetworkFault> {
        let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&self) {
            return Ok(client.clone());
        }
        let client = self.new_client()?;
        clients.insert(self, client.clone());
        Ok(client)
    }

    fn new_client(&self) -> Result<Client, NetworkFault> {
        use_ring();
        let mut builder = Client::builder()
            .user_agent(concat!("cuda-wizard/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .timeout(SILENCE_LIMIT)
            .connect_timeout(SILENCE_LIMIT)
            .pool_max_idle_per_host(MAX_CONNECTIONS)
            .no_proxy();
        if let Some(address) = &self.proxy {
            builder = builder.proxy(proxy_at(address)?);
        }
        if !self.uses_tls {
            // Plain http has to work on a system that has no certificates yet.
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(cause_of_no_client)
    }
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but zig can cross-build it"
)]
fn use_ring() {
    // This fails only if an earlier route has done it.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// reqwest would connect directly in place of a proxy whose scheme it does not know.
fn proxy_at(address: &Url) -> Result<Proxy, NetworkFault> {
    let mut address = address.clone();
    if address.scheme() == "socks" {
        let _ = address.set_scheme("socks5");
    }
    match address.scheme() {
        "http" | "https" => {}
        "socks4" | "socks4a" | "socks5" | "socks5h" => {
            let _ = address.set_port(address.port().or(Some(SOCKS_PORT)));
        }
        _ => return Err("invalid proxy url".into()),
    }
    Ok(Proxy::all(address)?)
}

/// All that rustls can fail at here is loading the system's certificates.
fn cause_of_no_client(error: reqwest::Error) -> NetworkFault {
    if error
        .source()
        .is_some_and(|source| source.is::<rustls::Error>())
    {
        return NetworkFault::NoCertificates;
    }
    error.into()
}

pub fn is_https(url: &Url) -> bool {
    url.scheme() == "https"
}
