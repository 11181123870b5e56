//! Error texts, with their causes and remedies.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownError {
    pub id: String,
    pub topic: String,
    /// `{123}` stands for any number or version, and `...` for a few words.
    pub texts: Vec<String>,
    /// More spellings, which the manual leaves out.
    #[serde(default)]
    pub also: Vec<String>,
    /// Where or when it is seen.
    pub when: Option<String>,
    pub cause: String,
    pub remedy: String,
    /// The ids of doctor's findings that can be behind it.
    #[serde(default)]
    pub findings: Vec<String>,
    /// The framework whose install line is the remedy.
    pub framework: Option<String>,
}

impl KnownError {
    pub fn signs(&self) -> impl Iterator<Item = &String> {
        self.texts.iter().chain(&self.also)
    }
}

#[derive(Deserialize)]
pub(super) struct KnownErrors {
    pub errors: Vec<KnownError>,
}
