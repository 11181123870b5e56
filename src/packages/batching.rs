//! Dividing a transaction, so that part of it can be installed while the rest downloads.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::resolution::{Incoming, Resolution};
use crate::download::Remote;

/// A file is small below this fraction of the whole download.
const SMALL: u64 = 100;

impl Resolution {
    /// The new packages that have arrived, less any that needs a package that has not.
    pub fn closed_batch(&self, has_arrived: impl Fn(&Remote) -> bool) -> Self {
        let is_ready =
            |package: &Incoming| package.is_new && self.file_of(package).is_some_and(&has_arrived);
        let unready = self.incoming.iter().filter(|package| !is_ready(package));
        let mut waiting: BTreeSet<&String> = unready.map(|package| &package.name).collect();
        while let Some(blocked) = self.incoming.iter().find(|package| {
            !waiting.contains(&package.name)
                && package.needs.iter().any(|need| waiting.contains(need))
        }) {
            waiting.insert(&blocked.name);
        }
        let mut batch = self.without(|package| waiting.contains(&package.name));
        batch.files.retain(&has_arrived);
        batch
    }

    /// Each package's file comes after those that it needs. The sizes rise and then fall, so that unpacking starts
    /// early, and little of it is left once the download ends.
    pub fn files_in_order(&self) -> Vec<Remote> {
        let mut by_size: Vec<(&Incoming, u64)> = self.downloads().collect();
        by_size.sort_by_key(|(package, size)| (Reverse(*size), &package.name));
        let first_small =
            by_size.partition_point(|(_, size)| *size >= self.download_bytes() / SMALL);
        let (large, small) = by_size.split_at(first_small);
        let rising = large.iter().step_by(2).rev();
        let falling = large.iter().skip(1).step_by(2).chain(small);

        let (mut seen, mut files) = (BTreeSet::new(), Vec::new());
        for (package, _) in rising.chain(falling) {
            self.add_after_its_needs(package, &mut seen, &mut files);
        }
        let mut others = self.files.clone();
        others.retain(|file| files.iter().all(|placed| placed.url != file.url));
        [files, others].concat()
    }

    fn add_after_its_needs<'a>(
        &'a self,
        package: &'a Incoming,
        seen: &mut BTreeSet<&'a String>,
        files: &mut Vec<Remote>,
    ) {
        if !seen.insert(&package.sha256) {
            return;
        }
        for needed in self
            .incoming
            .iter()
            .filter(|other| package.needs.contains(&other.name))
        {
            self.add_after_its_needs(needed, seen, files);
        }
        files.extend(self.file_of(package).cloned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is a name, a size and the names that it needs. `libc` is an upgrade.
    fn resolution(rows: &[(&str, u64, &str)]) -> Resolution {
        let mut resolution = Resolution::default();
        for (name, size, needs) in rows {
            let sha256 = crate::base::host::sha256(name.as_bytes());
            resolution.files.push(Remote {
                url: name.to_string(),
                size: *size,
                sha256: sha256.clone(),
                ..Remote::default()
            });
            resolution.incoming.push(Incoming {
                name: name.to_string(),
                is_new: *name != "libc",
                needs: needs.split_whitespace().map(String::from).collect(),
                sha256,
                ..Incoming::default()
            });
        }
        resolution
    }

    fn names(files: &[Remote]) -> Vec<&str> {
        files.iter().map(|file| file.url.as_str()).collect()
    }

    #[test]
    fn a_batch_has_no_upgrade_and_lacks_nothing_that_it_needs() {
        let whole = resolution(&[
            ("meta", 1, "headers"),
            ("headers", 1, "late"),
            ("late", 1, ""),
            ("libc", 1, ""),
            ("compiler", 1, "libc"),
            ("hen", 1, "egg"),
            ("egg", 1, "hen"),
        ]);
        let batch = whole.closed_batch(|file| file.url != "late");
        assert_eq!(names(&batch.files), ["hen", "egg"]);
    }

    #[test]
    fn the_download_starts_and_ends_on_small_files_and_needs_come_first() {
        let whole = resolution(&[
            ("meta", 1, "a b c d"),
            ("a", 900, "common"),
            ("b", 800, "common"),
            ("c", 300, "common"),
            ("d", 200, "common"),
            ("common", 1, ""),
        ]);
        assert_eq!(
            names(&whole.files_in_order()),
            ["common", "c", "a", "b", "d", "meta"]
        );
    }
}
