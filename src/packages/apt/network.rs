//! apt's proxies and logins, so that the wizard's own downloads go the same way.

use std::collections::BTreeMap;

use url::Url;

use super::sources;
use crate::base::host::Host;
use crate::download::{Login, NetworkSettings};

pub fn settings(host: &Host) -> NetworkSettings {
    NetworkSettings {
        configured_proxies: proxies(host),
        proxy_variables: host.proxy_variables(),
        logins: logins(host),
    }
}

fn proxies(host: &Host) -> BTreeMap<String, String> {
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

/// The logins that this user can read, which is often none without root.
fn logins(host: &Host) -> Vec<Login> {
    let mut logins = Vec::new();
    for path in sources::files(host) {
        let entries = sources::entries(&path, &host.read(&path).unwrap_or_default());
        logins.extend(
            entries
                .iter()
                .filter_map(|entry| Login::in_address(&entry.url)),
        );
    }
    let parts = host
        .paths_in("/etc/apt/auth.conf.d")
        .into_iter()
        .filter(|path| path.ends_with(".conf"));
    for path in ["/etc/apt/auth.conf".to_owned()].into_iter().chain(parts) {
        logins.extend(in_auth_conf(&host.read(&path).unwrap_or_default()));
    }
    logins
}

/// `machine example.org/nvidia login me password secret`. As in apt, an entry with no scheme is for https alone.
fn in_auth_conf(text: &str) -> Vec<Login> {
    let mut logins = Vec::new();
    let mut words = text.split_whitespace();
    let mut current: Option<Login> = None;
    while let Some(word) = words.next() {
        match (word, current.as_mut()) {
            ("machine", _) => {
                logins.extend(current.take());
                let place = words.next().unwrap_or_default();
                let address = if place.contains("://") {
                    place.into()
                } else {
                    format!("https://{place}")
                };
                current = Url::parse(&address).ok().map(|scope| Login {
                    scope,
                    user: String::new(),
                    password: String::new(),
                });
            }
            ("login", Some(login)) => login.user = words.next().unwrap_or_default().into(),
            ("password", Some(login)) => login.password = words.next().unwrap_or_default().into(),
            _ => {}
        }
    }
    logins.extend(current);
    logins
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_where_apt_would_send_it() {
        let logins = in_auth_conf(
            "machine a.example/cuda login a password 1\nmachine http://b.example:81\n login b\n",
        );
        let user_for = |address| {
            let url = Url::parse(address).unwrap();
            logins
                .iter()
                .find(|login| login.is_for(&url))
                .map(|login| login.user.as_str())
        };
        assert_eq!(user_for("https://a.example:8443/cuda/key.pub"), Some("a"));
        assert_eq!(user_for("http://b.example:81/key.pub"), Some("b"));
        for other in [
            "http://a.example/cuda/x",
            "https://a.example/x",
            "https://a.example.org/cuda",
            "http://b.example",
        ] {
            assert_eq!(user_for(other), None, "{other}");
        }
    }
}
