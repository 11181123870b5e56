//! The one loader of stored files. It reads the format's number first, since a newer file may have any shape.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::error::{Error, Exit, Result};

/// One kind of stored file.
pub struct Format {
    /// The key that holds the number.
    pub key: &'static str,
    /// What this release writes. It reads every earlier format too.
    pub newest: u32,
    /// How a command ends if it cannot use the file.
    pub exit: Exit,
    /// The hint for a file that is not valid.
    pub remedy: &'static str,
}

impl Format {
    /// For JSON whose formats all fit `T`. `name` is what messages call the file.
    pub fn load<T: DeserializeOwned>(&self, name: &str, json: &[u8]) -> Result<T> {
        self.number_in(name, json)?;
        serde_json::from_slice(json).map_err(|error| self.invalid(name, error))
    }

    /// The format of a JSON file, if this release can read it.
    pub fn number_in(&self, name: &str, json: &[u8]) -> Result<u32> {
        let value: Value =
            serde_json::from_slice(json).map_err(|error| self.invalid(name, error))?;
        self.accept(name, value[self.key].as_u64())
    }

    pub fn accept(&self, name: &str, number: Option<u64>) -> Result<u32> {
        let Self { key, newest, .. } = self;
        let Some(number @ 1..) = number else {
            return Err(self.invalid(name, format!("it has no `{key}` number")));
        };
        if number > u64::from(*newest) {
            let message = format!(
                "{name} was written by a newer cuda-wizard: it has {key} {number}, and this release reads up to {key} {newest}"
            );
            return Err(Error::new(self.exit, message)
                .hint("use the newer cuda-wizard; the file was left as it is"));
        }
        Ok(number as u32)
    }

    pub fn invalid(&self, name: &str, cause: impl std::fmt::Display) -> Error {
        Error::new(self.exit, format!("{name} is not valid: {cause}")).hint(self.remedy)
    }
}
