//! The sections of source files, read with line numbers so that an entry can be edited in place.

use crate::base::host::Host;
use crate::base::text::mask_credentials;
use crate::machine::Source;

/// A `[section]` of a `.repo` file, or a stanza of a `.sources` file.
#[derive(Debug, Default)]
pub struct Section {
    pub name: String,
    pub(super) lines: (usize, usize),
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

    pub(super) fn value_lines(&self, key: &str) -> Option<&[(usize, String)]> {
        self.fields
            .iter()
            .rfind(|(name, _)| name == key)
            .map(|(_, lines)| lines.as_slice())
    }

    fn add_line(&mut self, number: usize, line: &str, separator: char) {
        let continues = line.starts_with([' ', '\t']);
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

pub(super) fn stanzas(text: &str) -> Vec<Section> {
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
                stanza.add_line(number, line, ':');
            }
        }
    }
    stanzas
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
            section.add_line(number, line, '=');
        }
    }
    sections
}

pub(super) fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.trim_start_matches('\u{feff}').lines())
}

pub(super) fn cuda_source(url: &str) -> Option<Source> {
    let parts: Vec<&str> = url.split('/').filter(|part| !part.is_empty()).collect();
    let directory = match parts.as_slice() {
        [.., "compute", "cuda", "repos", directory, arch] => format!("{directory}/{arch}"),
        // Where cuDNN used to be, still signed with the retired key.
        [.., "compute", "machine-learning", "repos", directory, arch] => {
            format!("machine-learning/{directory}/{arch}")
        }
        // Written with variables that were not set.
        [.., "compute", "cuda", "repos"] | [.., "compute", "cuda", "repos", _] => String::new(),
        _ => return None,
    };
    Some(Source {
        url: mask_credentials(url),
        directory,
        ..Source::default()
    })
}

/// An entry that one of NVIDIA's local installers added, whose folder has since been deleted.
pub(super) fn deleted_installer(host: &Host, url: &str) -> Option<Source> {
    let folder = format!("/{}", url.strip_prefix("file:")?.trim_start_matches('/'));
    let name = folder.strip_prefix("/var/")?;
    let is_nvidias = ["cuda-", "cudnn-", "nvidia-", "nv-tensorrt-", "nccl-"]
        .iter()
        .any(|start| name.starts_with(start));
    (is_nvidias && name.contains("-repo") && !host.exists(&folder)).then(|| Source {
        url: url.into(),
        ..Source::default()
    })
}
