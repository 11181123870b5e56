//! Which proxy an address goes through: the one that apt or dnf would use, else the environment's.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

use crate::base::host::Host;
use crate::catalog::Manager;
use crate::packages::source_syntax::ini_sections;

/// How apt and dnf spell "no proxy".
const DIRECT: [&str; 3] = ["DIRECT", "false", "_none_"];

#[derive(Clone)]
pub struct Proxies {
    /// By apt's keys, in lower case and without `Acquire::`.
    configured: BTreeMap<String, String>,
    variables: BTreeMap<String, String>,
}

impl Proxies {
    pub fn of(host: &Host, manager: Manager) -> Self {
        let configured = match manager {
            Manager::Apt => of_apt(host),
            Manager::Dnf => of_dnf(host)
                .map(|proxy| ("http::proxy".into(), proxy.into()))
                .into_iter()
                .collect(),
        };
        Self {
            configured,
            variables: host.proxy_variables(),
        }
    }

    pub fn for_url(&self, url: &Url) -> Option<String> {
        let (scheme, server) = (url.scheme(), url.host_str()?);
        let mut exceptions = self
            .variables
            .get("no_proxy")
            .into_iter()
            .flat_map(|list| list.split(','));
        if exceptions.any(|exception| covers(exception, server)) {
            return None;
        }
        let keys = [
            format!("{scheme}::proxy::{server}"),
            format!("http::proxy::{server}"),
            format!("{scheme}::proxy"),
            "http::proxy".into(),
        ];
        let configured = keys.iter().find_map(|key| self.configured.get(key));
        let from_variables = self
            .variables
            .get(&format!("{scheme}_proxy"))
            .or(self.variables.get("all_proxy"));
        let proxy = configured
            .or(from_variables)
            .filter(|proxy| !DIRECT.contains(&proxy.as_str()))?;
        let address = if proxy.contains("://") {
            proxy.clone()
        } else {
            format!("http://{proxy}")
        };
        // Parsing escapes what people leave unescaped in a password.
        Url::parse(&address).ok().map(String::from)
    }
}

fn of_apt(host: &Host) -> BTreeMap<String, String> {
    let dump = host
        .output(
            "apt-config",
            &["dump", "--no-empty", "--format", "%f %v%n", "Acquire"],
        )
        .unwrap_or_default();
    let settings = dump
        .lines()
        .filter_map(|line| line.strip_prefix("Acquire::")?.split_once(' '));
    settings
        .map(|(key, value)| (key.to_lowercase(), value.to_owned()))
        .collect()
}

fn of_dnf(host: &Host) -> Option<Url> {
    let sections = ini_sections(&host.read("/etc/dnf/dnf.conf")?);
    let main = sections.iter().find(|section| section.name == "main")?;
    let mut proxy = Url::parse(&main.value("proxy")?).ok()?;
    if let Some(user) = main.value("proxy_username") {
        proxy.set_username(&user).ok()?;
        proxy
            .set_password(main.value("proxy_password").as_deref())
            .ok()?;
    }
    Some(proxy)
}

/// An entry of `no_proxy` as curl reads it: everything, a network, or a domain with those below it.
fn covers(exception: &str, server: &str) -> bool {
    let (exception, server) = (
        exception.trim().to_lowercase(),
        server.trim_matches(['[', ']']),
    );
    if let (Ok(network), Ok(address)) = (exception.parse::<IpNet>(), server.parse::<IpAddr>()) {
        return network.contains(&address);
    }
    let domain = exception.trim_start_matches(['*', '.']);
    exception == "*" || server == domain || server.ends_with(&format!(".{domain}"))
}
