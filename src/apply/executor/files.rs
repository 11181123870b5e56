//! The steps that work on files.

use super::Executor;
use crate::base::error::{Error, Result};
use crate::base::host::sha256;
use crate::base::openpgp;
use crate::download::http::unreachable;
use crate::steps::Plan;
use crate::steps::{Edit, Scope, SigningKey, apply_edits};

impl Executor<'_> {
    /// The armoured key, fetched at most once and only returned if it matches its pin.
    pub fn checked_key(&mut self, key: &SigningKey) -> Result<String> {
        if let Some(armoured) = key.armoured.clone().or(self.keys.get(&key.url).cloned()) {
            return Ok(armoured);
        }
        self.site.session.status("Checking NVIDIA's signing key");
        let armoured = self
            .site
            .client
            .document(&self.site.session, &key.url)?
            .ok_or_else(|| unreachable(&key.url, "404 Not Found"))?;
        if !key.pin.accepts(&armoured) {
            let found = openpgp::fingerprints(armoured.as_bytes()).join(" and ");
            let found = if found.is_empty() {
                "the file is not a key".into()
            } else {
                format!("its fingerprint is {found}")
            };
            return Err(Error::refused(format!(
                "{} is not NVIDIA's pinned signing key: {found}. Nothing from this server is trusted",
                key.url
            ))
            .hint("a proxy or mirror may be answering in NVIDIA's place; if the mirror is yours, name its key with `--key FILE`"));
        }
        self.keys.insert(key.url.clone(), armoured.clone());
        Ok(armoured)
    }

    /// That of NVIDIA's repository, if the plan installs it.
    pub fn endpoint_key(&mut self, plan: &Plan) -> Result<Option<String>> {
        let wanted = plan
            .endpoint
            .as_ref()
            .and_then(|endpoint| endpoint.key.as_ref());
        wanted.map(|key| self.checked_key(key)).transpose()
    }

    pub(super) fn add_setting(&mut self, scope: Scope, path: &str, line: &str) -> Result<()> {
        let host = self.site.host();
        let original = if host.exists(path) {
            host.bytes(path)?
        } else {
            Vec::new()
        };
        self.write_file(
            scope,
            path,
            &apply_edits(
                &original,
                &[Edit::Append {
                    text: format!("{line}\n"),
                }],
            ),
        )
    }

    pub(super) fn install_key(&mut self, scope: Scope, key: &SigningKey, path: &str) -> Result<()> {
        let armoured = self.checked_key(key)?;
        let contents = self
            .site
            .syntax()
            .key_file(&armoured)
            .ok_or_else(|| Error::refused("the signing key cannot be decoded"))?;
        self.write_file(scope, path, &contents)
    }

    pub(super) fn write_file(&mut self, scope: Scope, path: &str, contents: &[u8]) -> Result<()> {
        self.record_file(scope, path, Some(contents))?;
        Ok(self.site.session.host.write(path, contents)?)
    }

    pub(super) fn edit_source(
        &mut self,
        scope: Scope,
        path: &str,
        expected: &str,
        edits: &[Edit],
    ) -> Result<()> {
        let original = self.site.session.host.bytes(path)?;
        if sha256(&original) != expected {
            return Err(
                Error::failed(format!("{path} has changed since the plan was made"))
                    .hint("run the same command again"),
            );
        }
        self.write_file(scope, path, &apply_edits(&original, edits))
    }

    pub(super) fn set_lines(
        &mut self,
        scope: Scope,
        path: &str,
        add: &[String],
        remove: &[String],
    ) -> Result<()> {
        let host = self.site.session.host.clone();
        let original = if host.exists(path) {
            host.bytes(path)?
        } else {
            Vec::new()
        };
        let is_among = |line: &[u8], listed: &[String]| {
            listed
                .iter()
                .any(|listed| listed.as_bytes() == line.trim_ascii())
        };
        let lines = || original.split_inclusive(|byte| *byte == b'\n');
        let kept: Vec<u8> = lines()
            .filter(|line| !is_among(line, remove) && !is_among(line, add))
            .flatten()
            .copied()
            .collect();
        if !remove.is_empty() && scope != Scope::Undo {
            self.record_file(Scope::Repair, path, None)?;
        }
        let text = add.iter().map(|line| format!("{line}\n")).collect();
        Ok(host.write(path, &apply_edits(&kept, &[Edit::Append { text }]))?)
    }
}
