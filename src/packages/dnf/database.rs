//! rpm's database.

use std::collections::BTreeSet;

use super::super::manager::Relations;
use super::output;
use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::machine::InstalledPackage;

pub const NAME: &str = "the rpm database";
const FOLDERS: [&str; 2] = ["/var/lib/rpm", "/usr/lib/sysimage/rpm"];

pub fn exists(host: &Host) -> bool {
    FOLDERS.iter().any(|folder| !host.list(folder).is_empty())
}

pub fn read(host: &Host, relations: Relations) -> Result<Vec<InstalledPackage>> {
    let relations = if relations == Relations::Read {
        "[%{REQUIRENAME};]\t[%{PROVIDENAME};]"
    } else {
        "\t"
    };
    let format = format!("%{{NAME}}\t%{{VERSION}}-%{{RELEASE}}\t%{{VENDOR}}\t{relations}\n");
    let listing = query(host, &format, &["--all"]).ok_or_else(|| {
        Error::failed(format!("{NAME} cannot be read"))
            .hint("repair it with `sudo rpm --rebuilddb`, then try again")
    })?;
    Ok(listing.lines().filter_map(output::package).collect())
}

/// rpms also require files, such as /usr/bin/gcc, so the programs of `names` count among what they provide.
pub fn add_programs(host: &Host, names: &BTreeSet<String>, packages: &mut [InstalledPackage]) {
    let files = files_of(host, names.iter()).into_iter();
    for (name, file) in files.filter(|(_, file)| file.contains("bin/")) {
        for package in packages.iter_mut().filter(|package| package.name == name) {
            package.provides.push(file.clone());
        }
    }
}

pub fn files_of<'a>(host: &Host, names: impl Iterator<Item = &'a String>) -> Vec<(String, String)> {
    let names: Vec<&str> = names.map(String::as_str).collect();
    let files = query(host, "[%{=NAME}\t%{FILENAMES}\n]", &names).unwrap_or_default();
    let rows = files.lines().filter_map(|line| line.split_once('\t'));
    rows.map(|(name, file)| (name.into(), file.into()))
        .collect()
}

pub fn installed_bytes(host: &Host, names: &[&str]) -> Option<u64> {
    let sizes = query(host, "%{LONGSIZE}\n", names)?;
    Some(
        sizes
            .lines()
            .filter_map(|size| size.parse::<u64>().ok())
            .sum(),
    )
}

pub fn installed_by_user(host: &Host) -> Result<BTreeSet<String>> {
    let root = format!("--installroot={}", host.path("/").display());
    let question = [
        "repoquery",
        "--quiet",
        "--noplugins",
        "--disablerepo=*",
        "--userinstalled",
        "--queryformat=%{name}",
        &root,
    ];
    let names = host.output("dnf", &question).ok_or_else(|| {
        Error::failed("dnf could not say which packages were installed on purpose")
            .hint("`dnf repoquery --userinstalled` shows why")
    })?;
    Ok(names.lines().map(String::from).collect())
}

pub fn owner_of(host: &Host, path: &str) -> Option<String> {
    query(host, "%{NAME}\n", &["--file", path])?
        .lines()
        .next()
        .map(String::from)
}

fn query(host: &Host, format: &str, which: &[&str]) -> Option<String> {
    let root = host
        .sysroot()
        .map_or(Vec::new(), |root| vec!["--root", root]);
    let options = [
        "--query",
        "--nodigest",
        "--nosignature",
        "--queryformat",
        format,
    ];
    host.output("rpm", &[&root[..], &options, which].concat())
}
