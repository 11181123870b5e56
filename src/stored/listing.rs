//! Files as we wrote them: each name with its hash, or with its link's target.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::host::Host;

pub type Listing = BTreeMap<Name, Entry>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Entry {
    File { sha256: String, size: u64 },
    Link { link: Name },
}

impl Entry {
    /// `None` for what is neither a file nor a link.
    pub fn of(host: &Host, path: &Path) -> io::Result<Option<Self>> {
        let found = host.symlink_metadata(path)?;
        if found.is_symlink() {
            return Ok(Some(Self::Link {
                link: Name(host.read_link(path)?),
            }));
        }
        if !found.is_file() {
            return Ok(None);
        }
        Ok(Some(Self::File {
            sha256: host.sha256_of(path)?,
            size: found.len(),
        }))
    }
}

pub fn of_folder(host: &Host, root: &Path) -> io::Result<Listing> {
    let files = host.tree(root, &[])?.files;
    of_files(host, root, files.into_iter().map(Name))
}

pub fn of_files(
    host: &Host,
    root: &Path,
    names: impl IntoIterator<Item = Name>,
) -> io::Result<Listing> {
    let mut listing = Listing::new();
    for name in names {
        if let Some(entry) = Entry::of(host, &root.join(&name))? {
            listing.insert(name, entry);
        }
    }
    Ok(listing)
}

/// Every folder on the way to one of these files.
pub fn folders_of<'a>(names: impl Iterator<Item = &'a Name>) -> BTreeSet<&'a Path> {
    names.flat_map(|name| name.0.ancestors().skip(1)).collect()
}

/// A path of any bytes. As text, a backslash and all that is not printable ASCII is `\xNN`, which `printf %b` reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Name(pub PathBuf);

impl AsRef<Path> for Name {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.display().fmt(f)
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        let escape = |byte: &u8| match byte {
            b' '..=b'~' if *byte != b'\\' => char::from(*byte).to_string(),
            _ => format!("\\x{byte:02x}"),
        };
        name.0.as_os_str().as_bytes().iter().map(escape).collect()
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        let mut pieces = text.split("\\x");
        let mut bytes = Vec::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (digits, rest) = piece.split_at_checked(2).unwrap_or_default();
            bytes.extend(hex::decode(digits).unwrap_or_default());
            bytes.extend(rest.as_bytes());
        }
        Self(OsString::from_vec(bytes).into())
    }
}
