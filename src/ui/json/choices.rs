//! `check --json` and `matrix --json`

use serde::Serialize;

use super::{string, strings};
use crate::catalog;
use crate::catalog::Catalog;
use crate::choose::{Answer, MatrixRow};

#[derive(Serialize)]
pub struct Check<'a> {
    supported: bool,
    cuda: Option<String>,
    cudnn: Option<String>,
    reasons: Vec<String>,
    caveats: Vec<String>,
    facts: &'a [String],
    minimum_driver: Option<MinimumDriver>,
    pip: &'a [String],
}

#[derive(Serialize)]
struct MinimumDriver {
    linux: String,
    windows: String,
}

impl<'a> From<&'a Answer> for Check<'a> {
    fn from(answer: &'a Answer) -> Self {
        Self {
            supported: answer.is_supported(),
            cuda: string(answer.cuda),
            cudnn: string(answer.cudnn),
            reasons: strings(&answer.problems),
            caveats: strings(&answer.caveats),
            facts: &answer.facts,
            minimum_driver: answer.minimum_driver.as_ref().map(|driver| MinimumDriver {
                linux: driver.linux.to_string(),
                windows: driver.windows.to_string(),
            }),
            pip: &answer.pip,
        }
    }
}

#[derive(Serialize)]
pub struct Matrix<'a> {
    pairings: Vec<Pairing>,
    notes: Vec<String>,
    linux: Vec<TestedSystem<'a>>,
    windows: &'a [String],
    first_releases: Vec<FirstRelease>,
}

impl<'a> Matrix<'a> {
    pub fn new(catalog: &'a Catalog, rows: &[MatrixRow], notes: Vec<String>) -> Self {
        let reference = &catalog.reference;
        Self {
            pairings: rows.iter().map(Into::into).collect(),
            notes,
            linux: reference.linux.iter().map(Into::into).collect(),
            windows: &reference.windows,
            first_releases: reference.first_releases.iter().map(Into::into).collect(),
        }
    }
}

#[derive(Serialize)]
struct Pairing {
    cuda: String,
    cudnn: String,
    supported: bool,
    recommended: bool,
    newest: bool,
    reasons: Vec<String>,
    caveats: Vec<String>,
}

impl From<&MatrixRow> for Pairing {
    fn from(row: &MatrixRow) -> Self {
        Self {
            cuda: row.cuda.to_string(),
            cudnn: row.cudnn.to_string(),
            supported: row.verdict.fits(),
            recommended: row.is_recommended,
            newest: row.is_newest,
            reasons: strings(&row.verdict.problems),
            caveats: strings(&row.verdict.caveats),
        }
    }
}

#[derive(Serialize)]
struct TestedSystem<'a> {
    arch: &'a str,
    directory: &'a str,
    system: &'a str,
    kernel: String,
    gcc: String,
    glibc: String,
}

impl<'a> From<&'a catalog::TestedSystem> for TestedSystem<'a> {
    fn from(row: &'a catalog::TestedSystem) -> Self {
        Self {
            arch: &row.arch,
            directory: &row.directory,
            system: &row.system,
            kernel: row.kernel.to_string(),
            gcc: row.gcc.to_string(),
            glibc: row.glibc.to_string(),
        }
    }
}

#[derive(Serialize)]
struct FirstRelease {
    cudnn: String,
    cuda: Vec<String>,
    arm_cuda: Vec<String>,
}

impl From<&catalog::FirstRelease> for FirstRelease {
    fn from(release: &catalog::FirstRelease) -> Self {
        Self {
            cudnn: release.cudnn.to_string(),
            cuda: strings(&release.cuda),
            arm_cuda: strings(&release.arm_cuda),
        }
    }
}
