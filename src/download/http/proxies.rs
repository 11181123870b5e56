//! Which proxy an address goes through: the one that the package manager would use, else the environment's.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

use super::NetworkSettings;

/// How package managers spell "no proxy".
const DIRECT: [&str; 3] = ["DIRECT", "false", "_none_"];

pub fn for_url(settings: &NetworkSettings, url: &Url) -> Option<Url> {
    let scheme = url.scheme();
    let server = url.host_str()?;
    if is_exempt(settings, server) {
        return None;
    }
    let proxy = configured(settings, scheme, server).or(in_variables(settings, scheme))?;
    if DIRECT.contains(&proxy.as_str()) {
        return None;
    }
    // Parsing escapes what people leave unescaped in a password.
    if proxy.contains("://") {
        Url::parse(proxy).ok()
    } else {
        Url::parse(&format!("http://{proxy}")).ok()
    }
}

fn is_exempt(settings: &NetworkSettings, server: &str) -> bool {
    let Some(exceptions) = settings.proxy_variables.get("no_proxy") else {
        return false;
    };
    exceptions
        .split(',')
        .any(|exception| covers(exception, server))
}

/// An entry of `no_proxy` as curl reads it: everything, a network, or a domain with those below it.
fn covers(exception: &str, server: &str) -> bool {
    let exception = exception.trim().to_lowercase();
    let server = server.trim_matches(['[', ']']);
    if let Ok(network) = exception.parse::<IpNet>()
        && let Ok(address) = server.parse::<IpAddr>()
    {
        return network.contains(&address);
    }
    let domain = exception.trim_start_matches(['*', '.']);
    exception == "*" || server == domain || server.ends_with(&format!(".{domain}"))
}

fn configured<'a>(settings: &'a NetworkSettings, scheme: &str, server: &str) -> Option<&'a String> {
    let keys = [
        format!("{scheme}::proxy::{server}"),
        format!("http::proxy::{server}"),
        format!("{scheme}::proxy"),
        "http::proxy".into(),
    ];
    keys.iter()
        .find_map(|key| settings.configured_proxies.get(key))
}

fn in_variables<'a>(settings: &'a NetworkSettings, scheme: &str) -> Option<&'a String> {
    let variables = &settings.proxy_variables;
    variables
        .get(&format!("{scheme}_proxy"))
        .or(variables.get("all_proxy"))
}
