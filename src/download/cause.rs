//! Why a download failed, and what to tell the user.

use std::{fmt, io};

use reqwest::StatusCode;

use super::http::SILENCE_LIMIT;
use crate::base::error::Error;
use crate::session::stall;

#[derive(Clone, Debug)]
pub enum NetworkFault {
    Status(StatusCode),
    UnexpectedStatus(StatusCode),
    NoAnswer,
    Stalled,
    /// A small file passed its deadline.
    TooSlow,
    CutShort,
    WrongChecksum,
    TooManyRedirects,
    LeavesHttps,
    NoCertificates,
    /// In the words of the system.
    NoConnection(String),
    /// In the words of the system, a library or the caller.
    Other(String),
}

pub fn unreachable(url: &str, cause: impl Into<NetworkFault>) -> Error {
    let cause = cause.into();
    Error::failed(format!("could not download {url}: {cause}")).hint(cause.hint())
}

/// For a server that answered earlier in the run.
pub fn connection_lost(url: &str, cause: &NetworkFault) -> Error {
    let address = url::Url::parse(url).ok();
    let server = address.as_ref().and_then(url::Url::host_str).unwrap_or(url);
    Error::failed(format!("the connection to {server} was lost: {cause}")).hint(cause.hint())
}

impl NetworkFault {
    pub fn is_of_connection(&self) -> bool {
        matches!(
            self,
            Self::NoAnswer | Self::Stalled | Self::CutShort | Self::NoConnection(_)
        )
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::NoCertificates => {
                "install the `ca-certificates` package, with apt by `sudo apt-get update && sudo apt-get install ca-certificates`"
            }
            Self::Status(StatusCode::UNAUTHORIZED) => {
                "the server wants a login: add it to /etc/apt/auth.conf.d or to the repository's entry, or name a copy of the key with `--key FILE`"
            }
            _ => {
                "check the network and any proxy (`https_proxy`), then try again. `--mirror` names another server"
            }
        }
    }
}

impl fmt::Display for NetworkFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "{status}"),
            Self::UnexpectedStatus(status) => write!(f, "unexpected answer: {status}"),
            Self::NoAnswer => write!(f, "no answer for {}s", SILENCE_LIMIT.as_secs()),
            Self::Stalled => f.write_str(stall::CAUSE),
            Self::TooSlow => f.write_str("it did not arrive within a minute"),
            Self::CutShort => f.write_str("the server cut the file short"),
            Self::WrongChecksum => {
                f.write_str("its SHA-256 is not the published one, on two tries")
            }
            Self::TooManyRedirects => f.write_str("it redirects in a circle"),
            Self::LeavesHttps => f.write_str("it redirects away from https"),
            Self::NoCertificates => f.write_str("no CA certificates were loaded from the system"),
            Self::NoConnection(words) | Self::Other(words) => f.write_str(words),
        }
    }
}

impl From<reqwest::Error> for NetworkFault {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::NoAnswer;
        }
        // The outer errors say only that a request failed.
        let mut innermost: &dyn std::error::Error = &error;
        while let Some(source) = innermost.source() {
            innermost = source;
        }
        if error.is_connect() || error.is_body() || error.is_decode() {
            return Self::NoConnection(innermost.to_string());
        }
        Self::Other(innermost.to_string())
    }
}

impl From<io::Error> for NetworkFault {
    fn from(error: io::Error) -> Self {
        match error.downcast::<reqwest::Error>() {
            Ok(of_response) => of_response.into(),
            Err(other) => Self::Other(other.to_string()),
        }
    }
}

impl From<url::ParseError> for NetworkFault {
    fn from(error: url::ParseError) -> Self {
        Self::Other(error.to_string())
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for NetworkFault {
    fn from(words: &T) -> Self {
        Self::Other(words.as_ref().into())
    }
}

impl From<&NetworkFault> for NetworkFault {
    fn from(cause: &NetworkFault) -> Self {
        cause.clone()
    }
}
