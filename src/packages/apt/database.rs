//! dpkg's database, read directly because that is many times quicker than asking dpkg.

use std::collections::{BTreeMap, BTreeSet};

use super::super::manager::Relations;
use md5::{Digest, Md5};

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::machine::InstalledPackage;

pub const FOREIGN_ARCHITECTURES: [&str; 2] = ["i386", "armhf"];
pub const STATUS: &str = "/var/lib/dpkg/status";
/// dpkg notes each change here, and merges them into the status file only when it ends well.
const PENDING_CHANGES: &str = "/var/lib/dpkg/updates";

pub fn read(host: &Host, relations: Relations) -> Result<Vec<InstalledPackage>> {
    let unreadable = |cause: &str| {
        Error::failed(format!("dpkg's database {STATUS} cannot be read: {cause}")).hint(format!(
            "restore it from {STATUS}-old or /var/backups, then try again"
        ))
    };
    let mut packages = Vec::new();
    let mut is_damaged = false;
    host.text_in_pieces(STATUS, |piece| {
        for stanza in stanzas(piece) {
            match parse(stanza, relations) {
                Some((package, true)) => packages.push(package),
                Some((_, false)) => {}
                None => is_damaged = true,
            }
        }
    })
    .map_err(|error| unreadable(&error.to_string()))?;
    if is_damaged {
        return Err(unreadable("an entry is damaged"));
    }
    for change in pending_changes(host)
        .iter()
        .filter_map(|path| host.read(path))
    {
        let Some((package, has_files)) = parse(&change, relations) else {
            continue;
        };
        packages.retain(|known| known.name != package.name);
        if has_files {
            packages.push(package);
        }
    }
    Ok(packages)
}

/// Searching two megabytes with `str::split` would be a tenth of a dry run.
fn stanzas(status: &str) -> impl Iterator<Item = &str> {
    let ends = memchr::memmem::find_iter(status.as_bytes(), "\n\n").chain([status.len()]);
    let mut start = 0;
    ends.map(move |end| status[std::mem::replace(&mut start, end)..end].trim())
        .filter(|stanza| !stanza.is_empty())
}

/// `dpkg --audit` and `apt-get -s` both exit 0 while there are any.
pub fn pending_changes(host: &Host) -> Vec<String> {
    let numbered = host
        .list(PENDING_CHANGES)
        .into_iter()
        .filter(|name| name.parse::<u32>().is_ok());
    numbered
        .map(|name| format!("{PENDING_CHANGES}/{name}"))
        .collect()
}

#[derive(Default)]
struct Fields<'a> {
    name: &'a str,
    status: &'a str,
    maintainer: &'a str,
    architecture: &'a str,
    source: &'a str,
    version: &'a str,
    needs: Vec<&'a str>,
    provides: &'a str,
}

/// The package, and whether any of its files other than its configuration are on the machine.
fn parse(stanza: &str, relations: Relations) -> Option<(InstalledPackage, bool)> {
    let fields = fields(stanza, relations);
    if fields.name.is_empty() || fields.status.is_empty() {
        return None;
    }
    // A 32-bit library needs the libraries of its own kind.
    let is_foreign = FOREIGN_ARCHITECTURES.contains(&fields.architecture);
    let qualified = |name: &str| qualified_name(name, fields.architecture);
    let mut needs: Vec<Vec<String>> = fields
        .needs
        .iter()
        .flat_map(|field| alternatives(field))
        .collect();
    if is_foreign {
        needs.extend(
            needs
                .clone()
                .iter()
                .map(|need| need.iter().map(|name| qualified(name)).collect()),
        );
    }
    let package = InstalledPackage {
        name: qualified(fields.name),
        version: fields.version.into(),
        vendor: fields.maintainer.into(),
        source: fields.source.split_whitespace().next().map(String::from),
        is_configured: fields.status.ends_with(" installed"),
        is_held: fields.status.starts_with("hold"),
        needs,
        provides: alternatives(fields.provides).concat(),
    };
    Some((
        package,
        !fields.status.ends_with("config-files") && !fields.status.ends_with("not-installed"),
    ))
}

