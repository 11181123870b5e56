//! apt's source files, in both of their formats, and the keys that they are checked with.

use super::super::sections::{Section, cuda_source, deleted_installer, numbered, stanzas};
use crate::base::host::Host;
use crate::base::openpgp;
use crate::base::text::mask_credentials;
use crate::machine::{Machine, SharedStanza, Source};

/// The files that apt reads its sources from, in its order.
pub fn files(host: &Host) -> Vec<String> {
    let is_read = |name: &String| {
        (name.ends_with(".list") || name.ends_with(".sources"))
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-.:".contains(c))
    };
    let parts = host
        .list("/etc/apt/sources.list.d")
        .into_iter()
        .filter(is_read)
        .map(|name| format!("/etc/apt/sources.list.d/{name}"));
    std::iter::once("/etc/apt/sources.list".to_owned())
        .chain(parts)
        .filter(|path| host.exists(path))
        .collect()
}

/// The keyrings that apt trusts for an entry with no `signed-by`.
pub fn shared_keyrings(host: &Host) -> Vec<String> {
    let parts = host
        .list("/etc/apt/trusted.gpg.d")
        .into_iter()
        .map(|name| format!("/etc/apt/trusted.gpg.d/{name}"));
    parts.chain(["/etc/apt/trusted.gpg".into()]).collect()
}
pub fn read(host: &Host, path: &str, text: &str, machine: &mut Machine) -> Vec<Source> {
    if let Some(page) = web_page(path, text) {
        return vec![page];
    }
    let entries = entries(path, text);
    machine.setup.has_jetpack_source |= entries
        .iter()
        .any(|entry| entry.is_enabled && entry.url.contains("/jetson/"));
    let source = |entry: &AptEntry| {
        let found = cuda_source(&entry.url).or_else(|| deleted_installer(host, &entry.url))?;
        let source = Some(entry.describing(found)).filter(|source| source.is_enabled)?;
        Some(Source {
            key_fingerprints: trusted_keys(host, entry.signed_by.as_deref()),
            ..source
        })
    };
    entries.iter().filter_map(source).collect()
}

/// NVIDIA's guides save a source file with curl, and for an unknown release that saves the server's error page.
fn web_page(path: &str, text: &str) -> Option<Source> {
    let is_page = path.contains("nvidia") && text.trim_start().starts_with('<');
    is_page.then(|| Source {
        lines: (1, text.lines().count()),
        url: "a saved web page".into(),
        is_enabled: true,
        ..Source::default()
    })
}

/// Without `signed-by`, apt trusts every key in its shared keyrings.
fn trusted_keys(host: &Host, signed_by: Option<&str>) -> Vec<String> {
    let keyrings: Vec<String> = match signed_by {
        Some(inline) if inline.contains("BEGIN PGP") => {
            return openpgp::fingerprints(inline.as_bytes());
        }
        Some(paths) => paths.split([',', ' ', '\n']).map(String::from).collect(),
        None => shared_keyrings(host),
    };
    keyrings
        .iter()
        .filter_map(|path| host.bytes(path).ok())
        .flat_map(|keyring| openpgp::fingerprints(&keyring))
        .collect()
}

/// One address of an apt source, in either format.
#[derive(Debug)]
pub struct AptEntry {
    pub lines: (usize, usize),
    /// With the suite appended, for a flat repository.
    pub url: String,
    pub is_enabled: bool,
    pub is_source_code: bool,
    /// Paths, or the armoured key itself.
    pub signed_by: Option<String>,
    shared: Option<SharedStanza>,
}

pub fn entries(path: &str, text: &str) -> Vec<AptEntry> {
    if path.ends_with(".sources") {
        stanzas(text).iter().flat_map(stanza_entries).collect()
    } else {
        numbered(text)
            .filter_map(|(number, line)| one_line_entry(number, line))
            .collect()
    }
}

/// `deb [arch=amd64 signed-by=/a/key.gpg] https://host/path/ /`
fn one_line_entry(number: usize, line: &str) -> Option<AptEntry> {
    let line = line.split('#').next()?.trim();
    let (kind, rest) = line
        .split_once(char::is_whitespace)
        .filter(|(kind, _)| ["deb", "deb-src"].contains(kind))?;
    let (options, rest) = rest
        .trim_start()
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
        .unwrap_or(("", rest));
    let mut words = rest.split_whitespace().map(|word| word.trim_matches('"'));
    let signed_by = options
        .split_whitespace()
        .filter_map(|option| option.split_once('='))
        .find(|(key, _)| key.eq_ignore_ascii_case("signed-by"));
    Some(AptEntry {
        lines: (number, number),
        url: address(words.next()?, words.next().unwrap_or("/")),
        is_enabled: true,
        is_source_code: kind == "deb-src",
        signed_by: signed_by.map(|(_, path)| path.trim_matches('"').to_owned()),
        shared: None,
    })
}

fn stanza_entries(stanza: &Section) -> Vec<AptEntry> {
    let lines = stanza.value_lines("uris").unwrap_or_default();
    let uris: Vec<(usize, &str)> = lines
        .iter()
        .flat_map(|(number, text)| text.split_whitespace().map(|uri| (*number, uri)))
        .collect();
    let suites = stanza.value("suites").unwrap_or_default();
    let entry = |&(line, uri): &(usize, &str)| AptEntry {
        lines: stanza.lines,
        url: address(uri, suites.split_whitespace().next().unwrap_or("/")),
        is_enabled: stanza.is_enabled(),
        is_source_code: stanza
            .value("types")
            .is_some_and(|types| types == "deb-src"),
        signed_by: stanza.value("signed-by"),
        shared: (uris.len() > 1).then(|| SharedStanza {
            addresses: uris.len(),
            line,
            word: mask_credentials(uri),
        }),
    };
    uris.iter().map(entry).collect()
}

fn address(uri: &str, suite: &str) -> String {
    let folder = if suite.ends_with('/') {
        suite.trim_start_matches("./").trim_matches('/')
    } else {
        ""
    };
    format!("{}/{folder}", uri.trim_end_matches('/'))
        .trim_end_matches('/')
        .to_owned()
}

impl AptEntry {
    pub fn as_cuda_source(&self) -> Option<Source> {
        Some(self.describing(cuda_source(&self.url)?))
    }

    fn describing(&self, source: Source) -> Source {
        let key = self.signed_by.as_ref().map(|key| {
            if key.contains("BEGIN PGP") {
                "(inline)".into()
            } else {
                key.replace('\n', " ")
            }
        });
        Source {
            lines: self.lines,
            is_enabled: self.is_enabled,
            is_source_code: self.is_source_code,
            key,
            shared: self.shared.clone(),
            ..source
        }
    }
}
