//! Reading what dnf and rpm print. `tests/recorded` has real samples.

use crate::machine::InstalledPackage;

/// From `  Installing       : name-1.0-1.x86_64      3/12`: the count, the total and the words.
pub fn progress(line: &str) -> Option<(usize, usize, String)> {
    let (verb, rest) = line.trim().split_once(':').filter(|(verb, _)| {
        [
            "Installing",
            "Upgrading",
            "Downgrading",
            "Erasing",
            "Cleanup",
            "Obsoleting",
        ]
        .contains(&verb.trim())
    })?;
    let [package, count] = rest.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let (done, total) = count.split_once('/')?;
    Some((
        done.parse().ok()?,
        total.parse().ok()?,
        format!("{} {package}", verb.trim()),
    ))
}

/// From a line of the listing that `database` asks rpm for.
pub fn package(line: &str) -> Option<InstalledPackage> {
    let [name, version, vendor, needs, provides] =
        line.split('\t').collect::<Vec<_>>().try_into().ok()?;
    Some(InstalledPackage {
        source: None,
        // Every imported key has this one name.
        name: if name == "gpg-pubkey" {
            format!("{name}-{version}")
        } else {
            name.into()
        },
        version: version.into(),
        vendor: vendor.into(),
        is_configured: true,
        is_held: false,
        needs: needs.split_terminator(';').map(alternatives).collect(),
        provides: provides.split_terminator(';').map(String::from).collect(),
    })
}

/// `(a or b)` is met by either; of `(a if b)` only the first part is needed.
fn alternatives(need: &str) -> Vec<String> {
    let Some(rich) = need
        .strip_prefix('(')
        .and_then(|need| need.strip_suffix(')'))
    else {
        return vec![need.into()];
    };
    rich.split(" or ")
        .filter_map(|one| one.trim_start_matches('(').split(' ').next())
        .map(String::from)
        .collect()
}
