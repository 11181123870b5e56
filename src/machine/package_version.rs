//! A package's version, in the order that its own manager gives it.

use rpm_version::{Evr, EvrSortKey};

use crate::catalog::PackageFormat;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PackageVersion {
    /// Below every version that dpkg would take.
    Unreadable,
    Deb(debversion::Version),
    Rpm(EvrSortKey),
}

impl PackageVersion {
    pub fn new(format: PackageFormat, text: &str) -> Self {
        match format {
            PackageFormat::Deb => text.parse().map_or(Self::Unreadable, Self::Deb),
            PackageFormat::Rpm => {
                // rpm's listings leave the epoch out, and only a dependency names it.
                let (_, version, release) = Evr::parse_values(text);
                Self::Rpm(Evr::new("", version, release).sortkey())
            }
        }
    }
}
