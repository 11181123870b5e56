//! The three source formats, read with line numbers so that an entry can be edited in place.

use crate::base::text::mask_credentials;
use crate::machine::{SharedStanza, Source};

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

/// A `[section]` of a `.repo` file, or a stanza of a `.sources` file.
#[derive(Debug, Default)]
pub struct Section {
    pub name: String,
    lines: (usize, usize),
    /// Lower-case key, then each line of its value with its number.
    fields: Vec<(String, Vec<(usize, String)>)>,
}

impl Section {
    pub fn value(&self, key: &str) -> Option<String> {
        Some(
            self.value_lines(key)?
                .iter()
                .map(|(_, text)| text.as_str())
                .collect::<Vec<_>>()
                .join("\n")
                .trim()
                .to_owned(),
        )
    }

    pub fn is_enabled(&self) -> bool {
        self.value("enabled").is_none_or(|value| {
            !["0", "no", "false", "off", "disable", "without"]
                .contains(&value.to_lowercase().as_str())
        })
    }

    fn value_lines(&self, key: &str) -> Option<&[(usize, String)]> {
        self.fields
            .iter()
            .rfind(|(name, _)| name == key)
            .map(|(_, lines)| lines.as_slice())
    }

    fn add_line(&mut self, number: usize, line: &str, separator: char, continues: bool) {
        self.lines.1 = number;
        match (self.fields.last_mut(), line.split_once(separator)) {
            (Some((_, value)), _) if continues => value.push((number, line.trim().into())),
            (_, Some((key, value))) => self.fields.push((
                key.trim().to_lowercase(),
                vec![(number, value.trim().into())],
            )),
            _ => {}
        }
    }
}

pub fn apt_entries(path: &str, text: &str) -> Vec<AptEntry> {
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

fn stanzas(text: &str) -> Vec<Section> {
    let mut stanzas: Vec<Section> = Vec::new();
    let mut is_open = false;
    for (number, line) in numbered(text).filter(|(_, line)| !line.starts_with('#')) {
        if line.is_empty() {
            is_open = false;
        } else if is_open || !line.trim().is_empty() {
            if !std::mem::replace(&mut is_open, true) {
                stanzas.push(Section {
                    lines: (number, number),
                    ..Section::default()
                });
            }
            if let Some(stanza) = stanzas.last_mut() {
                stanza.add_line(number, line, ':', line.starts_with([' ', '\t']));
            }
        }
    }
    stanzas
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

pub fn ini_sections(text: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for (number, line) in numbered(text)
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']))
    {
        if let Some((name, _)) = line
            .trim_start()
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
        {
            sections.push(Section {
                name: name.trim().into(),
                lines: (number, number),
                fields: Vec::new(),
            });
        } else if let Some(section) = sections.last_mut() {
            section.add_line(number, line, '=', line.starts_with([' ', '\t']));
        }
    }
    sections
}

fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.trim_start_matches('\u{feff}').lines())
}

impl AptEntry {
    pub fn as_cuda_source(&self) -> Option<Source> {
        let key = self.signed_by.as_ref().map(|key| {
            if key.contains("BEGIN PGP") {
                "(inline)".into()
            } else {
                key.replace('\n', " ")
            }
        });
        Some(Source {
            lines: self.lines,
            is_enabled: self.is_enabled,
            is_source_code: self.is_source_code,
            key,
            shared: self.shared.clone(),
            ..cuda_source(&self.url)?
        })
    }
}

impl Section {
    /// `expand` fills in dnf's variables.
    pub fn as_cuda_source(&self, expand: impl Fn(&str) -> String) -> Option<Source> {
        let excludes = self
            .value_lines("excludepkgs")
            .or(self.value_lines("exclude"))
            .and_then(|lines| lines.first().cloned());
        Some(Source {
            lines: self.lines,
            is_enabled: self.is_enabled(),
            id: Some(expand(&self.name)),
            key: self
                .value("gpgkey")
                .map(|key| mask_credentials(&expand(&key).replace('\n', " "))),
            excludes,
            ..cuda_source(
                expand(self.value("baseurl")?.split([' ', ',', '\n']).next()?)
                    .trim_end_matches('/'),
            )?
        })
    }
}

fn cuda_source(url: &str) -> Option<Source> {
    let parts: Vec<&str> = url.split('/').filter(|part| !part.is_empty()).collect();
    let directory = match parts.as_slice() {
        [.., "compute", "cuda", "repos", directory, arch] => format!("{directory}/{arch}"),
        // Where cuDNN used to be, still signed with the retired key.
        [.., "compute", "machine-learning", "repos", directory, arch] => {
            format!("machine-learning/{directory}/{arch}")
        }
        _ => return None,
    };
    Some(Source {
        url: mask_credentials(url),
        directory,
        ..Source::default()
    })
}