fn fields(stanza: &str, relations: Relations) -> Fields<'_> {
    let mut fields = Fields::default();
    for line in stanza.lines() {
        match line.split_once(':').map(|(key, value)| (key, value.trim())) {
            Some(("Package", value)) => fields.name = value,
            Some(("Status", value)) => fields.status = value,
            Some(("Maintainer", value)) => fields.maintainer = value,
            Some(("Architecture", value)) => fields.architecture = value,
            Some(("Source", value)) => fields.source = value,
            Some(("Version", value)) => fields.version = value,
            Some(("Depends" | "Pre-Depends", value)) if relations == Relations::Read => {
                fields.needs.push(value)
            }
            Some(("Provides", value)) if relations == Relations::Read => fields.provides = value,
            _ => {}
        }
        // dpkg writes the version after the other fields here, and the long ones after that.
        if relations == Relations::Skip && !fields.version.is_empty() && !fields.status.is_empty() {
            break;
        }
    }
    fields
}

/// `a (>= 1) | b:any, c` is `[[a, b], [c]]`.
fn alternatives(field: &str) -> Vec<Vec<String>> {
    field
        .split_terminator(',')
        .map(|need| need.split('|').map(name_in).map(String::from).collect())
        .collect()
}

/// `a:any (>= 1)` is `a`.
pub fn name_in(relation: &str) -> &str {
    relation.trim().split([' ', ':']).next().unwrap_or_default()
}

pub fn files_of(host: &Host, names: &[String]) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for name in names {
        // A package that can be installed for several processors has its own in the list's name.
        let mut lists = ["", ":amd64", ":arm64"]
            .iter()
            .map(|ending| format!("/var/lib/dpkg/info/{name}{ending}.list"));
        let list = lists.find_map(|list| host.read(list)).unwrap_or_default();
        files.extend(list.lines().map(|path| (name.clone(), path.into())));
    }
    files
}

pub fn owner_of(host: &Host, path: &str) -> Option<String> {
    let database = format!("--admindir={}", host.path("/var/lib/dpkg").display());
    let answer = host.output("dpkg-query", &[&database, "--search", path])?;
    let line = answer.lines().find(|line| !line.contains("diversion"))?;
    line.split([':', ',']).next().map(String::from)
}

/// The conffiles of `wanted` packages that no longer have the MD5 that dpkg noted, each with its package.
pub fn edited_configuration(
    host: &Host,
    wanted: impl Fn(&str) -> bool,
) -> BTreeMap<String, String> {
    let files: Vec<String> = [STATUS.into()]
        .into_iter()
        .chain(pending_changes(host))
        .filter_map(|path| host.read(&path))
        .collect();
    let stanzas = files.iter().flat_map(|file| stanzas(file));
    let listing_of = |stanza: &str| {
        stanza
            .split_once("\nConffiles:\n")
            .map(|(_, listing)| listing.to_owned())
            .unwrap_or_default()
    };
    // A later entry for a package replaces an earlier one.
    let packages: BTreeMap<&str, String> = stanzas
        .filter_map(|stanza| {
            Some((
                stanza.lines().next()?.strip_prefix("Package: ")?,
                listing_of(stanza),
            ))
        })
        .collect();
    let mut edited = BTreeMap::new();
    for (name, listing) in packages.into_iter().filter(|(name, _)| wanted(name)) {
        for (path, noted) in listing
            .lines()
            .map_while(|line| line.strip_prefix(' ')?.split_once(' '))
        {
            let found = host.bytes(path).map(|file| hex::encode(Md5::digest(file)));
            if found.is_ok_and(|found| !noted.starts_with(&found)) {
                edited.insert(path.to_owned(), name.to_owned());
            }
        }
    }
    edited
}

/// The packages that apt has marked as installed only for another's sake.
pub fn automatic(host: &Host) -> BTreeSet<String> {
    let marks = host
        .read("/var/lib/apt/extended_states")
        .unwrap_or_default();
    let marked = marks
        .split("\n\n")
        .filter(|stanza| stanza.contains("Auto-Installed: 1"));
    let name = |stanza: &str| {
        let field = |key: &str| stanza.lines().find_map(|line| line.strip_prefix(key));
        Some(qualified_name(
            field("Package: ")?,
            field("Architecture: ").unwrap_or_default(),
        ))
    };
    marked.filter_map(name).collect()
}

/// apt calls a 32-bit library `name:i386`.
fn qualified_name(name: &str, architecture: &str) -> String {
    if FOREIGN_ARCHITECTURES.contains(&architecture) {
        format!("{name}:{architecture}")
    } else {
        name.into()
    }
}

pub fn installed_bytes(host: &Host, names: &[&str]) -> Option<u64> {
    let arguments = [&["--show", "--showformat=${Installed-Size}\\n"], names].concat();
    let kibibytes = host.own_output("dpkg-query", &arguments)?;
    let sizes = kibibytes
        .lines()
        .filter_map(|size| size.parse::<u64>().ok());
    Some(sizes.sum::<u64>() * 1024)
}
