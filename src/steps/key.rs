//! A repository's signing key, with what it has to match.

use serde::{Deserialize, Serialize};

use crate::base::openpgp::Pin;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SigningKey {
    pub url: String,
    /// Set by `--key`, in place of the download.
    pub armoured: Option<String>,
    pub pin: Pin,
}
