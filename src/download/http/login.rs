//! A user and a password, and the addresses that may be sent them.

use percent_encoding::percent_decode_str;
use url::Url;

#[derive(Clone)]
pub struct Login {
    /// Nothing is sent to any address outside this one.
    pub scope: Url,
    pub user: String,
    pub password: String,
}

impl Login {
    /// The login in `https://user:password@host/path`, if there is one.
    pub fn in_address(address: &str) -> Option<Self> {
        let scope = Url::parse(address).ok()?;
        if scope.username().is_empty() {
            return None;
        }
        Some(Self {
            user: decode(scope.username()),
            password: decode(scope.password().unwrap_or_default()),
            scope,
        })
    }

    pub fn is_for(&self, url: &Url) -> bool {
        let port = self.scope.port();
        url.scheme() == self.scope.scheme()
            && url.host() == self.scope.host()
            && (port.is_none() || port == url.port_or_known_default())
            && url.path().starts_with(self.scope.path())
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
